//! Puts functions into tables: those that a `table` document lists, and those of each class.

use std::collections::{BTreeMap, HashSet};

use super::document::{Document, Kind};
use super::functions::Lowered;
use super::order::Sorted;
use super::{Lowering, version};
use crate::diagnostic::{Diagnostic, Origin};
use crate::model::{CallbackGroup, Function, Item, LaterSlot, Provenance, Slot, Table};
use crate::names;
use crate::syntax::{Ident, Version};

const MOST_RESERVED: usize = 10_000;

impl Lowering<'_> {
    /// Adds a section's tables, and its functions.
    pub(super) fn tables(&mut self, section: &Sorted, mut functions: Vec<Lowered>) {
        functions.sort_by_key(|lowered| (lowered.function.since, lowered.ordinal));

        let mut listed = Vec::new();
        for document in section.documents.iter().filter(|document| document.kind == Kind::Table) {
            listed.extend(self.take(document, listed_table(document)));
        }
        let placed: HashSet<&Ident> =
            listed.iter().flat_map(|table| &table.def.slots).flat_map(|slot| &slot.function).collect();

        let mut by_class = BTreeMap::new();
        for Lowered { function, short_name, .. } in &functions {
            // What a manifest adds must not lengthen the tables that loaders allocate. XPTI has no tables.
            if let Some(class) = &function.class
                && function.provenance == Provenance::Spec
                && self.config.xpti.is_none()
                && !placed.contains(&function.name)
            {
                let member = names::table_member(class, short_name);
                let place = (section.class_ranks.get(class), member.clone());
                let table = by_class.entry(place).or_insert_with(|| class_table(function, member));
                table.def.slots.push(Slot {
                    name: names::slot(short_name),
                    function: Some(function.name.clone()),
                    origin: function.origin.clone(),
                });
            }
        }
        self.api.tables.extend(by_class.into_values().chain(listed));
        self.api.functions.extend(functions.into_iter().map(|lowered| lowered.function));
    }

    /// Gives a function the slot that its document names, unless the spec has caught up.
    pub(super) fn add_later_slot(&mut self, document: &Document) -> Result<(), Diagnostic> {
        let entry = document.map.require("slot")?;
        let function: Ident =
            document.full_name().unwrap_or_default().parse().map_err(|it: String| entry.error(it))?;
        if self.api.functions.iter().any(|it| it.name == function && it.provenance == Provenance::Spec) {
            return Ok(());
        }
        if document.map.get("version").is_none() || document.provenance != Provenance::Extra {
            return Err(entry
                .error("`slot` is for an extra folder's function, with the `version` whose tables have it"));
        }
        // A caller of the spec's own version passes the spec's table, which ends before the slot.
        if document.since <= document.target {
            return Err(entry.error(format_args!(
                "the spec describes the tables of version {}, and they do not have this function",
                document.since
            )));
        }
        let short_name: Ident = document.required("name")?;
        let member = document.class("class")?.map(|class| names::table_member(&class, &short_name));
        let is_its = |it: &&mut Item<Table>| {
            it.namespace == *document.namespace && it.def.member == member && member.is_some()
        };
        let Some(Item { name, def: table, .. }) = self.api.tables.iter_mut().find(is_its) else {
            return Err(entry.error("the spec has no table for this function's class and namespace"));
        };
        let first_free = table.slots.len();
        let is_free = |&position: &usize| {
            (first_free..MOST_RESERVED).contains(&position)
                && table.later.iter().all(|it| it.position != position)
        };
        let Some(position) = entry.text()?.parse().ok().filter(is_free) else {
            return Err(entry
                .error(format_args!("this is no free slot of `{name}`, whose own end before {first_free}")));
        };
        table.later.push(LaterSlot {
            position,
            since: document.since,
            name: names::slot(&short_name),
            function,
        });
        Ok(())
    }

    /// The first version's functions of the first namespace, in the groups that the manifest names.
    pub(super) fn callback_table(&mut self) {
        let (Some(wanted), Some(namespace)) = (&self.config.callback_table, self.api.namespaces.first())
        else {
            return;
        };
        let functions = self.api.functions.iter().filter(|function| function.since == Version::FIRST);
        let of_first_version: HashSet<&Ident> = functions.map(|function| &function.name).collect();
        let mut groups = Vec::new();
        for name in wanted.groups.iter().map(|name| name.get_ref()) {
            let is_wanted = |table: &&Item<Table>| {
                table.namespace == namespace.name && table.def.member.as_ref() == Some(name)
            };
            let Some(table) = self.api.tables.iter().find(is_wanted) else { continue };
            let mut slots = Vec::new();
            for slot in &table.def.slots {
                if slot.function.as_ref().is_some_and(|function| of_first_version.contains(function)) {
                    slots.push(Slot { name: names::callback_slot(&slot.name), ..slot.clone() });
                }
            }
            groups.push(CallbackGroup { name: name.clone(), slots });
        }
        self.api.callback_table = Some(Item {
            spelled: None,
            name: wanted.name.clone(),
            namespace: namespace.name.clone(),
            class: None,
            since: Version::FIRST,
            def: groups,
            provenance: Provenance::Spec,
            origin: Origin::Unknown,
        });
    }
}

/// A class's table, with no slot yet.
fn class_table(first: &Function, member: Ident) -> Item<Table> {
    Item {
        spelled: None,
        name: names::table_struct(&first.namespace, &member),
        namespace: first.namespace.clone(),
        class: first.class.clone(),
        since: first.since,
        def: Table {
            getter: Some(names::getter(&first.namespace, &member)),
            member: Some(member),
            slots: Vec::new(),
            later: Vec::new(),
        },
        provenance: first.provenance,
        origin: first.origin.clone(),
    }
}

fn listed_table(document: &Document) -> Result<Item<Table>, Diagnostic> {
    let (mut slots, mut reserved_count) = (Vec::new(), 0);
    for map in document.list("slots")? {
        if version::of(map, document.target)? > document.target {
            continue;
        }
        if let Some(entry) = map.get("reserved") {
            let Ok(count @ ..=MOST_RESERVED) = entry.text()?.parse::<usize>() else {
                return Err(
                    entry.error(format_args!("`reserved` must be a count of at most {MOST_RESERVED}"))
                );
            };
            reserved_count += count;
            if reserved_count > MOST_RESERVED {
                return Err(entry
                    .error(format_args!("the table reserves more than the limit of {MOST_RESERVED} slots")));
            }
            let reserved =
                |at| Slot { name: names::reserved_slot(at), function: None, origin: entry.origin.clone() };
            slots.extend((slots.len()..slots.len() + count).map(reserved));
        } else {
            let entry = map.require("function")?;
            let name = document.parse(map.get("name").unwrap_or(entry))?;
            slots.push(Slot { name, function: Some(document.parse(entry)?), origin: entry.origin.clone() });
        }
    }
    document.item(Table { member: None, getter: document.optional("getter")?, slots, later: Vec::new() })
}
