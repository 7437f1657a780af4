//! What changed between two models, and which of it breaks programs that are already built.

mod report;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::model::{Api, Constant, Enum, Field, Index, Item, Record, Signature, Slot, Type};
use crate::names;
use crate::syntax::{CType, Ident, Version};

/// The differences between two specs. `Display` lists them as text.
#[derive(Debug, Serialize)]
pub struct Diff {
    old_version: Version,
    new_version: Version,
    changes: Vec<Change>,
}

impl Diff {
    /// Whether a slot moved or went, a signature, layout or value changed, or the table of callbacks grew.
    pub fn is_breaking(&self) -> bool {
        self.changes.iter().any(|change| change.breaking)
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

use Finding::{Break, Safe};

struct Comparison<'a> {
    old: Index<'a>,
    new: Index<'a>,
    old_version: Version,
}

pub(crate) fn compare(old: &Api, new: &Api) -> Diff {
    let of = Comparison { old: Index::new(old), new: Index::new(new), old_version: old.version };
    let mut changes = Changes::default();
    changes.between(Kind::Function, by_name(&old.functions), by_name(&new.functions), |old, new| {
        let since =
            (old.since != new.since).then(|| Safe(format!("since {} became {}", old.since, new.since)));
        of.signature(&old.is, &new.is).into_iter().chain(since).collect()
    });
    changes.between(Kind::Table, by_name(&old.tables), by_name(&new.tables), |old, new| {
        of.slots(&old.is.slots, &new.is.slots)
    });
    changes.between(Kind::Table, callback_slots(old), callback_slots(new), |old, new| {
        let grown = (new.len() > old.len())
            .then(|| Break(format!("the frozen table grew from {} to {} callbacks", old.len(), new.len())));
        grown.into_iter().chain(of.slots(old, new)).collect()
    });
    // No table is passed to a layer inside its container, and most releases insert into one.
    let (old_containers, new_containers) = (containers(old), containers(new));
    for (name, (old, new)) in
        old_containers.iter().filter_map(|(name, old)| Some((name, (old, new_containers.get(name)?))))
    {
        let shifted = old.iter().zip(new).position(|(old, new)| old != new).map(|at| {
            let detail =
                format!("its tables shifted from position {at} on, where {} replaces {}", new[at], old[at]);
            Change { kind: Kind::Table, change: Action::Changed, name: name.clone(), detail, breaking: false }
        });
        changes.0.extend(shifted);
    }
    changes.between(Kind::Type, by_name(&old.types), by_name(&new.types), |old, new| {
        of.definition(&old.is, &new.is)
    });
    changes.between(Kind::Enumerator, enumerators(old), enumerators(new), |old, new| {
        (old != new).then(|| Break(format!("value {old} became {new}"))).into_iter().collect()
    });
    // A constant that sizes an array shows up as that struct's layout.
    changes.between(Kind::Constant, by_name(&old.constants), by_name(&new.constants), |old, new| {
        (old.is != new.is)
            .then(|| Safe(format!("{} became {}", spelled(&old.is), spelled(&new.is))))
            .into_iter()
            .collect()
    });
    changes.0.sort_by_key(|change| (!change.breaking, change.kind, change.change));
    Diff { old_version: old.version, new_version: new.version, changes: changes.0 }
}

fn spelled(constant: &Constant) -> String {
    match constant {
        Constant::Integer(value) => value.to_string(),
        Constant::Text(text) => format!("{text:?}"),
    }
}

fn by_name<T>(items: &[Item<T>]) -> BTreeMap<&Ident, &Item<T>> {
    items.iter().map(|item| (&item.name, item)).collect()
}

/// The implied ones are left out: `_CURRENT` is meant to move.
fn enumerators(api: &Api) -> BTreeMap<&Ident, i128> {
    let enums = api.types.iter().filter_map(|item| {
        if let Type::Enum(Enum { entries, .. }) = &item.is { Some(entries) } else { None }
    });
    enums.flatten().map(|entry| (&entry.name, entry.value)).collect()
}

fn containers(api: &Api) -> BTreeMap<Ident, Vec<&Ident>> {
    let mut containers = BTreeMap::<_, Vec<_>>::new();
    for table in &api.tables {
        containers.entry(names::container(&table.namespace)).or_default().extend(&table.is.member);
    }
    containers
}

fn callback_slots(api: &Api) -> BTreeMap<&Ident, Vec<Slot>> {
    let qualified = |group: &Ident, slot: &Slot| Slot {
        name: Ident::derived(format!("{group}_{}", slot.name)),
        ..slot.clone()
    };
    let tables = api.callback_table.iter();
    tables
        .map(|table| {
            (
                &table.name,
                table
                    .is
                    .iter()
                    .flat_map(|group| group.slots.iter().map(|slot| qualified(&group.name, slot)))
                    .collect(),
            )
        })
        .collect()
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    fn between<T>(
        &mut self,
        kind: Kind,
        old: BTreeMap<&Ident, T>,
        new: BTreeMap<&Ident, T>,
        differences: impl Fn(&T, &T) -> Vec<Finding>,
    ) {
        let mut note = |change, name: &Ident, finding| {
            let breaking = matches!(finding, Break(_));
            let (Safe(detail) | Break(detail)) = finding;
            self.0.push(Change { kind, change, name: name.clone(), detail, breaking });
        };
        new.keys()
            .filter(|name| !old.contains_key(*name))
            .for_each(|name| note(Action::Added, name, Safe(String::new())));
        for (name, old) in &old {
            match new.get(name) {
                Some(new) => {
                    differences(old, new).into_iter().for_each(|finding| note(Action::Changed, name, finding))
                }
                // Built programs call functions and fill tables. A type's or value's name is gone once they are compiled.
                None if kind <= Kind::Table => note(Action::Removed, name, Break(String::new())),
                None => note(Action::Removed, name, Safe(String::new())),
            }
        }
    }
}

impl Comparison<'_> {
    /// Whether built code could tell the types apart. A `const`, or a new name for the same thing, it cannot.
    fn same_abi(&self, old: &CType, new: &CType) -> bool {
        let shape = |index: &Index, ty: &CType| {
            let mut ty = CType { is_const: false, ..index.resolve(ty) };
            if let Some(Type::Enum(enumeration)) = index.definition(&ty) {
                ty.base = enumeration.integer.base.clone();
            }
            ty
        };
        let (old_shape, new_shape) = (shape(&self.old, old), shape(&self.new, new));
        let records = [self.old.definition(&old_shape), self.new.definition(&new_shape)]
            .map(|ty| ty.and_then(Type::record));
        let renamed = |old: &Record, new: &Record| {
            old.members
                .iter()
                .map(|member| (&member.ty, member.offset))
                .eq(new.members.iter().map(|member| (&member.ty, member.offset)))
        };
        match records {
            _ if (old_shape.pointers, old_shape.array) != (new_shape.pointers, new_shape.array) => false,
            _ if old_shape.base == new_shape.base || shape(&self.new, &old_shape).base == new_shape.base => {
                true
            }
            [Some(old), Some(new)] => renamed(old, new),
            _ => false,
        }
    }

