# The table that ContextCreate_1_0 fills, and its functions.
---
type: table
name: Interface_1_0
slots:
  - function: GetParameter
  - function: CommandBufferGet
  - function: CommandBufferGetSize
  - function: QueryCreate
  - function: QueryDelete
  - function: OverrideCreate
  - function: OverrideDelete
  - function: MarkerCreate
  - function: MarkerDelete
  - function: ConfigurationCreate
  - function: ConfigurationActivate
  - function: ConfigurationDeactivate
  - function: ConfigurationDelete
  - function: GetData
---
type: function
name: GetParameter
params:
  - { type: ParameterType, name: parameter }
  - { type: ValueType*, name: type, desc: "[out]" }
  - { type: TypedValue*, name: value, desc: "[out]" }
---
type: function
name: CommandBufferGet
params:
  - { type: const CommandBufferData*, name: data }
---
type: function
name: CommandBufferGetSize
params:
  - { type: const CommandBufferData*, name: data }
  - { type: CommandBufferSize*, name: size, desc: "[out]" }
---
type: function
name: QueryCreate
params:
  - { type: const QueryCreateData*, name: data }
  - { type: QueryHandle*, name: handle, desc: "[out][alloc]" }
---
type: function
name: QueryDelete
params:
  - { type: QueryHandle, name: handle, desc: "[in][release]" }
---
type: function
name: OverrideCreate
params:
  - { type: const OverrideCreateData*, name: data }
  - { type: OverrideHandle*, name: handle, desc: "[out][alloc]" }
---
type: function
name: OverrideDelete
params:
  - { type: OverrideHandle, name: handle, desc: "[in][release]" }
---
type: function
name: MarkerCreate
params:
  - { type: const MarkerCreateData*, name: data }
  - { type: MarkerHandle*, name: handle, desc: "[out][alloc]" }
---
type: function
name: MarkerDelete
params:
  - { type: MarkerHandle, name: handle, desc: "[in][release]" }
---
type: function
name: ConfigurationCreate
params:
  - { type: const ConfigurationCreateData*, name: data }
  - { type: ConfigurationHandle*, name: handle, desc: "[out][alloc]" }
---
type: function
name: ConfigurationActivate
params:
  - { type: ConfigurationHandle, name: handle }
  - { type: const ConfigurationActivateData*, name: data }
---
type: function
name: ConfigurationDeactivate
params:
  - { type: ConfigurationHandle, name: handle }
---
type: function
name: ConfigurationDelete
params:
  - { type: ConfigurationHandle, name: handle, desc: "[in][release]" }
---
type: function
name: GetData
params:
  - { type: GetReportData*, name: data, desc: "[in,out]" }
