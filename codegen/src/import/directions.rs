//! Guesses each pointer's notes from its type and its neighbour. What is in doubt stays an address.

use super::describe::UNNAMED;
use super::has_word;
use crate::index::Index;
use crate::model::{Api, Field, Function, Type};
use crate::syntax::{Base, CType, Contents, Direction, Notes, Primitive};

/// After a function with such a word in its name, its arguments may be gone.
const ENDINGS: [&str; 9] =
    ["close", "delete", "destroy", "dispose", "finalize", "free", "release", "unref", "cleanup"];
const SIZES: [&str; 7] = ["n", "len", "length", "size", "sz", "byte", "bytes"];
/// A function with such a word in its name returns text, even as `unsigned char*`.
const TEXTS: [&str; 4] = ["name", "str", "string", "text"];
const COUNTS: [&str; 2] = ["count", "num"];

pub(super) fn guess(api: &mut Api) {
    let described = api.clone();
    let index = Index::new(&described);
    for (function, guessed) in described.functions.iter().zip(&mut api.functions) {
        for (place, param) in guessed.def.params.iter_mut().enumerate() {
            param.notes = parameter(&index, function, place);
        }
        let returns = index.resolve(&function.def.returns);
        let is_named_text =
            returns.pointee().is_some_and(|it| is_byte(&it)) && has_word(&function.name, &TEXTS);
        let is_plain_text = returns.is(Primitive::Char, 1);
        // `const char*` needs no note.
        let needs_note = if is_plain_text { !returns.is_const } else { is_named_text };
        if needs_note {
            guessed.def.result.contents = Some(Contents::Text(None));
        }
    }
    for item in &mut api.types {
        let (Type::Struct(record) | Type::Union(record)) = &mut item.def else { continue };
        // Many a struct is passed with pointers that were never set.
        for member in record.members.iter_mut().filter(|it| index.resolve(&it.ty).pointee().is_some()) {
            member.notes.contents = Some(Contents::Address);
        }
    }
}

fn parameter(index: &Index, function: &Function, place: usize) -> Notes {
    let params = &function.def.params;
    let ty = index.resolve(&params[place].ty);
    let input = |contents| Notes { contents, ..Notes::default() };
    let Some(pointee) = ty.pointee() else { return input(None) };
    let is_opaque = pointee.pointers == 0 && matches!(index.definition(&pointee), Some(Type::Opaque));
    if is_opaque || pointee.is(Primitive::Void, 0) {
        return input(None);
    }
    let next = params.get(place + 1).filter(|next| index.resolve(&next.ty).range().is_some());
    let size = next.filter(|next| is_size(next));
    let is_array = size.is_some() || next.is_some_and(|next| has_word(&next.name, &COUNTS));

    if ty.is(Primitive::Char, 1) && ty.is_const {
        // Text need not end in a zero if its length is passed too.
        let length = size.or(next.filter(|next| is_unnamed(next)));
        return input(length.map(|length| Contents::Text(Some(length.name.clone()))));
    }
    if is_byte(&pointee) && ty.is_const {
        return input(Some(size.map_or(Contents::Address, |size| Contents::Bytes(size.name.clone()))));
    }
    let is_record = index.definition(&pointee).is_some_and(|it| it.record().is_some());
    if is_byte(&pointee) || (is_array && !is_record && pointee.pointers == 0) {
        return input(Some(Contents::Address));
    }
    if (ty.is_const && ty.pointers == 1) || has_word(&function.name, &ENDINGS) {
        return input(None);
    }
    let is_pointer = pointee.pointers > 0 || matches!(index.definition(&pointee), Some(Type::Handle));
    let contents = if pointee.is(Primitive::Char, 1) { Some(Contents::Text(None)) } else { None };
    Notes {
        direction: if is_pointer { Direction::Out } else { Direction::InOut },
        contents,
        ..Notes::default()
    }
}

fn is_byte(ty: &CType) -> bool {
    ty.pointers == 0
        && matches!(ty.base, Base::Primitive(Primitive::Char | Primitive::Integer { size: 1, .. }))
}

/// `nByte` and `buflen` are, and `nArg` is not.
fn is_size(field: &Field) -> bool {
    let name = crate::names::snake(&field.name);
    let last = name.rsplit('_').next().unwrap_or_default();
    SIZES.contains(&last)
        || last.ends_with("len")
        || last.ends_with("size")
        || field.ty.is(Primitive::SIZE, 0)
}

fn is_unnamed(field: &Field) -> bool {
    field.name.strip_prefix(UNNAMED).is_some_and(|place| place.parse::<u32>().is_ok())
}
