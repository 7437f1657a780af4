//! From the lock's structs to the model. All that is in an item gets the item's position.

use std::sync::Arc;

use super::stored;
use crate::diagnostic::{Origin, Source};
use crate::model::{
    Api, CallbackGroup, Constant, Enum, Enumerator, Field, Item, Layout, Namespace, Provenance, Record,
    Signature, Slot, Table, Type,
};
use crate::syntax::Notes;

pub(super) fn api(lock: stored::Lock, source: &Arc<Source>) -> Api {
    let mut locator = Locator { source, searched: 0 };
    let namespace =
        |it: stored::Namespace| Namespace { name: it.name, tag: it.tag, provenance: Provenance::Spec };
    Api {
        version: lock.version,
        namespaces: lock.namespaces.into_iter().map(namespace).collect(),
        constants: locator.items(lock.constants, constant),
        types: locator.items(lock.types, definition),
        functions: locator.items(lock.functions, signature),
        tables: locator.items(lock.tables, table),
        callback_table: locator.items(lock.callback_table, groups).pop(),
    }
}

/// Items come in the order of the text, so one pass finds the line of each.
struct Locator<'a> {
    source: &'a Arc<Source>,
    searched: usize,
}

impl Locator<'_> {
    fn find(&mut self, name: &str) -> Origin {
        let Some(offset) = self.source.text[self.searched..].find(&format!(" name: {name}")) else {
            self.searched = self.source.text.len();
            return Origin::path(&self.source.path);
        };
        self.searched += offset + 1;
        Origin::at(self.source, self.searched)
    }

    fn items<S, T>(
        &mut self,
        stored: impl IntoIterator<Item = stored::Item<S>>,
        convert: fn(S, &Origin) -> T,
    ) -> Vec<Item<T>> {
        let mut items = Vec::new();
        for stored::Item { name, namespace, class, since, spelled, is } in stored {
            let origin = self.find(&name);
            let def = convert(is, &origin);
            items.push(Item {
                name,
                namespace,
                class,
                since,
                def,
                spelled,
                provenance: Provenance::Spec,
                origin,
            });
        }
        items
    }
}

fn constant(constant: stored::Constant, _: &Origin) -> Constant {
    match constant {
        stored::Constant::Integer(value) => Constant::Integer(value),
        stored::Constant::Text(text) => Constant::Text(text),
    }
}

fn definition(ty: stored::Type, origin: &Origin) -> Type {
    match ty {
        stored::Type::Alias(target) => Type::Alias(target),
        stored::Type::Handle => Type::Handle,
        stored::Type::Opaque => Type::Opaque,
        stored::Type::Enum(stored::Enum { integer, bits, flags, entries, implied }) => Type::Enum(Enum {
            integer,
            is_flags: flags || bits.is_some(),
            bits,
            entries: enumerators(entries, origin),
            implied: enumerators(implied, origin),
        }),
        stored::Type::Struct(def) => Type::Struct(record(def, origin)),
        stored::Type::Union(def) => Type::Union(record(def, origin)),
        stored::Type::Callback(def) => Type::Callback(signature(def, origin)),
    }
}

fn enumerators(entries: Vec<stored::Enumerator>, origin: &Origin) -> Vec<Enumerator> {
    entries
        .into_iter()
        .map(|it| Enumerator { name: it.name, value: it.value, answer: it.answer, origin: origin.clone() })
        .collect()
}

fn record(record: stored::Record, origin: &Origin) -> Record {
    let stated = record.stated.then_some(Layout { size: record.size, align: record.align });
    let mut members = fields(record.members, origin);
    for member in &mut members {
        member.placing = member.placing.filter(|_| record.stated);
    }
    Record { stypes: enumerators(record.stypes, origin), members, stated }
}

fn fields(fields: Vec<stored::Field>, origin: &Origin) -> Vec<Field> {
    let field = |it: stored::Field| Field {
        name: it.name,
        ty: it.ty,
        notes: it.notes,
        placing: it.placing,
        origin: origin.clone(),
    };
    fields.into_iter().map(field).collect()
}

fn signature(signature: stored::Signature, origin: &Origin) -> Signature {
    Signature {
        returns: signature.returns,
        failure: signature.failure,
        params: fields(signature.params, origin),
        result: signature.result.map(|notes| Notes::parse(&notes.0)).unwrap_or_default(),
        symbol: signature.symbol,
        is_variadic: signature.variadic,
    }
}

fn table(table: stored::Table, origin: &Origin) -> Table {
    Table { member: table.member, getter: table.getter, slots: slots(table.slots, origin), later: Vec::new() }
}

fn groups(groups: Vec<stored::CallbackGroup>, origin: &Origin) -> Vec<CallbackGroup> {
    groups.into_iter().map(|it| CallbackGroup { name: it.name, slots: slots(it.slots, origin) }).collect()
}

fn slots(slots: Vec<stored::Slot>, origin: &Origin) -> Vec<Slot> {
    slots
        .into_iter()
        .map(|it| Slot { name: it.name, function: it.function, origin: origin.clone() })
        .collect()
}
