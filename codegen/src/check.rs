//! Whether a model makes sense, wherever it came from. What passes here compiles.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::model::{Api, Enum, Field, Index, Item, Signature, Slot, Type};
use crate::syntax::{CType, Ident, Primitive};
use crate::{layout, names};

/// Reports faults, works out layouts, and drops ranges that lead nowhere.
/// `broken` names the items that were left out for errors of their own.
pub(crate) fn check(api: &mut Api, broken: &HashSet<String>, diagnostics: &mut Diagnostics) {
    layout::lay_out(api, diagnostics);
    drop_stray_ranges(api, diagnostics);

    let tables = api
        .tables
        .iter()
        .map(|table| &*table.name)
        .chain(api.callback_table.iter().map(|table| &*table.name))
        .collect();
    let mut checker =
        Checker { api, index: Index::new(api), tables, broken, diagnostics, names: HashMap::new() };
    checker.global_names();
    api.types.iter().for_each(|item| checker.definition(item));
    for function in &api.functions {
        checker.signature(&function.is, &Owner::of("function", function));
    }
    let mut placed = HashMap::new();
    for table in &api.tables {
        checker.slots(&table.is.slots, &Owner::of("table", table), &mut placed);
    }
    for (table, group) in
        api.callback_table.iter().flat_map(|table| table.is.iter().map(move |group| (table, group)))
    {
        checker.slots(&group.slots, &Owner::of("table", table), &mut HashMap::new());
    }
}

/// The item that a fault is in.
struct Owner<'a> {
    kind: &'static str,
    name: &'a Ident,
    origin: &'a Origin,
}

impl<'a> Owner<'a> {
    fn of<T>(kind: &'static str, item: &'a Item<T>) -> Self {
        Self { kind, name: &item.name, origin: &item.origin }
    }

    /// What came from a lock has only its item's position.
    fn origin(&self, own: &'a Origin) -> &'a Origin {
        if matches!(own, Origin::Unknown) { self.origin } else { own }
    }

    fn error(&self, origin: &Origin, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.origin(origin), message).within(format_args!("{} `{}`", self.kind, self.name))
    }
}

struct Checker<'a> {
    api: &'a Api,
    index: Index<'a>,
    tables: HashSet<&'a str>,
    broken: &'a HashSet<String>,
    diagnostics: &'a mut Diagnostics,
    /// Every name that the generated code declares.
    names: HashMap<Ident, &'a Origin>,
}

impl<'a> Checker<'a> {
    fn global_names(&mut self) {
        let api = self.api;
        let own = names::RESERVED
            .iter()
            .copied()
            .chain(Primitive::ALL.iter().map(|primitive| primitive.rust_name()));
        self.names.extend(own.map(|name| (Ident::derived(name.into()), &Origin::Unknown)));
        for namespace in &api.namespaces {
            let derived = [
                namespace.name.clone(),
                names::container(&namespace.name),
                names::driver_container(&namespace.name),
            ];
            self.declare("namespace", &Origin::Unknown, derived);
        }
        if let Some(table) = &api.callback_table {
            let groups = table.is.iter().map(|group| names::callback_group(&table.namespace, &group.name));
            self.declare_item("table", table, groups);
        }
        api.constants.iter().for_each(|item| self.declare_item("macro", item, []));
        for item in &api.types {
            let enumeration = if let Type::Enum(enumeration) = &item.is { Some(enumeration) } else { None };
            self.declare_item("type", item, enumeration.and_then(|enumeration| enumeration.bits.clone()));
            for entry in enumeration.into_iter().flat_map(Enum::all) {
                self.declare(
                    "enumerator",
                    Owner::of("enum", item).origin(&entry.origin),
                    [entry.name.clone()],
                );
            }
        }
        for function in &api.functions {
            let derived = [
                function.pointer_type(),
                function.callback_type(),
                function.params_struct(),
                function.wrapper(),
            ];
            self.declare_item("function", function, derived);
        }
        for table in &api.tables {
            self.declare_item(
                "table",
                table,
                [table.is.getter.clone().unwrap_or_else(|| names::filler(&table.name))],
            );
        }
    }

