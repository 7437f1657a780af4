# The loader's tracer API, which upstream declares in C only. Each function's meaning is its role in the manifest.
---
type: handle
class: zelTracer
name: zel_tracer_handle_t
---
type: enum
class: zelTracer
name: zel_api_tracing_version_t
etors:
  - { name: "1_0", value: "$X_MAKE_VERSION(1, 0)" }
---
type: enum
class: zelTracer
name: zel_structure_type_t
etors:
  - { name: TRACER_DESC, value: 1, desc: zel_tracer_desc_t }
  - { name: TRACER_EXP_DESC, value: 1 }
---
type: enum
class: zelTracer
name: zel_tracer_reg_t
prefix: ZEL_REGISTER_
etors:
  - name: PROLOGUE
  - name: EPILOGUE
---
type: typedef
class: zelTracer
name: zel_core_callbacks_t
value: $x_callbacks_t
---
type: struct
class: zelTracer
name: zel_tracer_desc_t
members:
  - { type: zel_structure_type_t, name: stype }
  - { type: const void*, name: pNext, desc: "[in][optional]" }
  - { type: void*, name: pUserData, desc: "[in][optional] handed to each callback" }
---
type: callback
class: zelTracer
name: zel_pfnDriverExtensionFunctionCb_t
returntype: void
params:
  - { type: void*, name: pParams }
  - { type: $x_result_t, name: result }
  - { type: void*, name: pTracerUserData }
  - { type: void**, name: ppTracerInstanceUserData }
---
type: function
class: zelTracer
name: Create
params:
  - { type: const zel_tracer_desc_t*, name: desc }
  - { type: zel_tracer_handle_t*, name: phTracer, desc: "[out] starts disabled" }
---
type: function
class: zelTracer
name: Destroy
params:
  - { type: zel_tracer_handle_t, name: hTracer, desc: "[in][release] must be disabled" }
---
type: function
class: zelTracer
name: SetPrologues
params:
  - { type: zel_tracer_handle_t, name: hTracer }
  - { type: zel_core_callbacks_t*, name: pCoreCbs }
---
type: function
class: zelTracer
name: SetEpilogues
params:
  - { type: zel_tracer_handle_t, name: hTracer }
  - { type: zel_core_callbacks_t*, name: pCoreCbs }
---
type: function
class: zelTracer
name: SetEnabled
params:
  - { type: zel_tracer_handle_t, name: hTracer }
  - { type: $x_bool_t, name: enable }
---
type: function
class: zelTracer
name: ResetAllCallbacks
params:
  - { type: zel_tracer_handle_t, name: hTracer }
---
type: function
class: zelTracer
name: DriverExtensionRegisterCallback
params:
  - { type: zel_tracer_handle_t, name: hTracer }
  - { type: $x_driver_handle_t, name: hDriver }
  - { type: const char*, name: functionName }
  - { type: zel_tracer_reg_t, name: callback_type }
  - { type: zel_pfnDriverExtensionFunctionCb_t, name: pCallback, desc: "[in][optional] null clears" }
---
type: table
class: zelTracer
name: zel_tracer_dditable_t
getter: zelGetTracerApiProcAddrTable
slots:
  - { name: pfnCreate, function: zelTracerCreate }
  - { name: pfnDestroy, function: zelTracerDestroy }
  - { name: pfnSetPrologues, function: zelTracerSetPrologues }
  - { name: pfnSetEpilogues, function: zelTracerSetEpilogues }
  - { name: pfnSetEnabled, function: zelTracerSetEnabled }
---
type: struct
class: zelTracer
name: zel_tracing_dditable_t
members:
  - { type: zel_tracer_dditable_t, name: Tracer }
