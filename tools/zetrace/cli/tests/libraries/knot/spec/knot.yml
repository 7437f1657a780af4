--- { type: callback, name: knot_step, returntype: int, params: [{ type: int, name: x }] }
--- { type: function, name: knot_twice, returns: { type: int }, params: [{ type: int, name: x }] }
--- { type: function, name: knot_four_times, returns: { type: int }, params: [{ type: int, name: x }] }
---
type: function
name: knot_pass
returns: { type: int }
params:
  - { type: knot_step, name: step }
  - { type: int, name: x }
--- { type: function, name: knot_negate, returns: { type: int }, params: [{ type: int, name: x }] }
--- { type: function, name: knot_is_own, returns: { type: int }, params: [{ type: knot_step, name: step }] }
--- { type: function, name: knot_finds_itself, returns: { type: int }, params: [] }
--- { type: function, name: knot_edition, returns: { type: int }, params: [] }
--- { type: function, name: knot_chosen, returns: { type: int }, params: [] }
---
type: function
name: knot_sum
variadic: true
returns: { type: double }
params:
  - { type: const char*, name: kinds }
---
type: function
name: knot_each
variadic: true
returns: { type: int }
params:
  - { type: knot_step, name: step }
  - { type: int, name: a }
  - { type: int, name: b }
  - { type: int, name: c }
  - { type: int, name: d }
  - { type: int, name: e }
  - { type: int, name: f }
  - { type: double, name: g }
--- { type: function, name: knot_find, returns: { type: void* }, params: [{ type: const char*, name: name }] }
---
type: function
name: knot_find_version
returns: { type: int }
params:
  - { type: const char*, name: name }
  - { type: int, name: version }
  - { type: void**, name: found }
--- { type: function, name: knot_scale, returns: { type: int }, params: [{ type: int, name: x }] }
---
type: function
name: knot_scale_v2
returns: { type: long }
params:
  - { type: long, name: x }
  - { type: long, name: by }
--- { type: function, name: knot_hidden, returns: { type: int }, params: [{ type: int, name: x }] }
