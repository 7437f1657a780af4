# Intel's graphs under the names that they had before the spec's, and three functions that the spec lacks.
# Some parameters stand in another order than in the functions that end in Ext.
---
type: enum
class: zeGraph
name: ze_record_replay_graph_exp_flags_t
version: "1.17"
prefix: ZE_RECORD_REPLAY_GRAPH_EXP_FLAG_
etors:
  - name: IMMUTABLE_GRAPH
  - name: MUTABLE_GRAPH
---
type: struct
class: zeGraph
name: ze_record_replay_graph_exp_properties_t
version: "1.17"
base: ze_base_properties_t
members:
  - { type: ze_record_replay_graph_exp_flags_t, name: graphFlags, desc: "[out]" }
---
type: function
class: zeGraph
name: CreateExp
version: "1.17"
params:
  - { type: ze_context_handle_t, name: hContext }
  - { type: ze_graph_handle_t*, name: phGraph, desc: "[out]" }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeGraph
name: DestroyExp
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph, desc: "[in][release]" }
---
type: function
class: zeGraph
name: IsEmptyExp
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
---
type: function
class: zeGraph
name: DumpContentsExp
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: const char*, name: filePath }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeGraph
name: SetDestructionCallbackExp
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: zex_mem_graph_free_callback_fn_t, name: pfnCallback }
  - { type: void*, name: pUserData }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeGraph
name: GetIdExt
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: uint64_t*, name: pGraphId, desc: "[out]" }
---
type: function
class: zeGraph
name: PauseCaptureExt
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
---
type: function
class: zeGraph
name: ResumeCaptureExt
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
---
type: function
class: zeExecutableGraph
name: DestroyExp
version: "1.17"
params:
  - { type: ze_executable_graph_handle_t, name: hGraph, desc: "[in][release]" }
---
type: function
class: zeCommandList
name: BeginGraphCaptureExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeCommandList
name: BeginCaptureIntoGraphExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeCommandList
name: EndGraphCaptureExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: ze_graph_handle_t*, name: phGraph, desc: "[out][optional]" }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeCommandList
name: IsGraphCaptureEnabledExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
---
type: function
class: zeCommandList
name: GetGraphExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: ze_graph_handle_t*, name: phGraph, desc: "[out]" }
---
type: function
class: zeCommandList
name: InstantiateGraphExp
version: "1.17"
params:
  - { type: ze_graph_handle_t, name: hGraph }
  - { type: ze_executable_graph_handle_t*, name: phExecutableGraph, desc: "[out]" }
  - { type: void*, name: pNext, desc: "[in][optional]" }
---
type: function
class: zeCommandList
name: AppendGraphExp
version: "1.17"
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: ze_executable_graph_handle_t, name: hGraph }
  - { type: void*, name: pNext, desc: "[in][optional]" }
  - { type: ze_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
  - { type: uint32_t, name: numWaitEvents }
  - { type: ze_event_handle_t*, name: phWaitEvents, desc: "[in][optional][range(0, numWaitEvents)]" }
