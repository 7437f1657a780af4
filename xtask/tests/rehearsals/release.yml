# A made-up release: what is added to the pinned one.
--- { type: class, name: $xChime, version: "1.18" }
--- { type: handle, class: $xChime, name: $x_chime_handle_t, version: "1.18" }
--- { type: enum, name: $x_api_version_t, extend: true, etors: [{ name: "1_18", value: "$X_MAKE_VERSION(1, 18)" }] }
--- { type: enum, name: $x_result_t, extend: true, etors: [{ name: ERROR_CHIME_CRACKED, value: "0x780000f0" }] }
---
type: enum
name: $x_structure_type_t
extend: true
etors:
  - { name: CHIME_DESC, value: "0x00020f00", desc: $x_chime_desc_t }
  - { name: CHIME_TUNING_DESC, value: "0x00020f01", desc: $x_chime_tuning_desc_t }
---
type: struct
class: $xChime
name: $x_chime_desc_t
base: $x_base_desc_t
version: "1.18"
members:
  - { type: const char*, name: pName, desc: "[in]" }
---
type: struct
class: $xChime
name: $x_chime_tuning_desc_t
base: $x_base_desc_t
version: "1.18"
members:
  - { type: double, name: pitch, desc: "[in]" }
---
type: function
class: $xChime
name: Create
version: "1.18"
params:
  - { type: $x_context_handle_t, name: hContext, desc: "[in]" }
  - { type: const $x_chime_desc_t*, name: desc, desc: "[in]" }
  - { type: $x_chime_handle_t*, name: phChime, desc: "[out]" }
---
type: function
class: $xChime
name: Destroy
version: "1.18"
params:
  - { type: $x_chime_handle_t, name: hChime, desc: "[in][release]" }
---
type: function
class: $xCommandList
name: AppendChime
version: "1.18"
params:
  - { type: $x_command_list_handle_t, name: hCommandList, desc: "[in]" }
  - { type: $x_chime_handle_t, name: hChime, desc: "[in]" }
  - { type: $x_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
---
# Upstream also adds functions under a version that is out already.
type: function
class: $xEvent
name: GetChimes
version: "1.17"
ordinal: "9999"
params:
  - { type: $x_event_handle_t, name: hEvent, desc: "[in]" }
  - { type: uint32_t*, name: pCount, desc: "[in,out]" }
  - { type: $x_chime_handle_t*, name: phChimes, desc: "[in,out][optional][range(0, *pCount)]" }
---
# And adopts functions of Intel's driver.
type: function
class: $xIntel
name: GetDriverVersionString
version: "1.18"
params:
  - { type: $x_driver_handle_t, name: hDriver, desc: "[in]" }
  - { type: char*, name: pDriverVersion, desc: "[in,out][range(0, *pVersionSize)]" }
  - { type: size_t*, name: pVersionSize, desc: "[in,out]" }
