---
type: function
class: zexDevice
name: Hum
params:
  - { type: $x_device_handle_t, name: hDevice }
  - { type: int, name: pitch }
