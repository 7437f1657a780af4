# The library's two exports. The table is the shim's own, filled with dlsym.
---
type: table
name: Exports
slots:
  - function: ContextCreate_1_0
  - function: ContextDelete_1_0
---
type: function
name: ContextCreate_1_0
params:
  - { type: ClientType, name: client }
  - { type: ContextCreateData*, name: data, desc: "[in,out]" }
  - { type: ContextHandle*, name: handle, desc: "[out]" }
---
type: function
name: ContextDelete_1_0
params:
  - { type: ContextHandle, name: handle, desc: "[in][release]" }
