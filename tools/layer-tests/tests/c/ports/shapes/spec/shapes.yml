--- { type: struct, name: pair, members: [{ type: float, name: x }, { type: float, name: y }] }
--- { type: struct, name: colour, members: [{ type: uint8_t, name: red }, { type: uint8_t, name: green }, { type: uint8_t, name: blue }] }
--- { type: struct, name: box, members: [{ type: double, name: "sides[3]" }] }
--- { type: struct, name: tally, members: [{ type: long, name: count }, { type: int, name: rest }] }
--- { type: function, name: shapeForget, returns: { type: void }, params: [{ type: float, name: scale }, { type: int, name: count }] }
---
type: function
name: shapeMix
returns: { type: double }
params:
  - { type: float, name: a }
  - { type: int, name: b }
  - { type: double, name: c }
  - { type: long, name: d }
  - { type: float, name: e }
  - { type: double, name: f }
--- { type: function, name: shapeSwap, returns: { type: pair }, params: [{ type: pair, name: both }] }
--- { type: function, name: shapeDim, returns: { type: colour }, params: [{ type: colour, name: own }, { type: tally, name: by }] }
--- { type: function, name: shapeGrow, returns: { type: box }, params: [{ type: float, name: by }, { type: box, name: own }] }
---
type: table
name: shape_table
slots:
  - { name: forget, function: shapeForget }
  - { name: mix, function: shapeMix }
  - { name: swap, function: shapeSwap }
  - { name: dim, function: shapeDim }
  - { name: grow, function: shapeGrow }
