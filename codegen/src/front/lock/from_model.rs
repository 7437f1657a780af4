//! From the model to the lock's structs.

use super::stored;
use crate::check::Layouts;
use crate::model::{
    Api, CallbackGroup, Constant, Enumerator, Field, Item, Record, Signature, Slot, Table, Type,
};
use crate::syntax::{Ident, Notes, OnlyNotes, Placing};

pub(super) fn lock(api: &Api, layouts: &Layouts) -> stored::Lock {
    let namespaces = api.namespaces.iter().map(|it| stored::Namespace { name: it.name.clone(), tag: it.tag });
    stored::Lock {
        format: if needs_newest(api) { stored::NEWEST_FORMAT } else { 1 },
        version: api.version,
        namespaces: namespaces.collect(),
        constants: api.constants.iter().map(|it| item(it, constant(&it.def))).collect(),
        types: api.types.iter().map(|it| item(it, definition(it, layouts))).collect(),
        functions: api.functions.iter().map(|it| item(it, signature(&it.def))).collect(),
        tables: api.tables.iter().map(|it| item(it, table(&it.def))).collect(),
        callback_table: api.callback_table.as_ref().map(|it| item(it, it.def.iter().map(group).collect())),
    }
}

fn needs_newest(api: &Api) -> bool {
    let has_rows = |item: &Item<Type>| item.def.fields().iter().any(|field| field.ty.array.len() > 1);
    let is_stated = |item: &Item<Type>| item.def.record().is_some_and(|record| record.stated.is_some());
    api.functions.iter().any(|it| it.def.is_variadic || it.def.symbol.is_some())
        || api.types.iter().any(|it| it.spelled.is_some() || is_stated(it) || has_rows(it))
}

fn item<T, S>(item: &Item<T>, is: S) -> stored::Item<S> {
    let Item { name, namespace, class, since, spelled, .. } = item;
    stored::Item {
        name: name.clone(),
        namespace: namespace.clone(),
        class: class.clone(),
        since: *since,
        spelled: spelled.clone(),
        is,
    }
}

fn constant(constant: &Constant) -> stored::Constant {
    match constant {
        Constant::Integer(value) => stored::Constant::Integer(*value),
        Constant::Text(text) => stored::Constant::Text(text.clone()),
    }
}

fn definition(item: &Item<Type>, layouts: &Layouts) -> stored::Type {
    match &item.def {
        Type::Alias(target) => stored::Type::Alias(target.clone()),
        Type::Handle => stored::Type::Handle,
        Type::Opaque => stored::Type::Opaque,
        Type::Enum(enumeration) => stored::Type::Enum(stored::Enum {
            integer: enumeration.integer.clone(),
            bits: enumeration.bits.clone(),
            flags: enumeration.is_flags && enumeration.bits.is_none(),
            entries: enumerators(&enumeration.entries),
            implied: enumerators(&enumeration.implied),
        }),
        Type::Struct(def) => stored::Type::Struct(record(&item.name, def, layouts)),
        Type::Union(def) => stored::Type::Union(record(&item.name, def, layouts)),
        Type::Callback(def) => stored::Type::Callback(signature(def)),
    }
}

fn enumerators(entries: &[Enumerator]) -> Vec<stored::Enumerator> {
    let stored = |Enumerator { name, value, answer, .. }| stored::Enumerator { name, value, answer };
    entries.iter().cloned().map(stored).collect()
}

fn record(name: &Ident, record: &Record, layouts: &Layouts) -> stored::Record {
    let layout = layouts.record(name);
    let members = record.members.iter().zip(&layout.offsets).map(|(member, &at)| field(member, Some(at)));
    stored::Record {
        size: layout.whole.size,
        align: layout.whole.align,
        stated: record.stated.is_some(),
        stypes: enumerators(&record.stypes),
        members: members.collect(),
    }
}

fn field(field: &Field, offset: Option<u64>) -> stored::Field {
    // The check limits a struct to 1 GiB.
    let placing = offset.map(|offset| Placing { offset: offset as u32, bits: field.bits() });
    stored::Field { name: field.name.clone(), ty: field.ty.clone(), notes: field.notes.clone(), placing }
}

fn signature(signature: &Signature) -> stored::Signature {
    let Signature { result, .. } = signature;
    stored::Signature {
        result: if *result == Notes::default() { None } else { Some(OnlyNotes(result.to_string())) },
        returns: signature.returns.clone(),
        failure: signature.failure.clone(),
        symbol: signature.symbol.clone(),
        variadic: signature.is_variadic,
        params: signature.params.iter().map(|param| field(param, None)).collect(),
    }
}

fn table(table: &Table) -> stored::Table {
    stored::Table { member: table.member.clone(), getter: table.getter.clone(), slots: slots(&table.slots) }
}

fn group(group: &CallbackGroup) -> stored::CallbackGroup {
    stored::CallbackGroup { name: group.name.clone(), slots: slots(&group.slots) }
}

fn slots(slots: &[Slot]) -> Vec<stored::Slot> {
    slots
        .iter()
        .map(|slot| stored::Slot { name: slot.name.clone(), function: slot.function.clone() })
        .collect()
}
