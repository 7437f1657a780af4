//! Each type and function that an item uses exists, and can be used in that place.

use std::collections::{HashMap, HashSet};

use super::Owner;
use super::names::{Declared, Holder};
use crate::diagnostic::{Diagnostics, Origin};
use crate::index::Index;
use crate::model::{Api, Enum, Enumerator, Field, Item, Provenance, Signature, Slot, Type};
use crate::names;
use crate::syntax::{CType, Ident, Primitive};

pub(super) fn check<'a>(
    api: &'a Api,
    index: &'a Index<'a>,
    declared: &'a Declared<'a>,
    broken: &'a HashSet<String>,
    diagnostics: &'a mut Diagnostics,
) {
    let mut tables: HashSet<&str> = api.tables.iter().map(|table| &*table.name).collect();
    tables.extend(api.callback_table.iter().map(|table| &*table.name));
    let mut checker = Checker { index, tables, declared, broken, diagnostics };
    for item in &api.types {
        checker.definition(item);
    }
    for function in &api.functions {
        checker.signature(&function.def, &Owner::of("function", function));
    }
    let mut placed = HashMap::new();
    for table in &api.tables {
        checker.slots(&table.def.slots, &Owner::of("table", table), &mut placed);
    }
    if let Some(table) = &api.callback_table {
        for group in &table.def {
            checker.slots(&group.slots, &Owner::of("table", table), &mut HashMap::new());
        }
    }
}

