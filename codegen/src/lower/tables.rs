//! Puts functions into tables: those that a `table` document lists, and those of each class.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::document::{Document, Kind};
use super::functions::Lowered;
use super::order::Sorted;
use super::{Lowering, Slotting};
use crate::diagnostic::{Diagnostic, Origin};
use crate::model::{CallbackGroup, Item, Slot, Table};
use crate::names;
use crate::syntax::{Ident, Version};

const MOST_SLOTS: usize = 10_000;

impl Lowering<'_> {
    /// Adds a section's tables, and its functions.
    pub(super) fn tables(&mut self, section: &Sorted, mut functions: Vec<Lowered>, slotting: Slotting) {
        functions.sort_by_key(|lowered| (lowered.function.since, lowered.ordinal));

        let documents = section.documents.iter().filter(|document| document.kind == Kind::Table);
        let listed: Vec<_> =
            documents.filter_map(|document| self.take(document, listed_table(document))).collect();
        let placed: HashSet<&Ident> =
            listed.iter().flat_map(|table| &table.is.slots).flat_map(|slot| &slot.function).collect();

        let mut by_class = BTreeMap::new();
        for Lowered { function, short_name, .. } in functions.iter().filter(|_| slotting == Slotting::ByClass)
        {
            let Some(class) = function.class.as_ref().filter(|_| !placed.contains(&function.name)) else {
                continue;
            };
            let member = names::table_member(class, short_name);
            let table =
                by_class.entry((section.class_ranks.get(class), member.clone())).or_insert_with(|| Item {
                    name: names::table_struct(&function.namespace, &member),
                    namespace: function.namespace.clone(),
                    class: Some(class.clone()),
                    since: function.since,
                    is: Table {
                        getter: Some(names::getter(&function.namespace, &member)),
                        member: Some(member),
                        slots: Vec::new(),
                    },
                    origin: function.origin.clone(),
                });
            let origin = function.origin.clone();
            table.is.slots.push(Slot {
                name: names::slot(short_name),
                function: Some(function.name.clone()),
                origin,
            });
        }
        self.api.tables.extend(by_class.into_values().chain(listed));
        // Grouped by class, so that a spec update reads as local changes in the lock.
        functions.sort_by(|a, b| a.function.class.cmp(&b.function.class));
        self.api.functions.extend(functions.into_iter().map(|lowered| lowered.function));
    }

    /// The first version's functions of the first namespace, in the groups that the manifest names.
    pub(super) fn callback_table(&mut self) {
        let Some((wanted, namespace)) =
            self.description.callback_table.as_ref().zip(self.api.namespaces.first())
        else {
            return;
        };
        let since: HashMap<_, _> =
            self.api.functions.iter().map(|function| (&function.name, function.since)).collect();
        let group = |name: &Ident| {
            let table =
                self.api.tables.iter().find(|table| {
                    table.namespace == namespace.name && table.is.member.as_ref() == Some(name)
                })?;
            let first = table.is.slots.iter().filter(|slot| {
                slot.function.as_ref().and_then(|name| since.get(name)) == Some(&Version::FIRST)
            });
            let slots = first.map(|slot| Slot { name: names::callback_slot(&slot.name), ..slot.clone() });
            Some(CallbackGroup { name: name.clone(), slots: slots.collect() })
        };
        self.api.callback_table = Some(Item {
            name: wanted.name.clone(),
            namespace: namespace.name.clone(),
            class: None,
            since: Version::FIRST,
            is: wanted.groups.iter().filter_map(group).collect(),
            origin: Origin::Unknown,
        });
    }
}

fn listed_table(document: &Document) -> Result<Item<Table>, Diagnostic> {
    let mut slots = Vec::new();
    for map in document.list("slots")? {
        if super::document::version(map)? > document.target {
            continue;
        }
        if let Some(entry) = map.get("reserved") {
            let count = entry
                .text()?
                .parse::<usize>()
                .ok()
                .filter(|&count| count <= MOST_SLOTS.saturating_sub(slots.len()));
            let count = count.ok_or_else(|| {
                entry.error(format_args!("`reserved` must be a count, within {MOST_SLOTS} slots a table"))
            })?;
            let reserved =
                |at| Slot { name: names::reserved_slot(at), function: None, origin: entry.origin.clone() };
            slots.extend((slots.len()..slots.len() + count).map(reserved));
        } else {
            let entry = map.require("function")?;
            let name = document.parse(map.get("name").unwrap_or(entry))?;
            slots.push(Slot { name, function: Some(document.parse(entry)?), origin: entry.origin.clone() });
        }
    }
    document.item(Table { member: None, getter: document.optional("getter")?, slots })
}
