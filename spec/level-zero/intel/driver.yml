# What Intel's driver offers by name for the driver and its devices, and the structs that describe them.
---
type: function
class: zexDriver
name: ImportExternalPointer
params:
  - { type: ze_driver_handle_t, name: hDriver }
  - { type: void*, name: ptr }
  - { type: size_t, name: size }
---
type: function
class: zexDriver
name: ReleaseImportedPointer
params:
  - { type: ze_driver_handle_t, name: hDriver }
  - { type: void*, name: ptr }
---
type: function
class: zexDriver
name: GetHostPointerBaseAddress
params:
  - { type: ze_driver_handle_t, name: hDriver }
  - { type: void*, name: ptr }
  - { type: void**, name: baseAddress, desc: "[out]" }
---
type: function
class: zeIntel
name: GetDriverVersionString
params:
  - { type: ze_driver_handle_t, name: hDriver }
  - { type: char*, name: pDriverVersion, desc: "[in,out][optional][range(0, *pVersionSize)]" }
  - { type: size_t*, name: pVersionSize, desc: "[in,out]" }
---
type: function
class: zexDevice
name: GetAggregatedCopyOffloadIncrementValue
params:
  - { type: ze_device_handle_t, name: hDevice }
  - { type: uint32_t*, name: incrementValue, desc: "[out]" }
---
type: enum
class: zexDevice
name: ze_intel_device_module_dp_exp_flags_t
prefix: ZE_INTEL_DEVICE_MODULE_EXP_FLAG_
etors:
  - name: DP4A
  - name: DPAS
---
type: struct
class: zexDevice
name: ze_intel_device_module_dp_exp_properties_t
base: ze_base_properties_t
members:
  - { type: ze_intel_device_module_dp_exp_flags_t, name: flags, desc: "[out]" }
---
type: enum
class: zexDevice
name: ze_intel_device_block_array_exp_flags_t
prefix: ZE_INTEL_DEVICE_EXP_FLAG_
etors:
  - name: 2D_BLOCK_STORE
  - name: 2D_BLOCK_LOAD
---
type: struct
class: zexDevice
name: ze_intel_device_block_array_exp_properties_t
base: ze_base_properties_t
members:
  - { type: ze_intel_device_block_array_exp_flags_t, name: flags, desc: "[out]" }
---
type: struct
class: zexDevice
name: ze_intel_xe_device_exp_properties_t
base: ze_base_properties_t
members:
  - { type: uint32_t, name: numXeStacks, desc: "[out]" }
  - { type: uint32_t, name: numXeRegionsPerStack, desc: "[out]" }
  - { type: uint32_t, name: numXeClustersPerRegion, desc: "[out]" }
  - { type: uint32_t, name: numXeCorePerCluster, desc: "[out]" }
  - { type: uint32_t, name: numExecutionEnginesPerXeCore, desc: "[out]" }
  - { type: uint32_t, name: maxNumHwThreadsPerExecutionEngine, desc: "[out]" }
  - { type: uint32_t, name: maxNumLanesPerHwThread, desc: "[out]" }
