//! Guesses which functions make objects, which release them, and which hand out other functions.

use std::collections::{BTreeMap, HashSet};

use super::words::{BEGINNINGS, ENDINGS, has_word, is_one_of, words};
use crate::index::Index;
use crate::model::{Api, Field, Function, Type};
use crate::plan::{Address, look_up_parts};
use crate::syntax::{CType, Direction, Ident};

/// Each has a parameter's name, or `return`.
pub(super) enum Life {
    Creates(String),
    Frees(String),
}

/// Only for the kinds of object that have both a maker and a releaser, and no count of references.
pub(super) fn guess(api: &Api) -> BTreeMap<Ident, Life> {
    let index = Index::new(api);
    let (mut found, mut made, mut released, mut counted) =
        (Vec::new(), HashSet::new(), HashSet::new(), HashSet::new());
    for function in &api.functions {
        if has_word(&function.name, &["ref", "retain", "unref", "reference"]) {
            counted.extend(function.def.params.first().and_then(|first| kind(&first.ty, &index)));
        } else if let Some((kind, place)) = release(function, &index) {
            released.insert(kind.clone());
            found.push((function, kind, Life::Frees(place)));
        } else if let Some((kind, place)) = creation(function, &index) {
            made.insert(kind.clone());
            found.push((function, kind, Life::Creates(place)));
        }
    }
    found.retain(|(_, kind, _)| made.contains(kind) && released.contains(kind) && !counted.contains(kind));
    found.into_iter().map(|(function, _, life)| (function.name.clone(), life)).collect()
}

/// The type that a value of this type is the address of.
fn kind(ty: &CType, index: &Index) -> Option<Ident> {
    let ty = index.resolve(ty);
    match (index.definition(&ty)?, ty.pointers) {
        (Type::Handle, 0) | (Type::Opaque | Type::Struct(_), 1) if !ty.is_const => ty.name().cloned(),
        _ => None,
    }
}

/// The object's type follows the verb, as in `vkDestroyBuffer`, or the verb ends the name, as in `gzclose`.
fn release(function: &Function, index: &Index) -> Option<(Ident, String)> {
    let (all, params) = (words(&function.name), &function.def.params);
    let (before, [verb, after @ ..]) = all.split_at(all.iter().position(|word| is_one_of(word, ENDINGS))?)
    else {
        return None;
    };
    let is_object = |param: &&Field| {
        let ty = words(param.ty.name().map_or("", |name| name)).concat();
        match after {
            [] => {
                params.len() == 1 && verb != "release"
                    || before.len() > 1 && ty.contains(&before[before.len() - 1])
            }
            _ => ty.trim_end_matches('t').ends_with(after.concat().trim_end_matches('t')),
        }
    };
    let mut objects =
        params.iter().filter(is_object).filter_map(|it| Some((kind(&it.ty, index)?, it.name.to_string())));
    objects.next().filter(|_| objects.next().is_none())
}

fn creation(function: &Function, index: &Index) -> Option<(Ident, String)> {
    if !has_word(&function.name, BEGINNINGS) {
        return None;
    }
    let outputs = function.def.params.iter().filter(|param| param.notes.direction == Direction::Out);
    let written =
        outputs.filter_map(|it| Some((kind(&index.resolve(&it.ty).pointee()?, index)?, it.name.to_string())));
    let mut objects =
        kind(&function.def.returns, index).map(|kind| (kind, "return".into())).into_iter().chain(written);
    objects.next().filter(|_| objects.next().is_none())
}

/// Whether the function gives the address of another by its name.
pub(super) fn is_look_up(function: &Function, index: &Index) -> bool {
    let Some((_, address)) = look_up_parts(function, index) else { return false };
    let found = match address {
        Address::Returned => &function.def.returns,
        Address::Out(param) => &param.ty,
    };
    let is_any_function =
        matches!(index.definition(&index.resolve(found)), Some(Type::Callback(it)) if it.params.is_empty());
    let has = |wanted| has_word(&function.name, wanted);
    is_any_function
        || has(&["proc", "procaddr", "lookup"])
        || has(&["entry", "function", "symbol"]) && has(&["addr", "address", "find", "get", "pointer"])
}
