--- { type: callback, name: reed_visitor, returntype: int, params: [{ type: int, name: id }] }
---
type: struct
name: reed_node
members:
  - { type: const char*, name: label, desc: "[address]" }
  - { type: const reed_node*, name: next, desc: "[address]" }
---
type: function
name: reed_texts
returns: { type: int }
params: [
  { type: const char*, name: a }, { type: const char*, name: b }, { type: const char*, name: c }, { type: const char*, name: d },
  { type: const char*, name: e }, { type: const char*, name: f }, { type: const char*, name: g }, { type: const char*, name: h },
]
--- { type: function, name: reed_add, returns: { type: int }, params: [{ type: int, name: a }, { type: int, name: b }] }
--- { type: function, name: reed_text, returns: { type: int }, params: [{ type: const char*, name: text }] }
--- { type: function, name: reed_walk, returns: { type: int }, params: [{ type: const reed_node*, name: node }] }
--- { type: function, name: reed_visit, returns: { type: int }, params: [{ type: reed_visitor, name: visit }, { type: int, name: id }] }
