//! What differs between two versions of one item.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::Finding::{self, Break, Safe};
use crate::check::Checked;
use crate::index::Index;
use crate::model::{Constant, Enum, Field, Function, Item, Signature, Slot, Type};
use crate::syntax::{CType, Ident};

/// The old model or the new one.
struct Side<'a> {
    checked: &'a Checked,
    index: Index<'a>,
}

impl<'a> Side<'a> {
    /// The type as built code has it: without typedefs or `const`, and an enum as its integer.
    fn built(&self, ty: &CType) -> CType {
        let mut ty = CType { is_const: false, ..self.index.resolve(ty) };
        if let Some(Type::Enum(enumeration)) = self.index.definition(&ty) {
            ty.base = enumeration.integer.base.clone();
        }
        ty
    }

    /// The type and offset of each member, if `ty` is a struct or union.
    fn members(&self, ty: &CType) -> Option<Vec<(&'a CType, &'a u64)>> {
        let item = self.index.item(ty)?;
        let types = item.def.record()?.members.iter().map(|member| &member.ty);
        Some(types.zip(&self.checked.layouts.record(&item.name).offsets).collect())
    }
}

pub(super) struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Checked, new: &'a Checked) -> Self {
        let side = |checked: &'a Checked| Side { checked, index: Index::new(&checked.api) };
        Self { old: side(old), new: side(new) }
    }

    /// Whether built code could not tell the types apart, as with a new name for the same thing.
    fn same_abi(&self, old: &CType, new: &CType) -> bool {
        let (old, new) = (self.old.built(old), self.new.built(new));
        if (old.pointers, &old.array) != (new.pointers, &new.array) {
            return false;
        }
        let is_renamed_record = self.old.members(&old).is_some_and(|old| Some(old) == self.new.members(&new));
        old.base == new.base || self.new.built(&old).base == new.base || is_renamed_record
    }

    fn retyped(&self, what: impl Display, old: &CType, new: &CType) -> Option<Finding> {
        if old == new {
            return None;
        }
        let detail = format!("{what} changed from {old} to {new}");
        Some(if self.same_abi(old, new) { Safe(detail) } else { Break(detail) })
    }

    /// `offsets` are the old and the new ones, and are empty for parameters.
    fn fields(&self, noun: &str, old: &[Field], new: &[Field], offsets: [&[u64]; 2]) -> Vec<Finding> {
        let new_names: HashSet<_> = new.iter().map(|field| &field.name).collect();
        let mut findings = Vec::new();
        for (at, (old, new)) in old.iter().zip(new).enumerate() {
            let name = &old.name;
            findings.extend(self.retyped(format_args!("{noun} {name}"), &old.ty, &new.ty));
            if *name != new.name && new_names.contains(name) {
                findings.push(Break(format!("{noun} {name} moved, and {} is in its place", new.name)));
            } else if *name != new.name {
                findings.push(Safe(format!("{noun} {name} was renamed {}", new.name)));
            } else if let [Some(before), Some(after)] = offsets.map(|offsets| offsets.get(at))
                && before != after
            {
                findings.push(Break(format!("{noun} {name} moved from offset {before} to {after}")));
            } else if old.bits() != new.bits() {
                findings.push(Break(format!("{noun} {name} has other bits")));
            } else if old.notes != new.notes {
                findings.push(Safe(format!("{noun} {name} went from {} to {}", old.notes, new.notes)));
            }
        }
        findings
    }

    /// As C declares a function of the new model.
    pub fn new_prototype(&self, name: &Ident) -> String {
        let signature = &self.new.index.functions[&**name].def;
        format!("{} {name}({})", signature.returns, signature.c_parameters())
    }

    pub fn function(&self, old: &Function, new: &Function) -> Vec<Finding> {
        let mut findings = self.signature(&old.def, &new.def);
        if old.symbol() != new.symbol() {
            findings.push(Break(format!("its symbol went from {} to {}", old.symbol(), new.symbol())));
        }
        if old.since != new.since {
            findings.push(Safe(format!("since {} became {}", old.since, new.since)));
        }
        findings
    }

    fn signature(&self, old: &Signature, new: &Signature) -> Vec<Finding> {
        let (before, after) = (old.params.len(), new.params.len());
        let mut findings = if before == after {
            self.fields("parameter", &old.params, &new.params, [&[], &[]])
        } else {
            vec![Break(format!("the signature went from {before} to {after} parameters"))]
        };
        if old.is_variadic != new.is_variadic {
            findings
                .push(Break(format!("it is {} variadic", if new.is_variadic { "now" } else { "no longer" })));
        }
        findings.extend(self.retyped("the return type", &old.returns, &new.returns));
        findings
    }

    pub fn definition(&self, old: &Item<Type>, new: &Item<Type>) -> Vec<Finding> {
        match (&old.def, &new.def) {
            (Type::Struct(_), Type::Struct(_)) | (Type::Union(_), Type::Union(_)) => {
                return self.record(old, new);
            }
            (Type::Callback(old), Type::Callback(new)) => return self.signature(old, new),
            (Type::Alias(old), Type::Alias(new))
            | (Type::Enum(Enum { integer: old, .. }), Type::Enum(Enum { integer: new, .. })) => {
                return Vec::from_iter(self.retyped("the underlying type", old, new));
            }
            (Type::Handle, Type::Handle) | (Type::Opaque, Type::Opaque) => return Vec::new(),
            _ => {}
        }
        if let Type::Alias(target @ CType { pointers: 0, .. }) = &new.def
            && let Some(now) = self.new.index.item(&self.new.index.resolve(target))
            && now.def.kind() == old.def.kind()
        {
            let mut findings = vec![Safe(format!("it became another name for {target}"))];
            findings.extend(self.definition(old, now));
            return findings;
        }
        vec![Break(format!("the {} became a {}", old.def.kind(), new.def.kind()))]
    }

    fn record(&self, old: &Item<Type>, new: &Item<Type>) -> Vec<Finding> {
        let (before, after) =
            (self.old.checked.layouts.record(&old.name), self.new.checked.layouts.record(&new.name));
        let (old_members, new_members) = (old.def.fields(), new.def.fields());
        let mut findings = self.fields("member", old_members, new_members, [&before.offsets, &after.offsets]);
        if before.whole != after.whole {
            findings.push(Break(format!(
                "the layout went from size {}, alignment {} to size {}, alignment {}",
                before.whole.size, before.whole.align, after.whole.size, after.whole.align
            )));
        }
        // In a struct, a member that fits into the padding is still one that built programs leave unset.
        let verdict = if matches!(new.def, Type::Union(_)) { Safe } else { Break };
        for member in new_members.iter().skip(old_members.len()) {
            findings.push(verdict(format!("member {} was added", member.name)));
        }
        for member in old_members.iter().skip(new_members.len()) {
            findings.push(Break(format!("member {} was removed", member.name)));
        }
        findings
    }

    pub fn callback_table(&self, old: &[Slot], new: &[Slot]) -> Vec<Finding> {
        let mut findings = Vec::new();
        if new.len() > old.len() {
            findings.push(Break(format!(
                "the frozen table grew from {} to {} callbacks",
                old.len(),
                new.len()
            )));
        }
        findings.extend(self.slots(old, new));
        findings
    }

    pub fn slots(&self, old: &[Slot], new: &[Slot]) -> Vec<Finding> {
        let (before, after) = (positions(old), positions(new));
        let mut findings = Vec::new();
        for (at, Slot { name, function, .. }) in old.iter().enumerate() {
            findings.push(Break(match after.get(name) {
                _ if function.is_none() => continue,
                None => format!("slot {name} was removed from position {at}"),
                Some(&now) if now != at => format!("slot {name} moved from position {at} to {now}"),
                Some(_) if new[at].function != *function => format!("slot {name} holds another function"),
                Some(_) => continue,
            }));
        }
        for (at, Slot { name, function, .. }) in new.iter().enumerate() {
            if let Some(function) = function
                && !before.contains_key(name)
            {
                let mut detail = format!("slot {name} was added at position {at}");
                let since = self.new.index.functions[&**function].since;
                if since <= self.old.checked.api.version {
                    detail += &format!(", but claims version {since}, whose callers may lack it");
                }
                findings.push(Safe(detail));
            }
        }
        findings
    }
}

fn positions(slots: &[Slot]) -> HashMap<&Ident, usize> {
    slots.iter().enumerate().map(|(at, slot)| (&slot.name, at)).collect()
}

/// No table is passed to a layer inside its container, so a shift is no break.
pub(super) fn container(old: &[&Ident], new: &[&Ident]) -> Option<Finding> {
    let at = old.iter().zip(new).position(|(old, new)| old != new)?;
    Some(Safe(format!("its tables shifted from position {at} on, where {} replaces {}", new[at], old[at])))
}

pub(super) fn enumerator(old: &i128, new: &i128) -> Vec<Finding> {
    if old == new { Vec::new() } else { vec![Break(format!("value {old} became {new}"))] }
}

/// A constant that sizes an array also shows up as that struct's layout.
pub(super) fn constant(old: &Constant, new: &Constant) -> Vec<Finding> {
    let spelled = |constant: &Constant| match constant {
        Constant::Integer(value) => value.to_string(),
        Constant::Text(text) => format!("{text:?}"),
    };
    if old == new { Vec::new() } else { vec![Safe(format!("{} became {}", spelled(old), spelled(new)))] }
}
