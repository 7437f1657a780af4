//! Each name that the generated code declares is declared once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::model::{Api, Item};
use crate::names;
use crate::syntax::{Ident, Primitive};

/// Who has a name.
#[derive(Clone, Copy)]
pub(super) enum Holder<'a> {
    /// Rust, or the generated code itself.
    Reserved,
    Input(&'a Origin),
}

pub(super) type Declared<'a> = HashMap<Ident, Holder<'a>>;

pub(super) fn check<'a>(api: &'a Api, diagnostics: &mut Diagnostics) -> Declared<'a> {
    let mut scope = Scope { api, declared: HashMap::new(), diagnostics };
    let primitives = Primitive::ALL.iter().map(|primitive| primitive.rust_name());
    for name in names::RESERVED.iter().copied().chain(primitives) {
        scope.declared.insert(Ident::derived(name.into()), Holder::Reserved);
    }
    for namespace in &api.namespaces {
        let name = &namespace.name;
        scope.declare(
            "namespace",
            Holder::Reserved,
            name,
            [names::container(name), names::driver_container(name)],
        );
    }
    if let Some(table) = &api.callback_table {
        let groups = table.def.iter().map(|group| names::callback_group(&table.namespace, &group.name));
        scope.declare_item("table", table, groups);
    }
    for constant in &api.constants {
        scope.declare_item("macro", constant, []);
    }
    for item in &api.types {
        let Some(enumeration) = item.def.enumeration() else {
            scope.declare_item("type", item, []);
            continue;
        };
        scope.declare_item("type", item, enumeration.bits.clone());
        for entry in enumeration.all() {
            scope.declare("enumerator", Holder::Input(&entry.origin), &entry.name, []);
        }
    }
    for function in &api.functions {
        let derived =
            [function.pointer_type(), function.callback_type(), function.params_struct(), function.wrapper()];
        scope.declare_item("function", function, derived);
    }
    for table in &api.tables {
        scope.declare_item("table", table, [table.fill_function()]);
    }
    scope.declared
}

struct Scope<'a, 'd> {
    api: &'a Api,
    declared: Declared<'a>,
    diagnostics: &'d mut Diagnostics,
}

impl<'a> Scope<'a, '_> {
    fn declare_item<T>(&mut self, kind: &str, item: &'a Item<T>, derived: impl IntoIterator<Item = Ident>) {
        if self.api.namespaces.iter().all(|namespace| namespace.name != item.namespace) {
            let message = format_args!("unknown namespace `{}`", item.namespace);
            self.diagnostics.push(Diagnostic::error(&item.origin, message));
        }
        self.declare(kind, Holder::Input(&item.origin), &item.name, derived);
    }

    /// Declares a name and those that follow from it. One clash is enough to report.
    fn declare(
        &mut self,
        kind: &str,
        holder: Holder<'a>,
        own: &Ident,
        derived: impl IntoIterator<Item = Ident>,
    ) {
        for name in [own.clone()].into_iter().chain(derived) {
            let first = match self.declared.entry(name) {
                Entry::Vacant(place) => {
                    place.insert(holder);
                    continue;
                }
                Entry::Occupied(first) => first,
            };
            let (name, origin) = (first.key(), holder.origin());
            let mut error = match first.get() {
                Holder::Reserved => Diagnostic::error(origin, format_args!("the name `{name}` is reserved"))
                    .help(format_args!("the generated Rust needs that name: rename the {kind}")),
                Holder::Input(_) if name == own => {
                    Diagnostic::error(origin, format_args!("duplicate {kind} `{name}`"))
                }
                Holder::Input(_) => Diagnostic::error(
                    origin,
                    format_args!("this {kind} needs the name `{name}`, which is taken"),
                ),
            };
            if let Holder::Input(place) = first.get()
                && !self.diagnostics.is_full()
            {
                error = error.help(format_args!("the name is first used in {place}"));
            }
            return self.diagnostics.push(error);
        }
    }
}

impl<'a> Holder<'a> {
    fn origin(self) -> &'a Origin {
        match self {
            Self::Reserved => &Origin::Unknown,
            Self::Input(origin) => origin,
        }
    }
}
