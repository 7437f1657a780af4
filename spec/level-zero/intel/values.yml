# The values that Intel's driver adds to the spec's enums.
---
type: enum
name: ze_result_t
extend: true
prefix: ""
etors:
  - { name: ZE_INTEL_RESULT_WARNING_TIME_PARAMS_IGNORED_EXP, value: 0x40000000 }
  - { name: ZE_RESULT_QUERY_TRUE_EXP, value: 0x7fff0000 }
  - { name: ZE_RESULT_QUERY_FALSE_EXP, value: 0x7fff0001 }
  - { name: ZE_RESULT_ERROR_INVALID_GRAPH_EXP, value: 0x7fff0002 }
  - { name: ZE_RESULT_ERROR_INCOMPATIBLE_RESOURCE, value: 0x7fff0003 }
---
type: enum
name: ze_structure_type_t
extend: true
prefix: ""
etors:
  # The spec gives these two values to other structs, so a trace shows neither struct.
  - { name: ZE_STRUCTURE_TYPE_SYNCHRONIZED_DISPATCH_EXP_DESC, value: 0x20020 }
  - { name: ZE_INTEL_STRUCTURE_TYPE_DEVICE_READONLY_MEMORY_EXT_PROPERTIES, value: 0x20030 }
  - name: ZEX_STRUCTURE_TYPE_OPERAND_DESCRIPTOR
    value: 0x30003
    desc: zex_operand_desc_t
  - name: ZE_INTEL_DEVICE_BLOCK_ARRAY_EXP_PROPERTIES
    value: 0x30007
    desc: ze_intel_device_block_array_exp_properties_t
  - name: ZE_STRUCTURE_INTEL_DEVICE_MODULE_DP_EXP_PROPERTIES
    value: 0x30013
    desc: ze_intel_device_module_dp_exp_properties_t
  - name: ZEX_INTEL_STRUCTURE_TYPE_EVENT_SYNC_MODE_EXP_DESC
    value: 0x30016
    desc: zex_intel_event_sync_mode_exp_desc_t
  - name: ZEX_INTEL_STRUCTURE_TYPE_QUEUE_COPY_OPERATIONS_OFFLOAD_HINT_EXP_PROPERTIES
    value: 0x3001b
    desc: zex_intel_queue_copy_operations_offload_hint_exp_desc_t
  - name: ZEX_STRUCTURE_COUNTER_BASED_EVENT_DESC
    value: 0x3001c
    desc: zex_counter_based_event_desc_t
  - name: ZEX_STRUCTURE_COUNTER_BASED_EVENT_EXTERNAL_SYNC_ALLOC_PROPERTIES
    value: 0x3001d
    desc: zex_counter_based_event_external_sync_alloc_properties_t
  - name: ZE_STRUCTURE_TYPE_INTEL_XE_DEVICE_EXP_PROPERTIES
    value: 0x30021
    desc: ze_intel_xe_device_exp_properties_t
  - name: ZEX_STRUCTURE_COUNTER_BASED_EVENT_EXTERNAL_STORAGE_ALLOC_PROPERTIES
    value: 0x30027
    desc: zex_counter_based_event_external_storage_properties_t
  - name: ZE_STRUCTURE_TYPE_QUEUE_PRIORITY_DESC
    value: 0x30028
    desc: ze_queue_priority_desc_t
  - name: ZE_STRUCTURE_TYPE_RECORD_REPLAY_GRAPH_EXP_PROPERTIES
    value: 0x30029
    desc: ze_record_replay_graph_exp_properties_t
---
type: enum
name: zet_structure_type_t
extend: true
prefix: ""
etors:
  # The spec gives these four to other structs too.
  - { name: ZET_STRUCTURE_TYPE_INTEL_METRIC_SCOPE_PROPERTIES_EXP, value: 0x10006 }
  - { name: ZET_INTEL_STRUCTURE_TYPE_METRIC_HW_BUFFER_SIZE_EXP_DESC, value: 0x10007 }
  - { name: ZET_INTEL_STRUCTURE_TYPE_METRIC_GROUP_CALCULATION_EXP_PROPERTIES, value: 0x10008 }
  - { name: ZET_INTEL_STRUCTURE_TYPE_METRIC_CALCULATION_DESC_EXP, value: 0x10009 }
