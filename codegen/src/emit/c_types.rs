//! C definitions of the types in a manifest's extra folders, which upstream's headers lack.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Constant, Item, Layout, Type};
use crate::plan::Plan;
use crate::syntax::{CType, Ident, Version, c_string};

/// Lines of C, each after those that it needs, with the first version whose headers have what it needs.
pub(super) fn definitions(plan: &Plan, namespace: &Ident) -> Vec<(Version, String)> {
    let mut writer = Writer { plan, namespace, versions: HashMap::new(), lines: Vec::new() };
    let own = || plan.api.types.iter().filter(|item| item.namespace == *namespace);
    if plan.is_extra(namespace) {
        for item in plan.api.constants.iter().filter(|item| item.namespace == *namespace) {
            writer.lines.push((Version::FIRST, constant(item)));
        }
        // Before the definitions, so that structs can point to one another.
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
        let Some(item) = self.plan.index.item(ty) else {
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
        let name = &item.name;
        let text = match &item.def {
            Type::Opaque => return item.since,
            Type::Handle => format!("typedef struct _{name}* {name};"),
            Type::Alias(target) => {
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
            Type::Struct(record) | Type::Union(record)
                if let Some(Layout { size, align }) = record.stated =>
            {
                format!(
                    "{} _{name} {{ unsigned char bytes[{size}]; }} __attribute__((aligned({align})));",
                    item.def.kind()
                )
            }
            Type::Struct(record) | Type::Union(record) => {
                let members: String =
                    record.members.iter().map(|it| format!("    {};\n", it.c_declaration())).collect();
                format!("{} _{name} {{\n{members}}};", item.def.kind())
            }
            Type::Callback(signature) => {
                format!("typedef {} (*{name})({});", signature.returns, signature.c_parameters())
            }
        };
        let version = item.def.uses().into_iter().map(|ty| self.need(ty)).fold(item.since, Version::max);
        self.versions.insert(name, version);
        self.lines.push((version, text));
        version
    }
}

/// The extra namespaces, other than this one, whose types its functions and types use.
pub(super) fn other_headers<'a>(plan: &Plan<'a>, namespace: &Ident) -> Vec<&'a Ident> {
    let mut used = Vec::new();
    for item in plan.api.types.iter().filter(|item| item.namespace == *namespace) {
        used.extend(item.def.uses());
    }
    for function in plan.api.functions.iter().filter(|function| function.namespace == *namespace) {
        used.extend(function.def.uses());
    }
    let namespaces: BTreeSet<_> =
        used.into_iter().filter_map(|ty| Some(&plan.index.item(ty)?.namespace)).collect();
    namespaces.into_iter().filter(|other| *other != namespace && plan.is_extra(other)).collect()
}

fn constant(Item { name, def, .. }: &Item<Constant>) -> String {
    let value = match def {
        Constant::Integer(value @ ..0) => format!("({value})"),
        Constant::Integer(value) => format!("{value:#x}"),
        Constant::Text(text) => c_string(text),
    };
    format!("#define {name} {value}")
}
