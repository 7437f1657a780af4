//! C written from the oracle, for tests that must run without Intel's headers.

use std::collections::{BTreeMap, BTreeSet};

use super::{Oracle, Signature, Spelling};

impl Signature {
    /// The parameters are called `a0`, `a1` and so on.
    fn declare(&self, name: &str) -> String {
        let params = self.params.iter().enumerate().map(|(at, param)| format!("{} a{at}", param.r#type));
        let params = params.reduce(|list, param| format!("{list}, {param}"));
        format!("{} {name}({})", self.ret, params.as_deref().unwrap_or("void"))
    }
}

impl Oracle {
    /// A header with every type, function, table getter and upstream callback setter.
    pub fn c_header(&self) -> String {
        let mut lines =
            vec!["#pragma once\n#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>".into()];
        for (name, enumerators) in &self.enums {
            let body: String =
                enumerators.iter().map(|(name, value)| format!("{name} = {value}, ")).collect();
            lines.push(format!("typedef enum {{ {body}}} {name};"));
        }
        lines.extend(
            self.structs.iter().map(|(name, record)| format!("typedef {} _{name} {name};", record.kind)),
        );
        // Aliases of other typedefs come after them.
        let (aliases, plain): (Vec<_>, Vec<_>) =
            self.typedefs.iter().partition(|(_, target)| self.typedefs.contains_key(*target));
        lines.extend(plain.iter().chain(&aliases).map(|(name, target)| format!("typedef {target} {name};")));

        let slots = self.slot_types().map(|(name, slot)| (name, &self.functions[&slot.function]));
        for (name, signature) in self.callbacks.iter().map(|(name, it)| (name.as_str(), it)).chain(slots) {
            lines.push(format!("typedef {};", signature.declare(&format!("(*{name})"))));
        }
        let mut defined = BTreeSet::new();
        for name in self.structs.keys() {
            self.define(name, &mut defined, &mut lines);
        }
        lines.extend(self.functions.iter().map(|(name, signature)| signature.declare(name) + ";"));
        for (getter, table) in &self.tables {
            lines.push(format!("ze_result_t {getter}(ze_api_version_t, {}*);", table.r#struct));
        }
        for setter in self.register_callbacks.keys() {
            lines.push(format!("ze_result_t {setter}(zel_tracer_handle_t, zel_tracer_reg_t, void*);"));
        }
        lines.join("\n") + "\n"
    }

    /// Defines a struct, after those that it contains.
    fn define<'a>(&'a self, name: &'a str, defined: &mut BTreeSet<&'a str>, lines: &mut Vec<String>) {
        let Some(record) = self.structs.get(name).filter(|_| defined.insert(name)) else { return };
        let mut body = String::new();
        for field in &record.fields {
            let spelling = Spelling::of(&field.r#type);
            if spelling.pointers == 0 {
                self.define(spelling.base, defined, lines);
            }
            body += &format!("__typeof__({}) {}; ", field.r#type, field.name);
        }
        if self.tables.values().any(|table| table.r#struct == name) {
            // A newer spec may add slots under this release's version.
            body += "void* spare[64]; ";
        }
        lines.push(format!("{} _{name} {{ {body}}};", record.kind));
    }

    /// One `FUNCTION(...)` line for each traced function. `tests/c/every_function.c` names the columns.
    pub fn c_function_list(&self) -> String {
        let in_callback_table = self.callback_table_offsets();
        let mut list = String::new();
        for (getter, table) in self.traced_tables() {
            for (slot, field) in table.slots.iter().zip(&self.structs[&table.r#struct].fields) {
                let (name, signature) = (&slot.function, &self.functions[&slot.function]);
                let each = |text: fn(usize, &str) -> String, separator| {
                    let params = signature.params.iter().enumerate();
                    Vec::from_iter(params.map(|(at, param)| text(at, &param.r#type))).join(separator)
                };
                let callback_type = field.r#type.strip_suffix("_t").unwrap_or_default().to_owned() + "Cb_t";
                let columns = [
                    format!("{name}, {getter}, {}, {}, {}", table.r#struct, slot.name, self.setter(name)),
                    in_callback_table.get(&callback_type).map_or("NOT_IN_TABLE".into(), usize::to_string),
                    signature.ret.clone(),
                    format!("({})", each(|at, ty| format!("{ty} a{at}"), ", ")),
                    format!("({})", each(|at, ty| format!("SENT({at}, {ty})"), ", ")),
                    each(|at, ty| format!("EACH({at}, {ty})"), " "),
                ];
                list += &format!("FUNCTION({})\n", columns.join(", "));
            }
        }
        list
    }

    /// The `TABLE`, `SLOT` and `SETTER` lines from which `c/loader.c` is made.
    pub fn c_export_list(&self) -> String {
        let mut list = String::new();
        for (getter, table) in &self.tables {
            list += &format!("TABLE({getter}, {})\n", table.r#struct);
            for slot in &table.slots {
                let signature = &self.functions[&slot.function];
                let arguments =
                    Vec::from_iter((0..signature.params.len()).map(|at| format!("a{at}"))).join(", ");
                let declaration = signature.declare(&slot.function);
                list += &format!("SLOT({getter}, {}, ({arguments}), {declaration})\n", slot.name);
            }
        }
        for (setter, function) in &self.register_callbacks {
            list += &format!("SETTER({setter}, {function})\n");
        }
        list
    }

    /// Where `ze_callbacks_t` keeps a callback of each type.
    fn callback_table_offsets(&self) -> BTreeMap<&String, usize> {
        let groups = self.structs["ze_callbacks_t"].fields.iter();
        let callbacks = groups.flat_map(|group| {
            self.structs[&group.r#type]
                .fields
                .iter()
                .map(|field| (&field.r#type, group.offset + field.offset))
        });
        callbacks.collect()
    }
}