    fn declare_item<T>(&mut self, kind: &str, item: &'a Item<T>, derived: impl IntoIterator<Item = Ident>) {
        if self.api.namespaces.iter().all(|namespace| namespace.name != item.namespace) {
            self.diagnostics.push(Diagnostic::error(
                &item.origin,
                format_args!("unknown namespace `{}`", item.namespace),
            ));
        }
        self.declare(kind, &item.origin, [item.name.clone()].into_iter().chain(derived));
    }

    /// The first of `names` is the item's own. One clash is enough to report.
    fn declare(&mut self, kind: &str, origin: &'a Origin, names: impl IntoIterator<Item = Ident>) {
        for (position, name) in names.into_iter().enumerate() {
            match self.names.entry(name) {
                Entry::Vacant(place) => _ = place.insert(origin),
                Entry::Occupied(first) => {
                    let error = match position {
                        0 => Diagnostic::error(origin, format_args!("duplicate {kind} `{}`", first.key())),
                        _ => Diagnostic::error(
                            origin,
                            format_args!("this {kind} needs the name `{}`, which is taken", first.key()),
                        ),
                    };
                    let help = || format!("the name is first used in {}", first.get());
                    let error = if self.diagnostics.is_full() { error } else { error.help(help()) };
                    return self.diagnostics.push(error);
                }
            }
        }
    }

    fn definition(&mut self, item: &Item<Type>) {
        let owner = Owner::of(item.is.kind(), item);
        match &item.is {
            Type::Alias(target) => {
                self.known(target, &item.origin, &owner);
                self.no_array(target, &item.origin, &owner);
            }
            Type::Handle | Type::Opaque => {}
            Type::Enum(enumeration) => self.enumeration(enumeration, &owner),
            Type::Struct(record) | Type::Union(record) => {
                if record.members.is_empty() && !self.broken.contains(&*item.name) {
                    self.diagnostics.push(
                        owner
                            .error(&item.origin, "it has no members")
                            .help("for a type that is only pointed to, use `type: opaque`"),
                    );
                }
                self.fields(&record.members, &owner);
            }
            Type::Callback(signature) => self.signature(signature, &owner),
        }
    }

    fn enumeration(&mut self, enumeration: &Enum, owner: &Owner) {
        let Some(range) = enumeration.integer.range() else {
            return self
                .diagnostics
                .push(owner.error(owner.origin, "an enum's `base` must be one of C's integer types"));
        };
        for entry in enumeration.all().filter(|entry| !range.contains(&entry.value)) {
            self.diagnostics.push(
                owner.error(&entry.origin, format_args!("`{entry}` does not fit `{}`", enumeration.integer)),
            );
        }
    }

    fn signature(&mut self, signature: &Signature, owner: &Owner) {
        if !signature.returns.is(Primitive::Void, 0) {
            self.value(&signature.returns, owner.origin, owner);
        }
        self.no_array(&signature.returns, owner.origin, owner);
        self.fields(&signature.params, owner);
        for param in &signature.params {
            self.no_array(&param.ty, &param.origin, owner);
            // Rust would read the parameter as a pattern.
            let is_function = self.index.functions.contains_key(&*param.name);
            let is_harmless = names::RESERVED.contains(&&*param.name)
                && param.name.starts_with(char::is_lowercase)
                && &*param.name != "entry";
            if self.names.contains_key(&param.name) && !is_function && !is_harmless {
                let message = format_args!("parameter `{}` has the name of a type or constant", param.name);
                self.diagnostics.push(
                    owner.error(&param.origin, message).help("rename it: the name is no part of the ABI"),
                );
            }
        }
    }

    fn fields(&mut self, fields: &[Field], owner: &Owner) {
        let mut seen = HashSet::new();
        for field in fields {
            self.value(&field.ty, &field.origin, owner);
            if !seen.insert(names::rust(&field.name)) {
                self.diagnostics
                    .push(owner.error(&field.origin, format_args!("duplicate field `{}`", field.name)));
            }
        }
    }

