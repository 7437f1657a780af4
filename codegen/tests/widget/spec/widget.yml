# A small API with one of everything that is awkward.
---
type: macro
name: $X_LONGEST_NAME
value: "16"
---
type: macro
name: $X_GREETING
value: '"hello"'
---
type: enum
name: $x_result_t
etors:
  - name: OK
  - name: UNSUPPORTED
    value: "0x10"
  - name: LATE
    version: "1.10"
  - name: BUSY
---
type: enum
name: $x_widget_flags_t
etors:
  - name: ROUND
  - name: SHINY
    value: "$X_BIT(4)"
  - name: LOUD
---
type: handle
class: $xWidget
name: $x_widget_handle_t
---
type: union
name: $x_value_t
members:
  - type: double
    name: real
  - type: uint8_t
    name: bytes[3]
---
type: callback
name: $x_visitor_t
returntype: void
params:
  - type: const $x_widget_desc_t*
    name: desc
---
type: struct
class: $xWidget
name: $x_widget_desc_t
members:
  - type: char
    name: name[$X_LONGEST_NAME]
    desc: "[in] what to call it"
  - type: $x_widget_flags_t
    name: type
  - type: $x_value_t
    name: self
  - type: $x_widget_desc_t*
    name: pNext
    desc: "[in][optional]"
  - type: $x_visitor_t
    name: gen
---
type: function
class: $xWidget
name: Polish
version: "1.10"
params:
  - type: $x_widget_handle_t
    name: hWidget
  - type: const char
    name: cloth[8]
---
type: function
class: $xWidget
name: Weigh
version: "1.2"
returns: { type: double }
params:
  - type: $x_widget_desc_t
    name: type
---
type: function
class: $xWidget
name: Create
params:
  - type: uint32_t
    name: count
    desc: "[in] how many"
  - type: $x_widget_handle_t*
    name: phWidgets
    desc: "[out][range(0, count)] the new widgets"
---
type: function
class: $xWidget
name: ForgetAll
returns: { type: void }
params: []
