//! C definitions of the types in a manifest's extra folders, which upstream's headers lack.

use std::collections::HashMap;

use crate::model::{Field, Item, Type};
use crate::plan::Plan;
use crate::syntax::{CType, Ident, Version};

/// Lines of C, each after those that it needs, with the first version whose headers have what it needs.
pub(super) fn definitions(plan: &Plan, namespace: &Ident) -> Vec<(Version, String)> {
    let mut writer = Writer { plan, namespace, versions: HashMap::new(), lines: Vec::new() };
    let own = || plan.api.types.iter().filter(|item| item.namespace == *namespace);
    if plan.is_extra(namespace) {
        // First, so that structs can point to one another.
        for item in own() {
            match item.def {
                Type::Struct(_) | Type::Opaque => writer.declare("struct", &item.name),
                Type::Union(_) => writer.declare("union", &item.name),
                _ => {}
            }
        }
        for item in own() {
            writer.define(item);
        }
    }
    writer.lines
}

struct Writer<'a> {
    plan: &'a Plan<'a>,
    namespace: &'a Ident,
    /// Of the types that have been visited.
    versions: HashMap<&'a Ident, Version>,
    lines: Vec<(Version, String)>,
}

impl<'a> Writer<'a> {
    fn declare(&mut self, keyword: &str, name: &Ident) {
        self.lines.push((Version::FIRST, format!("typedef {keyword} _{name} {name};")));
    }

    fn need(&mut self, ty: &CType) -> Version {
        let Some(&item) = ty.name().and_then(|name| self.plan.index.types.get(&**name)) else {
            return Version::FIRST;
        };
        if item.namespace != *self.namespace {
            return item.since;
        }
        if ty.pointers > 0 && item.def.record().is_some() { Version::FIRST } else { self.define(item) }
    }

    fn define(&mut self, item: &'a Item<Type>) -> Version {
        if let Some(&version) = self.versions.get(&item.name) {
            return version;
        }
        self.versions.insert(&item.name, item.since);
        let mut used: Vec<_> = item.def.fields().iter().map(|field| &field.ty).collect();
        let name = &item.name;
        let text = match &item.def {
            Type::Opaque => return item.since,
            Type::Handle => format!("typedef struct _{name}* {name};"),
            Type::Alias(target) => {
                used.push(target);
                format!("typedef {target} {name};")
            }
            Type::Enum(enumeration) => {
                let mut text = format!("typedef {} {name};", enumeration.integer);
                if let Some(bits) = &enumeration.bits {
                    text += &format!("\ntypedef {name} {bits};");
                }
                for entry in &enumeration.entries {
                    let sign = if entry.value < 0 { "-" } else { "" };
                    text += &format!(
                        "\n#define {} (({name}){sign}{:#x}ull)",
                        entry.name,
                        entry.value.unsigned_abs()
                    );
                }
                text
            }
            Type::Struct(record) | Type::Union(record) => {
                let members: String =
                    record.members.iter().map(|it| format!("    {};\n", declaration(it))).collect();
                format!("{} _{name} {{\n{members}}};", item.def.kind())
            }
            Type::Callback(signature) => {
                used.push(&signature.returns);
                format!("typedef {} (*{name})({});", signature.returns, parameters(&signature.params))
            }
        };
        let version = used.into_iter().map(|ty| self.need(ty)).fold(item.since, Version::max);
        self.versions.insert(name, version);
        self.lines.push((version, text));
        version
    }
}

fn declaration(Field { name, ty, .. }: &Field) -> String {
    match ty.array {
        Some(length) => format!("{} {name}[{length}]", CType { array: None, ..ty.clone() }),
        None => format!("{ty} {name}"),
    }
}

/// What stands between a prototype's parentheses.
pub(super) fn parameters(params: &[Field]) -> String {
    if params.is_empty() { "void".into() } else { Vec::from_iter(params.iter().map(declaration)).join(", ") }
}
