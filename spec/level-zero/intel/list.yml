# Intel's own appends, and the structs that extend a list's descriptor.
---
type: enum
class: zexCommandList
name: zex_mem_action_scope_flags_t
prefix: ZEX_MEM_ACTION_SCOPE_FLAG_
etors:
  - name: SUBDEVICE
  - name: DEVICE
  - name: HOST
---
type: enum
class: zexCommandList
name: zex_wait_on_mem_action_flags_t
prefix: ZEX_WAIT_ON_MEMORY_FLAG_
etors:
  - name: EQUAL
  - name: NOT_EQUAL
  - name: GREATER_THAN
  - name: GREATER_THAN_EQUAL
  - name: LESSER_THAN
  - name: LESSER_THAN_EQUAL
---
type: struct
class: zexCommandList
name: zex_wait_on_mem_desc_t
members:
  - { type: zex_wait_on_mem_action_flags_t, name: actionFlag }
  - { type: zex_mem_action_scope_flags_t, name: waitScope }
---
type: struct
class: zexCommandList
name: zex_write_to_mem_desc_t
members:
  - { type: zex_mem_action_scope_flags_t, name: writeScope }
---
type: struct
class: zexCommandList
name: zex_intel_queue_copy_operations_offload_hint_exp_desc_t
base: ze_base_desc_t
members:
  - { type: ze_bool_t, name: copyOffloadEnabled }
---
type: struct
class: zexCommandList
name: ze_queue_priority_desc_t
base: ze_base_desc_t
members:
  - { type: int, name: priority }
---
type: function
class: zexCommandList
name: AppendWaitOnMemory
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_wait_on_mem_desc_t*, name: desc }
  - { type: void*, name: ptr }
  - { type: uint32_t, name: data }
  - { type: ze_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
---
type: function
class: zexCommandList
name: AppendWaitOnMemory64
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_wait_on_mem_desc_t*, name: desc }
  - { type: void*, name: ptr }
  - { type: uint64_t, name: data }
  - { type: ze_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
---
type: function
class: zexCommandList
name: AppendWriteToMemory
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_write_to_mem_desc_t*, name: desc }
  - { type: void*, name: ptr }
  - { type: uint64_t, name: data }
---
type: function
class: zexCommandList
name: AppendMemoryCopyWithParameters
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: void*, name: dstptr }
  - { type: const void*, name: srcptr }
  - { type: size_t, name: size }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: uint32_t, name: numWaitEvents }
  - { type: ze_event_handle_t*, name: phWaitEvents, desc: "[in][optional][range(0, numWaitEvents)]" }
  - { type: ze_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
---
type: function
class: zexCommandList
name: AppendMemoryFillWithParameters
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: void*, name: ptr }
  - { type: const void*, name: pattern }
  - { type: size_t, name: patternSize }
  - { type: size_t, name: size }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: ze_event_handle_t, name: hEvent, desc: "[in][optional]" }
  - { type: uint32_t, name: numWaitEvents }
  - { type: ze_event_handle_t*, name: phWaitEvents, desc: "[in][optional][range(0, numWaitEvents)]" }
---
type: function
class: zexCommandList
name: AppendCustomOperation
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: ze_event_handle_t, name: hEvent, desc: "[in][optional]" }
  - { type: uint32_t, name: numWaitEvents }
  - { type: ze_event_handle_t*, name: phWaitEvents, desc: "[in][optional][range(0, numWaitEvents)]" }