struct Checker<'a> {
    index: &'a Index<'a>,
    tables: HashSet<&'a str>,
    declared: &'a Declared<'a>,
    broken: &'a HashSet<String>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Checker<'a> {
    fn definition(&mut self, item: &Item<Type>) {
        let owner = Owner::of(item.def.kind(), item);
        match &item.def {
            Type::Alias(target) => {
                self.known(target, &item.origin, &owner);
                self.no_array(target, &item.origin, &owner);
            }
            Type::Handle | Type::Opaque => {}
            Type::Enum(enumeration) => self.enumeration(enumeration, &owner),
            Type::Struct(record) | Type::Union(record) => {
                if record.members.is_empty() && record.stated.is_none() && !self.broken.contains(&*item.name)
                {
                    let error = owner.error(&item.origin, format_args!("the {} has no members", owner.kind));
                    self.diagnostics
                        .push(error.help("for a type that is only pointed to, use `type: opaque`"));
                }
                self.fields(&record.members, &owner);
            }
            Type::Callback(signature) => self.signature(signature, &owner),
        }
    }

    fn enumeration(&mut self, enumeration: &Enum, owner: &Owner) {
        let Some(range) = enumeration.integer.range() else {
            let error = owner.error(owner.origin, "an enum's `base` must be one of C's integer types");
            return self.diagnostics.push(error);
        };
        for Enumerator { name, value, origin, .. } in enumeration.all() {
            if !range.contains(value) {
                let message = format_args!("`{name} = {value}` does not fit `{}`", enumeration.integer);
                self.diagnostics.push(owner.error(origin, message));
            }
        }
    }

    fn signature(&mut self, signature: &Signature, owner: &Owner) {
        if !signature.is_void() {
            self.sized(&signature.returns, owner.origin, owner);
        }
        self.no_array(&signature.returns, owner.origin, owner);
        self.fields(&signature.params, owner);
        for param in &signature.params {
            self.no_array(&param.ty, &param.origin, owner);
            self.parameter_name(param, owner);
        }
    }

    /// Rust would read a parameter that is named after a constant as a pattern.
    fn parameter_name(&mut self, param: &Field, owner: &Owner) {
        let name = &*param.name;
        let is_module =
            names::RESERVED.contains(&name) && name.starts_with(char::is_lowercase) && name != "entry";
        if is_module || self.index.functions.contains_key(name) {
            return;
        }
        let message = match self.declared.get(name) {
            None => return,
            Some(Holder::Reserved) => format!("the name `{name}` is reserved"),
            Some(Holder::Input(_)) => format!("parameter `{name}` has the name of a type or constant"),
        };
        let error = owner.error(&param.origin, message);
        self.diagnostics.push(error.help("rename the parameter: its name is no part of the ABI"));
    }

    fn fields(&mut self, fields: &[Field], owner: &Owner) {
        let mut seen = HashSet::new();
        for field in fields {
            self.sized(&field.ty, &field.origin, owner);
            if !seen.insert(names::rust(&field.name)) {
                self.diagnostics
                    .push(owner.error(&field.origin, format_args!("duplicate field `{}`", field.name)));
            }
        }
    }

    fn no_array(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        if ty.is_array() {
            self.diagnostics
                .push(owner.error(origin, "only a member can be an array").help("write a pointer"));
        }
    }

    fn known(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        let Some(name) = ty.name() else { return };
        if let Some(item) = self.index.item(ty) {
            return self.visible(item, origin, owner);
        }
        if !self.tables.contains(&**name) && !self.broken.contains(&**name) {
            let primitives = Primitive::ALL.iter().map(|primitive| primitive.c_name());
            let error = owner.error(origin, format_args!("unknown type `{name}`"));
            self.diagnostics.push_with_suggestion(
                error,
                name,
                self.index.types.keys().copied().chain(primitives),
            );
        }
    }

    /// The lock holds the spec alone, so the spec must not depend on what a manifest adds.
    fn visible<T>(&mut self, used: &Item<T>, origin: &Origin, owner: &Owner) {
        if owner.provenance == Provenance::Spec && used.provenance != Provenance::Spec {
            let message = format_args!("the spec cannot use `{}`, which only the manifest adds", used.name);
            self.diagnostics.push(owner.error(origin, message));
        }
    }

    /// A type that is stored or passed needs a size.
    fn sized(&mut self, ty: &CType, origin: &Origin, owner: &Owner) {
        self.known(ty, origin, owner);
        let resolved = self.index.resolve(ty);
        let is_opaque =
            resolved.pointers == 0 && matches!(self.index.definition(&resolved), Some(Type::Opaque));
        if is_opaque || resolved.is(Primitive::Void, 0) {
            self.diagnostics
                .push(owner.error(origin, format_args!("`{ty}` has no size, and can only be pointed to")));
        }
    }

    /// `placed` remembers the table of each function, since a wrapper has one next function.
    fn slots(&mut self, slots: &'a [Slot], owner: &Owner<'a>, placed: &mut HashMap<&'a Ident, &'a Ident>) {
        let mut seen = HashMap::new();
        for slot in slots {
            if let Some(twin) = seen.insert(names::rust(&slot.name), &slot.function) {
                // A function that is declared twice also gets two slots, and has had its error.
                let is_derived = slot.function.as_ref().is_some_and(|function| *function != slot.name);
                if !(is_derived && *twin == slot.function && self.diagnostics.has_errors()) {
                    self.diagnostics
                        .push(owner.error(&slot.origin, format_args!("duplicate slot `{}`", slot.name)));
                }
            } else if let Some(name) = &slot.function
                && !self.broken.contains(&**name)
            {
                self.place(name, &slot.origin, owner, placed);
            }
        }
    }

    fn place(
        &mut self,
        name: &'a Ident,
        origin: &Origin,
        table: &Owner<'a>,
        placed: &mut HashMap<&'a Ident, &'a Ident>,
    ) {
        let Some(function) = self.index.functions.get(&**name) else {
            let error = table.error(origin, format_args!("unknown function `{name}`"));
            return self.diagnostics.push_with_suggestion(error, name, self.index.functions.keys().copied());
        };
        self.visible(function, origin, table);
        if let Some(first) = placed.insert(name, table.name) {
            self.diagnostics
                .push(table.error(origin, format_args!("duplicate slot: `{name}` is in `{first}` already")));
        }
    }
}
