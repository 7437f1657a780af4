//! What changed between two models, and which of it breaks programs that are already built.

mod items;
mod report;

use std::collections::BTreeMap;

use serde::Serialize;

use self::items::Comparison;
use crate::check::Checked;
use crate::model::{Api, Item, Slot};
use crate::names;
use crate::syntax::{Ident, Version};

/// The differences between two specs. `Display` lists them as text.
#[derive(Debug)]
pub struct Diff {
    old_version: Version,
    new_version: Version,
    changes: Vec<Change>,
    /// How many more there are, to what a subset leaves out.
    elsewhere: usize,
}

impl Diff {
    /// Whether a slot moved or went, a signature, layout or value changed, or the table of callbacks grew.
    pub fn is_breaking(&self) -> bool {
        self.changes.iter().any(|change| change.breaking)
    }

    /// Whether the specs are of one version, and have nothing to list.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.old_version == self.new_version
    }

    /// Only counts the changes to other names. A slot that a table gains belongs to its function.
    #[cfg(feature = "cli")]
    pub(crate) fn narrow(&mut self, has: impl Fn(&str) -> bool) {
        let all = self.changes.len();
        let only_grows = |change: &Change| {
            (change.kind, change.change, change.breaking) == (Kind::Table, Action::Changed, false)
        };
        self.changes.retain(|change| has(&change.name) && !only_grows(change));
        self.elsewhere = all - self.changes.len();
    }
}

#[derive(Debug, Serialize)]
struct Change {
    kind: Kind,
    change: Action,
    name: Ident,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
    breaking: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Function,
    Table,
    Type,
    Enumerator,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Added,
    Removed,
    Changed,
}

/// One thing that differs within an item.
enum Finding {
    Safe(String),
    Break(String),
}

pub(crate) fn compare(old: &Checked, new: &Checked) -> Diff {
    let of = Comparison::new(old, new);
    let (old, new) = (&old.api, &new.api);
    let mut diff =
        Diff { old_version: old.version, new_version: new.version, changes: Vec::new(), elsewhere: 0 };
    diff.add(Kind::Function, by_name(&old.functions), by_name(&new.functions), |old, new| {
        of.function(old, new)
    });
    diff.add(Kind::Table, by_name(&old.tables), by_name(&new.tables), |old, new| {
        of.slots(&old.def.slots, &new.def.slots)
    });
    diff.add(Kind::Table, callback_slots(old), callback_slots(new), |old, new| of.callback_table(old, new));
    let new_containers = containers(new);
    for (name, old) in containers(old) {
        if let Some(finding) = new_containers.get(&name).and_then(|new| items::container(&old, new)) {
            diff.note(Kind::Table, Action::Changed, &name, finding);
        }
    }
    diff.add(Kind::Type, by_name(&old.types), by_name(&new.types), |old, new| of.definition(old, new));
    diff.add(Kind::Enumerator, enumerators(old), enumerators(new), items::enumerator);
    diff.add(Kind::Constant, by_name(&old.constants), by_name(&new.constants), |old, new| {
        items::constant(&old.def, &new.def)
    });
    for change in &mut diff.changes {
        if (change.kind, change.change) == (Kind::Function, Action::Added) {
            change.detail = of.new_prototype(&change.name);
        }
    }
    diff.changes.sort_by_key(|change| (!change.breaking, change.kind, change.change));
    diff
}

impl Diff {
    fn add<T>(
        &mut self,
        kind: Kind,
        old: BTreeMap<&Ident, T>,
        new: BTreeMap<&Ident, T>,
        differences: impl Fn(&T, &T) -> Vec<Finding>,
    ) {
        for name in new.keys().filter(|name| !old.contains_key(*name)) {
            self.note(kind, Action::Added, name, Finding::Safe(String::new()));
        }
        for (name, old) in &old {
            if let Some(new) = new.get(name) {
                for finding in differences(old, new) {
                    self.note(kind, Action::Changed, name, finding);
                }
            } else if let Kind::Function | Kind::Table = kind {
                self.note(kind, Action::Removed, name, Finding::Break(String::new()));
            } else {
                // A built program has no use for the name of a type or of a value.
                self.note(kind, Action::Removed, name, Finding::Safe(String::new()));
            }
        }
    }

    fn note(&mut self, kind: Kind, change: Action, name: &Ident, finding: Finding) {
        let breaking = matches!(finding, Finding::Break(_));
        let (Finding::Safe(detail) | Finding::Break(detail)) = finding;
        self.changes.push(Change { kind, change, name: name.clone(), detail, breaking });
    }
}

fn by_name<T>(items: &[Item<T>]) -> BTreeMap<&Ident, &Item<T>> {
    items.iter().map(|item| (&item.name, item)).collect()
}

/// The implied ones are left out: `_CURRENT` is meant to move.
fn enumerators(api: &Api) -> BTreeMap<&Ident, i128> {
    let enums = api.types.iter().filter_map(|item| item.def.enumeration());
    enums.flat_map(|enumeration| &enumeration.entries).map(|entry| (&entry.name, entry.value)).collect()
}

fn containers(api: &Api) -> BTreeMap<Ident, Vec<&Ident>> {
    let mut containers = BTreeMap::<_, Vec<_>>::new();
    for table in &api.tables {
        containers.entry(names::container(&table.namespace)).or_default().extend(&table.def.member);
    }
    containers
}

/// The table of callbacks as one list, in which each slot's name starts with its group's.
fn callback_slots(api: &Api) -> BTreeMap<&Ident, Vec<Slot>> {
    let Some(table) = &api.callback_table else { return BTreeMap::new() };
    let mut slots = Vec::new();
    for group in &table.def {
        for slot in &group.slots {
            slots
                .push(Slot { name: Ident::derived(format!("{}_{}", group.name, slot.name)), ..slot.clone() });
        }
    }
    BTreeMap::from([(&table.name, slots)])
}