    fn retyped(&self, what: std::fmt::Arguments, old: &CType, new: &CType) -> Option<Finding> {
        let verdict = if self.same_abi(old, new) { Safe } else { Break };
        (old != new).then(|| verdict(format!("{what} changed from {old} to {new}")))
    }

    fn fields(&self, noun: &str, old: &[Field], new: &[Field]) -> Vec<Finding> {
        let new_names: HashSet<_> = new.iter().map(|field| &field.name).collect();
        let mut findings = Vec::new();
        for (old, new) in old.iter().zip(new) {
            findings.extend(self.retyped(format_args!("{noun} {}", old.name), &old.ty, &new.ty));
            if old.name != new.name {
                findings.push(match new_names.contains(&old.name) {
                    true => Break(format!("{noun} {} moved, and {} is in its place", old.name, new.name)),
                    false => Safe(format!("{noun} {} was renamed {}", old.name, new.name)),
                });
            } else if old.offset != new.offset {
                findings.push(Break(format!(
                    "{noun} {} moved from offset {} to {}",
                    old.name,
                    old.offset.unwrap_or(0),
                    new.offset.unwrap_or(0)
                )));
            } else if old.notes != new.notes {
                findings.push(Safe(format!("{noun} {} went from {} to {}", old.name, old.notes, new.notes)));
            }
        }
        findings
    }

