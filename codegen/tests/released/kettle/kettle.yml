--- { type: handle, name: kettle }
---
type: function
name: kettleBoil
params:
  - { type: kettle, name: handle }
  - { type: uint32_t, name: degrees }
---
type: function
name: kettleTemperature
returns: { type: double }
params:
  - { type: kettle, name: handle }
---
type: table
name: kettle_ops
slots:
  - { name: boil, function: kettleBoil }
  - { reserved: 1 }
  - { name: temperature, function: kettleTemperature }
