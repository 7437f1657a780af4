# How a layer tells the loader what it is.
---
type: macro
name: ZEL_COMPONENT_STRING_SIZE
value: 64
---
type: struct
class: zelLoader
name: zel_version_t
members:
  - { type: int, name: major, desc: "[out]" }
  - { type: int, name: minor, desc: "[out]" }
  - { type: int, name: patch, desc: "[out]" }
---
type: struct
class: zelLoader
name: zel_component_version_t
members:
  - { type: char, name: "component_name[ZEL_COMPONENT_STRING_SIZE]", desc: "[out]" }
  - { type: $x_api_version_t, name: spec_version, desc: "[out]" }
  - { type: zel_version_t, name: component_lib_version, desc: "[out]" }
---
type: function
class: zelLoader
name: GetVersion
params:
  - { type: zel_component_version_t*, name: version, desc: "[out]" }
