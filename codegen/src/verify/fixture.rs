//! The declarations that the headers bore out, as the JSON to which tests hold the built layer.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::check::Checked;
use crate::model::{Item, Signature, Type};
use crate::plan::Plan;
use crate::syntax::Ident;

#[derive(Default)]
struct Sections(BTreeMap<&'static str, BTreeMap<String, Value>>);

impl Sections {
    fn add(&mut self, section: &'static str, name: &Ident, value: Value) {
        self.0.entry(section).or_default().insert(name.to_string(), value);
    }
}

/// One item on each line. `absent` are the declarations that the headers lack.
pub(super) fn json(plan: &Plan, declarations: &Checked, absent: &HashSet<&Ident>, pin: &str) -> String {
    let mut sections = Sections::default();
    let slot_types: HashSet<_> =
        plan.functions.iter().map(|planned| planned.function.pointer_type()).collect();
    for item in &declarations.api.types {
        if !absent.contains(&item.name) && !slot_types.contains(&item.name) {
            add_type(item, declarations, &mut sections);
        }
    }
    let declared: HashSet<_> = declarations.api.functions.iter().map(|function| &function.name).collect();
    let is_present = |name: &Ident| declared.contains(name) && !absent.contains(name);
    for planned in plan.functions.iter().filter(|planned| is_present(&planned.function.name)) {
        sections.add("functions", &planned.function.name, signature(&planned.function.def));
        if let Some(setter) = planned.setter.as_ref().filter(|setter| is_present(setter)) {
            sections.add("register_callbacks", setter, json!(planned.function.name));
        }
    }
    for table in plan.api.tables.iter().filter(|table| is_present(&table.fill_function())) {
        let mut slots = Vec::new();
        for (at, planned) in plan.slots(&table.def) {
            slots.push(json!({ "name": table.def.slots[at].name, "function": planned.function.name, "since": planned.function.since }));
        }
        sections.add("tables", &table.fill_function(), json!({ "struct": table.name, "slots": slots }));
    }

    let mut text = format!("{{\n\"format\":1,\n\"pin\":{}", json!(pin));
    for (section, items) in sections.0 {
        let lines: Vec<_> = items.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect();
        text += &format!(",\n\"{section}\":{{\n{}\n}}", lines.join(",\n"));
    }
    text + "\n}\n"
}

fn add_type(item: &Item<Type>, declarations: &Checked, sections: &mut Sections) {
    let name = &item.name;
    match &item.def {
        Type::Alias(target) => sections.add("typedefs", name, json!(target)),
        Type::Handle => sections.add("typedefs", name, json!(format!("struct _{name}*"))),
        Type::Opaque => {}
        Type::Callback(def) => sections.add("callbacks", name, signature(def)),
        Type::Enum(enumeration) => {
            if enumeration.bits.is_some() {
                sections.add("typedefs", name, json!(enumeration.integer));
            }
            let entries: Vec<_> =
                enumeration.all().map(|entry| json!([entry.name, entry.value as u32])).collect();
            sections.add("enums", enumeration.bits.as_ref().unwrap_or(name), json!(entries));
        }
        Type::Struct(record) | Type::Union(record) => {
            let layout = declarations.layouts.record(name);
            let mut fields = Vec::new();
            for (member, offset) in record.members.iter().zip(&layout.offsets) {
                fields.push(json!({ "name": member.name, "type": member.ty, "offset": offset }));
            }
            let (kind, size, align) = (item.def.kind(), layout.whole.size, layout.whole.align);
            sections.add(
                "structs",
                name,
                json!({ "kind": kind, "size": size, "align": align, "fields": fields }),
            );
        }
    }
}

fn signature(signature: &Signature) -> Value {
    let params: Vec<_> = signature.params.iter().map(|param| json!({ "type": param.ty })).collect();
    json!({ "ret": signature.returns, "params": params })
}
