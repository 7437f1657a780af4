//! Guesses each pointer's notes from its type and its neighbours. What is in doubt stays an address.

use super::describe::UNNAMED;
use super::words::{BEGINNINGS, ENDINGS, has_word, words};
use crate::index::Index;
use crate::model::{Api, Field, Function, Type};
use crate::syntax::{Base, CType, Contents, Direction, Notes, Primitive};

/// A function with such a word in its name returns text, even as `unsigned char*`.
const TEXTS: &[&str] = &["name", "str", "string", "text"];
/// A string of such a name is whole, whatever size follows it.
const LABELS: &[&str] = &["file", "filename", "label", "name", "path", "pathname", "title", "url", "version"];
/// Such a function hands an address out.
const QUERIES: &[&str] = &["address", "get", "lookup", "map"];

pub(super) fn guess(api: &mut Api) {
    let described = api.clone();
    let index = Index::new(&described);
    for (function, guessed) in described.functions.iter().zip(&mut api.functions) {
        // The header itself has said what an array is.
        for (place, param) in
            guessed.def.params.iter_mut().enumerate().filter(|(_, it)| it.notes == Notes::default())
        {
            param.notes = parameter(&index, function, place);
        }
        let returns = index.resolve(&function.def.returns);
        let is_named_text =
            returns.pointee().is_some_and(|it| is_byte(&it)) && has_word(&function.name, TEXTS);
        // `const char*` needs no note.
        let needs_note = if returns.is(Primitive::Char, 1) { !returns.is_const } else { is_named_text };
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
    let definition = index.definition(&pointee).filter(|_| pointee.pointers == 0);
    if matches!(definition, Some(Type::Opaque)) || pointee.is(Primitive::Void, 0) {
        return input(None);
    }
    let next = params.get(place + 1).filter(|next| index.resolve(&next.ty).range().is_some());
    if is_byte(&pointee) {
        return input(bytes(&params[place], &ty, next));
    }
    let is_record = definition.is_some_and(|it| it.record().is_some());
    let is_pointer = pointee.pointers > 0 || matches!(definition, Some(Type::Handle | Type::Callback(_)));
    let is_array = params.iter().enumerate().any(|(at, other)| {
        let (number, is_near) = (index.resolve(&other.ty), at.abs_diff(place) == 1);
        let is_plain = number.range().is_some();
        let is_count = is_count(other)
            && (is_plain || at < place && number.pointee().is_some_and(|it| it.range().is_some()));
        match (is_record, is_pointer) {
            (true, _) => is_count && is_near && (place > 0 || params.len() < 4),
            (_, true) => is_count && (is_near || !ty.is_const && at < place),
            _ => is_count || is_plain && is_near && (is_size(other) || is_unnamed(other)),
        }
    });
    // Nobody passes one number or one handle by a pointer to `const`.
    let is_list = ty.is_const && ty.pointers == 1 && !is_record || params[place].name.ends_with("argv");
    let is_untyped =
        pointee.is(Primitive::Void, 1) && !has_word(&function.name, &[BEGINNINGS, QUERIES].concat());
    if is_array || is_list || is_untyped || !is_record && is_plural(&params[place]) {
        return input(Some(Contents::Address));
    }
    if (ty.is_const && ty.pointers == 1) || has_word(&function.name, ENDINGS) {
        return input(None);
    }
    let contents = if pointee.is(Primitive::Char, 1) { Some(Contents::Text(None)) } else { None };
    Notes {
        direction: if is_pointer { Direction::Out } else { Direction::InOut },
        contents,
        ..Notes::default()
    }
}

/// `next` is the integer that follows.
fn bytes(param: &Field, ty: &CType, next: Option<&Field>) -> Option<Contents> {
    let size = next.filter(|next| {
        is_length(next) || is_size(next) && !is_unnamed(next) && !has_word(&param.name, LABELS)
    });
    let size = size.map(|size| size.name.clone());
    match (ty.is_const, ty.is(Primitive::Char, 1)) {
        (false, _) => Some(Contents::Address),
        // Text need not end in a zero if its length is passed too.
        (true, true) => size.map(|size| Contents::Text(Some(size))),
        (true, false) => Some(size.map_or(Contents::Address, Contents::Bytes)),
    }
}

fn is_byte(ty: &CType) -> bool {
    ty.pointers == 0
        && matches!(ty.base, Base::Primitive(Primitive::Char | Primitive::Integer { size: 1, .. }))
}

/// `nByte` and `buflen` are, and `nArg` and `max_len` are not.
fn is_length(field: &Field) -> bool {
    let last = words(&field.name).pop().unwrap_or_default();
    (["length", "byte", "bytes", "nbytes"].contains(&&*last) || last.ends_with("len"))
        && !field.name.starts_with("max")
}

fn is_size(field: &Field) -> bool {
    let last = words(&field.name).pop().unwrap_or_default();
    is_length(field)
        || ["n", "sz"].contains(&&*last)
        || last.ends_with("size")
        || field.ty.is(Primitive::SIZE, 0)
}

/// `n`, `nfds`, `numItems` and `submitCount` are.
fn is_count(field: &Field) -> bool {
    let all = words(&field.name);
    let is_n_things =
        all.first().is_some_and(|first| first == "n" || first.starts_with('n') && first.ends_with('s'));
    (is_n_things || has_word(&field.name, &["cnt", "count", "num", "argc"])) && !is_length(field)
}

/// `values` is, and `flags` and `status` are not.
fn is_plural(field: &Field) -> bool {
    let last = words(&field.name).pop().unwrap_or_default();
    let is_single =
        ["flags", "bytes", "res", "pos"].contains(&&*last) || last.ends_with("ss") || last.ends_with("us");
    (last.len() > 2 && last.ends_with('s') && !is_single && !is_count(field))
        || has_word(&field.name, &["array", "list"])
}

fn is_unnamed(field: &Field) -> bool {
    field.name.strip_prefix(UNNAMED).is_some_and(|place| place.parse::<u32>().is_ok())
}
