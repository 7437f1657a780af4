# What Intel's layer 1.33.1 traces, and the pinned spec lacks. Types and slots are those of that library.
---
type: function
class: zeCommandList
name: AppendSignalEventWithParameters
version: "1.18"
slot: 52
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: ze_event_handle_t, name: hEvent }
---
type: function
class: zeCommandList
name: AppendWaitOnEventsWithParameters
version: "1.18"
slot: 53
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: uint32_t, name: numEvents }
  - { type: ze_event_handle_t*, name: phEvents, desc: "[in][range(0, numEvents)]" }
---
type: function
class: zeCommandQueue
name: SetPriorityExt
version: "1.18"
slot: 9
params:
  - { type: ze_command_queue_handle_t, name: hCommandQueue }
  - { type: ze_command_queue_priority_t, name: priority }
---
# The other queries show as numbers.
type: enum
class: zeDevice
name: ze_device_compiler_info_t
version: "1.18"
etors:
  - { name: SPIRV_EXTENSIONS, value: 2 }
---
type: function
class: zeDevice
name: GetCompilerInfo
version: "1.18"
slot: 28
params:
  - { type: ze_device_handle_t, name: hDevice }
  - { type: ze_device_compiler_info_t, name: paramName }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: size_t*, name: pSize, desc: "[in,out]" }
  - { type: void*, name: pData, desc: "[address][optional]" }
---
type: function
class: zeKernel
name: GetModuleHandle
version: "1.18"
slot: 12
params:
  - { type: ze_kernel_handle_t, name: hKernel }
  - { type: ze_module_handle_t*, name: phModule, desc: "[out]" }
---
type: function
class: zeModule
name: GetDeviceHandle
version: "1.18"
slot: 9
params:
  - { type: ze_module_handle_t, name: hModule }
  - { type: ze_device_handle_t*, name: phDevice, desc: "[out]" }
---
type: function
class: zeGraph
name: PauseCaptureExt
version: "1.18"
slot: 7
params:
  - { type: ze_graph_handle_t, name: hGraph }
---
type: function
class: zeGraph
name: ResumeCaptureExt
version: "1.18"
slot: 8
params:
  - { type: ze_graph_handle_t, name: hGraph }
---
type: function
class: zeGraph
name: GetIdExt
version: "1.18"
slot: 9
params:
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: uint64_t*, name: pGraphId, desc: "[out]" }
