# AMD's thread-trace extension. No table holds these: programs look them up by name.
--- { type: handle, name: cl_threadtrace_amd }
--- { type: typedef, name: cl_threadtrace_info, value: cl_uint }
--- { type: typedef, name: cl_thread_trace_param, value: cl_uint }
--- { type: typedef, name: cl_threadtrace_command_name_amd, value: cl_uint }
---
type: function
name: clCreateThreadTraceAMD
returns: { type: cl_threadtrace_amd, failure: nullptr, desc: "[alloc]" }
params:
  - { type: cl_device_id, name: device }
  - { type: cl_error*, name: error, desc: "[out][optional][status]" }
---
type: function
name: clRetainThreadTraceAMD
params:
  - { type: cl_threadtrace_amd, name: trace, desc: "[in][retain]" }
---
type: function
name: clReleaseThreadTraceAMD
params:
  - { type: cl_threadtrace_amd, name: trace, desc: "[in][release]" }
---
type: function
name: clGetThreadTraceInfoAMD
params:
  - { type: cl_threadtrace_amd, name: trace }
  - { type: cl_threadtrace_info, name: info }
  - { type: size_t, name: size }
  - { type: void*, name: value, desc: "[out][optional][bytes(size)][filled(size_needed)]" }
  - { type: size_t*, name: size_needed, desc: "[out][optional]" }
---
type: function
name: clSetThreadTraceParamAMD
params:
  - { type: cl_threadtrace_amd, name: trace }
  - { type: cl_thread_trace_param, name: param }
  - { type: cl_uint, name: value }
---
type: function
name: clEnqueueThreadTraceCommandAMD
params:
  - { type: cl_command_queue, name: queue }
  - { type: cl_threadtrace_amd, name: trace }
  - { type: cl_threadtrace_command_name_amd, name: command }
  - { type: cl_uint, name: wait_count }
  - { type: const cl_event*, name: wait_list, desc: "[in][optional][range(0, wait_count)]" }
  - { type: cl_event*, name: event, desc: "[out][optional][alloc]" }
---
type: function
name: clEnqueueBindThreadTraceBufferAMD
params:
  - { type: cl_command_queue, name: queue }
  - { type: cl_threadtrace_amd, name: trace }
  - { type: cl_mem*, name: buffers, desc: "[in][range(0, buffer_count)] one for each shader engine" }
  - { type: cl_uint, name: buffer_count }
  - { type: cl_uint, name: buffer_size }
  - { type: cl_uint, name: wait_count }
  - { type: const cl_event*, name: wait_list, desc: "[in][optional][range(0, wait_count)]" }
  - { type: cl_event*, name: event, desc: "[out][optional][alloc]" }
