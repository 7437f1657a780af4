//! The members of a struct or a union, with their places where C's usual rules would not give those.

use clang_sys::{CXCursor_UnionDecl, CXType_Record};

use super::clang::{Cursor, Ty};
use crate::diagnostic::Origin;
use crate::model::{Field, Layout, Record};
use crate::syntax::{Bits, CType, Ident, Placing};

/// A member that `describe` gives no type for is left out.
pub(super) fn describe<'a>(ty: Ty<'a>, mut describe: impl FnMut(&str, Ty<'a>) -> Option<CType>) -> Record {
    let mut members = Vec::new();
    for (name, member, bit) in named_members(ty, 0) {
        let (Some(ty), Ok(offset)) = (describe(&name, member.ty()), u32::try_from(bit / 8)) else { continue };
        let bits = member.width().map(|count| Bits { first: (bit % 8) as u8, count });
        members
            .push(Field { placing: Some(Placing { offset, bits }), ..Field::new(name, ty, Origin::Unknown) });
    }
    let layout = Layout { size: ty.size().unwrap_or(0), align: ty.canonical().align().unwrap_or(1) };
    if members.len() == ty.members().len() && natural_layout(ty) == Some(layout) {
        return Record::of(members.into_iter().map(|member| Field { placing: None, ..member }).collect());
    }
    Record { stated: Some(layout), ..Record::of(members) }
}

/// Each with its offset in bits. As in C, those of an unnamed member count as its holder's.
fn named_members(ty: Ty<'_>, start: u64) -> Vec<(Ident, Cursor<'_>, u64)> {
    let mut all = Vec::new();
    for member in ty.members() {
        let Some(offset) = member.offset() else { continue };
        match member.name().parse() {
            Ok(name) => all.push((name, member, start + offset)),
            Err(_) if member.ty().canonical().kind() == CXType_Record => {
                all.extend(named_members(member.ty(), start + offset))
            }
            Err(_) => {}
        }
    }
    all
}

/// `None` unless each member is a plain one, and lies where the usual rules put it.
fn natural_layout(ty: Ty<'_>) -> Option<Layout> {
    let (is_union, mut end, mut align) = (ty.declaration().kind() == CXCursor_UnionDecl, 0u64, 1);
    for member in ty.members() {
        let own = member.ty().canonical();
        let offset = if is_union { 0 } else { end.next_multiple_of(own.align()?) };
        if member.offset() != Some(8 * offset)
            || member.width().is_some()
            || member.name().parse::<Ident>().is_err()
        {
            return None;
        }
        (end, align) = (end.max(offset + own.size().unwrap_or(0)), align.max(own.align()?));
    }
    Some(Layout { size: end.next_multiple_of(align), align })
}
