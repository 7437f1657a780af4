# The types of Intel's Metrics Library. The data that the layer only passes on stays opaque.
---
type: enum
name: StatusCode
prefix: ""
etors:
  - name: Success
  - name: Failed
  - name: IncorrectVersion
  - name: IncorrectParameter
  - name: IncorrectSlot
  - name: IncorrectObject
  - name: InsufficientSpace
  - name: NotInitialized
  - name: NotSupported
  - name: NotImplemented
  - name: NullPointer
  - name: OutOfMemory
  - name: UnknownGen
  - name: TbsUnableToEnable
  - name: TbsUnableToRead
  - name: ReportNotReady
  - name: ReportLost
  - name: ReportInconsistent
--- { type: typedef, name: ParameterType, value: uint32_t }
--- { type: typedef, name: ValueType, value: uint8_t }
--- { type: opaque, name: TypedValue }
--- { type: opaque, name: CommandBufferData }
--- { type: opaque, name: QueryCreateData }
--- { type: opaque, name: OverrideCreateData }
--- { type: opaque, name: MarkerCreateData }
--- { type: opaque, name: ConfigurationCreateData }
--- { type: opaque, name: ConfigurationActivateData }
--- { type: opaque, name: GetReportData }
--- { type: struct, name: ContextHandle, members: [{ type: void*, name: data }] }
--- { type: struct, name: QueryHandle, members: [{ type: void*, name: data }] }
--- { type: struct, name: OverrideHandle, members: [{ type: void*, name: data }] }
--- { type: struct, name: MarkerHandle, members: [{ type: void*, name: data }] }
--- { type: struct, name: ConfigurationHandle, members: [{ type: void*, name: data }] }
---
type: struct
name: ClientType
members:
  - { type: uint32_t, name: api }
  - { type: uint32_t, name: gen }
---
type: struct
name: CommandBufferSize
members:
  - { type: uint32_t, name: memory_size }
  - { type: uint32_t, name: patch_count }
---
type: struct
name: ContextCreateData
members:
  - { type: void*, name: client_data }
  - { type: void*, name: client_callbacks }
  - { type: Interface_1_0*, name: api, desc: "[out] filled by the library" }
