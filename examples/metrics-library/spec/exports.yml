# The library's two exports.
---
type: function
name: ContextCreate_1_0
params:
  - { type: ClientType, name: client }
  - { type: ContextCreateData*, name: data }
  - { type: ContextHandle*, name: handle, desc: "[out][alloc]" }
---
type: function
name: ContextDelete_1_0
params:
  - { type: ContextHandle, name: handle, desc: "[in][release]" }