    fn signature(&self, old: &Signature, new: &Signature) -> Vec<Finding> {
        let mut findings = match (old.params.len(), new.params.len()) {
            (before, after) if before != after => {
                vec![Break(format!("the signature went from {before} to {after} parameters"))]
            }
            _ => self.fields("parameter", &old.params, &new.params),
        };
        findings.extend(self.retyped(format_args!("the return type"), &old.returns, &new.returns));
        findings
    }

    fn definition(&self, old: &Type, new: &Type) -> Vec<Finding> {
        match (old, new) {
            (Type::Struct(before), Type::Struct(after)) | (Type::Union(before), Type::Union(after)) => {
                let mut findings = self.fields("member", &before.members, &after.members);
                if (before.size, before.align) != (after.size, after.align) {
                    findings.push(Break(format!(
                        "the layout went from size {}, alignment {} to size {}, alignment {}",
                        before.size, before.align, after.size, after.align
                    )));
                }
                // In a struct, a member that fits into the padding is still one that built programs leave unset.
                let verdict = if matches!(new, Type::Union(_)) { Safe } else { Break };
                findings.extend(
                    after
                        .members
                        .iter()
                        .skip(before.members.len())
                        .map(|member| verdict(format!("member {} was added", member.name))),
                );
                findings.extend(
                    before
                        .members
                        .iter()
                        .skip(after.members.len())
                        .map(|member| Break(format!("member {} was removed", member.name))),
                );
                findings
            }
            (Type::Callback(old), Type::Callback(new)) => self.signature(old, new),
            (Type::Alias(old), Type::Alias(new))
            | (Type::Enum(Enum { integer: old, .. }), Type::Enum(Enum { integer: new, .. })) => {
                self.retyped(format_args!("the underlying type"), old, new).into_iter().collect()
            }
            (Type::Handle, Type::Handle) | (Type::Opaque, Type::Opaque) => Vec::new(),
            (_, Type::Alias(target))
                if self
                    .new
                    .definition(&self.new.resolve(target))
                    .is_some_and(|now| target.pointers == 0 && now.kind() == old.kind()) =>
            {
                let now = self.new.definition(&self.new.resolve(target));
                [Safe(format!("it became another name for {target}"))]
                    .into_iter()
                    .chain(now.into_iter().flat_map(|now| self.definition(old, now)))
                    .collect()
            }
            _ => vec![Break(format!("the {} became a {}", old.kind(), new.kind()))],
        }
    }

    fn slots(&self, old: &[Slot], new: &[Slot]) -> Vec<Finding> {
        let places = |slots: &[Slot]| {
            slots.iter().enumerate().map(|(at, slot)| (slot.name.clone(), at)).collect::<HashMap<_, _>>()
        };
        let (before, after) = (places(old), places(new));
        let disturbed =
            old.iter().enumerate().filter(|(_, slot)| slot.function.is_some()).filter_map(|(at, slot)| {
                match after.get(&slot.name) {
                    None => Some(Break(format!("slot {} was removed from position {at}", slot.name))),
                    Some(&now) if now != at => {
                        Some(Break(format!("slot {} moved from position {at} to {now}", slot.name)))
                    }
                    Some(_) if new[at].function != slot.function => {
                        Some(Break(format!("slot {} holds another function", slot.name)))
                    }
                    Some(_) => None,
                }
            });
        let added = new.iter().enumerate().filter(|(_, slot)| !before.contains_key(&slot.name)).filter_map(
            |(at, slot)| {
                let since = self.new.functions.get(&**slot.function.as_ref()?)?.since;
                let caution = if since <= self.old_version {
                    format!(", but claims version {since}, whose callers may lack it")
                } else {
                    String::new()
                };
                Some(Safe(format!("slot {} was added at position {at}{caution}", slot.name)))
            },
        );
        disturbed.chain(added).collect()
    }
}
