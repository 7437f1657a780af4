# As much of OpenCL as the extension needs: some types, and the two functions that hand it out.
--- { type: typedef, name: cl_int, value: int32_t }
--- { type: typedef, name: cl_uint, value: uint32_t }
--- { type: handle, name: cl_platform_id }
--- { type: handle, name: cl_device_id }
--- { type: handle, name: cl_command_queue }
--- { type: handle, name: cl_mem }
--- { type: handle, name: cl_event }
---
type: function
name: clGetExtensionFunctionAddress
returns: { type: void*, failure: nullptr }
params:
  - { type: const char*, name: name }
---
type: function
name: clGetExtensionFunctionAddressForPlatform
returns: { type: void*, failure: nullptr }
params:
  - { type: cl_platform_id, name: platform }
  - { type: const char*, name: name }
---
# The start of the ICD loader's dispatch table.
type: table
name: cl_icd_dispatch
slots:
  - reserved: 65
  - function: clGetExtensionFunctionAddress
  - reserved: 41
  - function: clGetExtensionFunctionAddressForPlatform