    fn no_array(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        if ty.array.is_some() {
            self.diagnostics
                .push(owner.error(origin, "only a member can be an array").help("write a pointer"));
        }
    }

    fn known(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        let Some(name) = ty.name() else { return };
        if !(self.index.types.contains_key(&**name)
            || self.tables.contains(&**name)
            || self.broken.contains(&**name))
        {
            let primitives = Primitive::ALL.iter().map(|primitive| primitive.c_name());
            let known = self
                .index
                .types
                .keys()
                .copied()
                .chain(primitives)
                .take_while(|_| !self.diagnostics.is_full());
            let error = owner.error(origin, format_args!("unknown type `{name}`")).suggest(name, known);
            self.diagnostics.push(error);
        }
    }

    /// A type that is stored or passed, and so needs a size.
    fn value(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        self.known(ty, origin, owner);
        let resolved = self.index.resolve(ty);
        if resolved.is(Primitive::Void, 0)
            || resolved.pointers == 0 && matches!(self.index.definition(&resolved), Some(Type::Opaque))
        {
            self.diagnostics
                .push(owner.error(origin, format_args!("`{ty}` has no size, and can only be pointed to")));
        }
    }

    /// `placed` remembers the table of each function: a wrapper has one next function.
    fn slots(&mut self, slots: &'a [Slot], owner: &Owner<'a>, placed: &mut HashMap<&'a Ident, &'a Ident>) {
        let mut seen = HashMap::new();
        for slot in slots {
            let twin = seen.insert(names::rust(&slot.name), &slot.function);
            let is_duplicate_function = twin == Some(&slot.function)
                && slot.function.as_ref().is_some_and(|name| **name != *slot.name);
            let error = match &slot.function {
                // That has been reported.
                _ if is_duplicate_function && self.diagnostics.has_errors() => continue,
                _ if twin.is_some() => {
                    owner.error(&slot.origin, format_args!("duplicate slot `{}`", slot.name))
                }
                None => continue,
                Some(name) if self.broken.contains(&**name) => continue,
                Some(name) if !self.index.functions.contains_key(&**name) => {
                    let known =
                        self.index.functions.keys().copied().take_while(|_| !self.diagnostics.is_full());
                    owner.error(&slot.origin, format_args!("unknown function `{name}`")).suggest(name, known)
                }
                Some(name) => match placed.insert(name, owner.name) {
                    Some(table) => owner.error(
                        &slot.origin,
                        format_args!("duplicate slot: `{name}` is in `{table}` already"),
                    ),
                    None => continue,
                },
            };
            self.diagnostics.push(error);
        }
    }
}

/// Released specs have ranges that name nothing, so these are warnings.
fn drop_stray_ranges(api: &mut Api, diagnostics: &mut Diagnostics) {
    let records = api.types.iter_mut().filter_map(|item| match &mut item.is {
        Type::Struct(record) | Type::Union(record) => Some((&item.name, "member", &mut record.members)),
        Type::Callback(signature) => Some((&item.name, "parameter", &mut signature.params)),
        _ => None,
    });
    let functions = api.functions.iter_mut().map(|item| (&item.name, "parameter", &mut item.is.params));
    for (owner, kind, fields) in records.chain(functions) {
        let siblings: HashSet<Ident> = fields.iter().map(|field| field.name.clone()).collect();
        for field in fields {
            let stray = field
                .notes
                .range
                .take_if(|range| range.end.sibling().is_some_and(|name| !siblings.contains(name)));
            if let Some(name) = stray.as_ref().and_then(|range| range.end.sibling()) {
                let message =
                    format_args!("the range of `{}` names no {kind} `{name}`, and is ignored", field.name);
                let warning = Diagnostic::warning(&field.origin, message).within(format_args!("`{owner}`"));
                diagnostics.push(warning.suggest(name, siblings.iter().map(|name| &**name).take(100)));
            }
        }
    }
}
