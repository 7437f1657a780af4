//! Which of a program's memory a recorder may read, and when.
//!
//! The spec's notes are loose, so a pointer is read only where they leave no doubt.

use std::collections::BTreeSet;

use super::{FunctionPlan, Plan};
use crate::model::{Field, Provenance, Record};
use crate::names;
use crate::schema::{ChainId, Extent, Qualifier, When};
use crate::syntax::{Base, Bits, CType, Contents, Count, Direction, Ident, Primitive};

/// `None` for memory that is never read.
pub(super) type Read = Option<(When, Extent)>;

pub(super) struct Reads<'a> {
    plan: &'a Plan<'a>,
    /// The types that tell the structs of a chain apart, in the order of their [`ChainId`].
    pub chains: Vec<Ident>,
}

impl<'a> Reads<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let mut reads = Self { plan, chains: Vec::new() };
        // The layer's own functions are not recorded.
        let types = plan.api.types.iter().filter(|item| item.provenance != Provenance::Provided);
        let records = types.filter_map(|item| item.def.record());
        reads.chains = Vec::from_iter(BTreeSet::from_iter(records.filter_map(|record| reads.stype(record))));
        reads
    }

    /// The type of a struct's `stype`, if the struct can stand in a chain.
    pub fn stype(&self, record: &Record) -> Option<Ident> {
        match &record.members[..] {
            [stype, next, ..] if &*stype.name == "stype" && next.ty.is(Primitive::Void, 1) => {
                self.plan.index.resolve(&stype.ty).name().cloned()
            }
            _ => None,
        }
    }

    pub fn chain(&self, stype: &Ident) -> Option<Extent> {
        let place = self.chains.binary_search(stype).ok()?;
        Some(Extent::Chain(ChainId(place as u32)))
    }

    /// One for each parameter.
    pub fn of_parameters(&self, planned: &FunctionPlan) -> Vec<Read> {
        let params = &planned.function.def.params;
        let extents: Vec<_> = (0..params.len()).map(|place| self.parameter_extent(planned, place)).collect();
        let mut reads = Vec::new();
        for (place, param) in params.iter().enumerate() {
            let when = match param.notes.direction {
                Direction::In => When::Before,
                Direction::InOut if self.plan.attachment.is_some() => When::Both,
                Direction::InOut if extents.contains(&Some(Extent::CountBehind(place))) => When::Both,
                // Any other `[in,out]` memory is often uninitialised, or names only a capacity.
                Direction::InOut | Direction::Out => When::After,
            };
            reads.push(match extents[place] {
                Some(extent) if planned.described.meaning.unread.iter().all(|name| **name != *param.name) => {
                    Some((when, extent))
                }
                _ => None,
            });
        }
        reads
    }

    fn parameter_extent(&self, planned: &FunctionPlan, place: usize) -> Option<Extent> {
        let params = &planned.function.def.params;
        let (param, ty) = (&params[place], self.plan.index.resolve(&params[place].ty));
        if &*param.name == "pNext" && param.ty.is(Primitive::Void, 1) {
            // The chain of the function's namespace, or else of the first namespace.
            let namespaces = [&planned.function.namespace, &self.plan.api.namespaces.first()?.name];
            return namespaces.iter().find_map(|namespace| self.chain(&names::structure_type(namespace)));
        }
        if param.notes.status {
            // The code is recorded with the result, even if the program does not ask for it.
            return None;
        }
        if let Some(extent) = self.stated(param, params) {
            return extent;
        }
        let size = self.pointee_size(&ty)?;
        if param.notes.range.is_some() {
            self.range(param, params)
        } else if ty.is(Primitive::Char, 1) && ty.is_const {
            Some(Extent::Text)
        } else if ty.is(Primitive::Char, 1) {
            // A buffer for text comes straight after the pointer to its size.
            let before = place.checked_sub(1)?;
            if self.is_integer(&params[before], 1) { Some(Extent::CountBehind(before)) } else { None }
        } else if size == 1 && param.ty.name().is_none() {
            // Bytes are a buffer of unknown length. Under a name of their own they are C's booleans.
            None
        } else {
            Some(Extent::One)
        }
    }

    /// `None` if no note says what lies behind the pointer.
    fn stated(&self, field: &Field, siblings: &[Field]) -> Option<Option<Extent>> {
        let ty = self.plan.index.resolve(&field.ty);
        let number = |name| self.integer_sibling(name, siblings, 0);
        Some(match field.notes.contents.as_ref()? {
            _ if ty.pointee().is_none() => None,
            Contents::Address => None,
            Contents::Bytes(size) | Contents::Typed { size, .. } => number(size).map(Extent::Count),
            // An array of texts has a range.
            Contents::Text(_) if ty.pointers > 1 => return None,
            Contents::Text(None) => Some(Extent::Text),
            Contents::Text(Some(length)) => number(length).map(|_| Extent::Text),
            Contents::Pairs(_) => {
                self.pointee_size(&ty).filter(|size| (1..=8).contains(size)).map(|_| Extent::One)
            }
        })
    }

    /// Of a parameter, or of a struct's member.
    pub fn qualifiers(&self, field: &Field, siblings: &[Field]) -> Vec<Qualifier> {
        let (notes, mut all) = (&field.notes, Vec::new());
        let integer = |name, pointers| self.integer_sibling(name, siblings, pointers);
        all.extend(notes.filled.as_ref().and_then(|count| integer(count, 1)).map(Qualifier::Filled));
        all.extend(notes.tagged_by.as_ref().and_then(|tag| place_of(tag, siblings)).map(Qualifier::Selector));
        all.extend(match &notes.contents {
            Some(Contents::Text(Some(length))) => {
                integer(length, 0).map(Qualifier::Length).or(integer(length, 1).map(Qualifier::Lengths))
            }
            Some(Contents::Typed { selector, .. }) => place_of(selector, siblings).map(Qualifier::Answers),
            Some(Contents::Pairs(_)) => Some(Qualifier::Pairs),
            _ => None,
        });
        all.extend(field.bits().map(|Bits { first, count }| Qualifier::Bits { first, count }));
        if notes.retain {
            all.push(Qualifier::Retains);
        }
        all
    }

    /// Of a union's member, only a stated number of bytes is read, and only while a tag selects that member.
    pub fn size_outside(&self, union: &Ident, member: &Field) -> Option<Qualifier> {
        let (Some(Contents::Bytes(size)), Some(_)) = (&member.notes.contents, &member.notes.tag) else {
            return None;
        };
        let holds_union = |record: &&Record| record.members.iter().any(|it| it.ty.name() == Some(union));
        let holders = self.plan.api.types.iter().filter_map(|item| item.def.record()).filter(holds_union);
        let places: BTreeSet<_> =
            holders.map(|holder| self.integer_sibling(size, &holder.members, 0)).collect();
        match Vec::from_iter(places)[..] {
            [Some(place)] => Some(Qualifier::SizeOutside(place)),
            _ => None,
        }
    }

    /// Of a struct's member.
    pub fn of_member(&self, record: &Record, place: usize) -> Read {
        if let (Some(stype), 1) = (self.stype(record), place) {
            return Some((When::Both, self.chain(&stype)?));
        }
        let member = &record.members[place];
        let when = if member.notes.direction == Direction::In { When::Before } else { When::After };
        let ty = self.plan.index.resolve(&member.ty);
        if let Some(extent) = self.stated(member, &record.members) {
            return Some((when, extent?));
        }
        self.pointee_size(&ty)?;
        if member.notes.range.is_some() {
            match self.range(member, &record.members)? {
                // Only an argument's count is seen before the driver changes it.
                Extent::CountBehind(_) => None,
                extent => Some((when, extent)),
            }
        } else if ty.is(Primitive::Char, 1) && ty.is_const {
            Some((when, Extent::Text))
        } else if ty.pointers == 1 && self.plan.index.definition(&ty)?.record().is_some() {
            Some((when, Extent::One))
        } else {
            // A pointer to a bare number is a buffer, or an address on the device.
            None
        }
    }

    fn range(&self, field: &Field, siblings: &[Field]) -> Option<Extent> {
        let range = field.notes.range.as_ref()?;
        let name = match &range.end {
            _ if range.start != 0 => return None,
            Count::Fixed(count) => return Some(Extent::Fixed(*count)),
            Count::Field(name) | Count::Pointee(name) => name,
        };
        let by_value = self.integer_sibling(name, siblings, 0).map(Extent::Count);
        by_value.or(self.integer_sibling(name, siblings, 1).map(Extent::CountBehind))
    }

    fn integer_sibling(&self, name: &Ident, siblings: &[Field], pointers: usize) -> Option<usize> {
        place_of(name, siblings).filter(|&place| self.is_integer(&siblings[place], pointers))
    }

    fn is_integer(&self, field: &Field, pointers: usize) -> bool {
        let ty = self.plan.index.resolve(&field.ty);
        matches!(ty.base, Base::Primitive(Primitive::Integer { .. }))
            && ty.pointers == pointers
            && !ty.is_array()
            && field.bits().is_none()
    }

    /// `None` unless `ty` points to something that has a size.
    fn pointee_size(&self, ty: &CType) -> Option<u64> {
        self.size(&ty.pointee()?)
    }

    /// `None` for what a recorder cannot look into: `void`, an opaque type, and a table of functions.
    pub fn size(&self, ty: &CType) -> Option<u64> {
        if ty.pointers == 0 && ty.name().is_some() {
            self.plan.index.item(ty)?;
        }
        Some(self.plan.layouts.of(ty)?.size)
    }
}

fn place_of(name: &Ident, siblings: &[Field]) -> Option<usize> {
    siblings.iter().position(|sibling| sibling.name == *name)
}
