# Intel's counter-based events, from before the spec had them. SYCL's newer adapter makes all its events so.
---
type: enum
class: zexCounterBasedEvent
name: zex_counter_based_event_exp_flags_t
prefix: ZEX_COUNTER_BASED_EVENT_FLAG_
etors:
  - name: IMMEDIATE
  - name: NON_IMMEDIATE
  - name: HOST_VISIBLE
  - name: IPC
  - name: KERNEL_TIMESTAMP
  - name: KERNEL_MAPPED_TIMESTAMP
  - name: EXTERNAL
---
type: struct
class: zexCounterBasedEvent
name: zex_counter_based_event_desc_t
base: ze_base_desc_t
members:
  - { type: zex_counter_based_event_exp_flags_t, name: flags }
  - { type: ze_event_scope_flags_t, name: signalScope }
  - { type: ze_event_scope_flags_t, name: waitScope }
---
type: struct
class: zexCounterBasedEvent
name: zex_counter_based_event_external_sync_alloc_properties_t
base: ze_base_desc_t
members:
  - { type: uint64_t*, name: deviceAddress }
  - { type: uint64_t*, name: hostAddress }
  - { type: uint64_t, name: completionValue }
---
type: struct
class: zexCounterBasedEvent
name: zex_counter_based_event_external_storage_properties_t
base: ze_base_properties_t
members:
  - { type: uint64_t*, name: deviceAddress }
  - { type: uint64_t, name: incrementValue }
  - { type: uint64_t, name: completionValue }
---
type: struct
class: zexCounterBasedEvent
name: zex_ipc_counter_based_event_handle_t
members:
  - { type: char, name: "data[ZE_MAX_IPC_HANDLE_SIZE]", desc: "[out]" }
---
type: enum
class: zexEvent
name: zex_intel_event_sync_mode_exp_flags_t
prefix: ZEX_INTEL_EVENT_SYNC_MODE_EXP_FLAG_
etors:
  - name: LOW_POWER_WAIT
  - name: SIGNAL_INTERRUPT
  - name: EXTERNAL_INTERRUPT_WAIT
---
type: struct
class: zexEvent
name: zex_intel_event_sync_mode_exp_desc_t
base: ze_base_desc_t
members:
  - { type: zex_intel_event_sync_mode_exp_flags_t, name: syncModeFlags }
  - { type: uint32_t, name: externalInterruptId }
---
type: function
class: zexCounterBasedEvent
name: Create
params:
  - { type: ze_context_handle_t, name: hContext }
  - { type: ze_device_handle_t, name: hDevice }
  - { type: uint64_t*, name: deviceAddress, desc: "[in][optional]" }
  - { type: uint64_t*, name: hostAddress, desc: "[in][optional]" }
  - { type: uint64_t, name: completionValue }
  - { type: const ze_event_desc_t*, name: desc }
  - { type: ze_event_handle_t*, name: phEvent, desc: "[out]" }
---
type: function
class: zexCounterBasedEvent
name: Create2
params:
  - { type: ze_context_handle_t, name: hContext }
  - { type: ze_device_handle_t, name: hDevice }
  - { type: const zex_counter_based_event_desc_t*, name: desc, desc: "[in][optional]" }
  - { type: ze_event_handle_t*, name: phEvent, desc: "[out]" }
---
type: function
class: zexCounterBasedEvent
name: GetIpcHandle
params:
  - { type: ze_event_handle_t, name: hEvent }
  - { type: zex_ipc_counter_based_event_handle_t*, name: phIpc, desc: "[out]" }
---
type: function
class: zexCounterBasedEvent
name: OpenIpcHandle
params:
  - { type: ze_context_handle_t, name: hContext }
  - { type: zex_ipc_counter_based_event_handle_t, name: hIpc }
  - { type: ze_event_handle_t*, name: phEvent, desc: "[out]" }
---
type: function
class: zexCounterBasedEvent
name: CloseIpcHandle
params:
  - { type: ze_event_handle_t, name: hEvent, desc: "[in][release]" }
---
type: function
class: zexEvent
name: GetDeviceAddress
params:
  - { type: ze_event_handle_t, name: event }
  - { type: uint64_t*, name: completionValue, desc: "[out]" }
  - { type: uint64_t*, name: address, desc: "[out]" }
