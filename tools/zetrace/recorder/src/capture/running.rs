//! Holds a schema to the library that is running, whose values may have moved and whose structs may have changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::CString;
use std::ptr;

use ze_tracing::rt::recording::Ask;
use zetrace_format::schema::{Chain, Qualifier, Schema, Shape, Type};

/// An enumerator that has moved is looked for this far from its place.
const FARTHEST_MOVE: u64 = 16;
/// The library cannot be asked about a struct that is passed in registers, or one that is too large.
const ASKED_SIZES: std::ops::RangeInclusive<u32> = 17..=2048;

/// For each enum that differs: the running library's value for each of ours that it has.
type Moves = HashMap<String, BTreeMap<u64, u64>>;

/// What the library does not confirm is left without a name, or shown as bytes.
pub fn correct(schema: &mut Schema<String>, ask: Ask) {
    let (types, chains) = schema.parts_mut();
    let (mut moves, mut changed) = (Moves::new(), HashSet::new());
    for ty in types.iter_mut() {
        if let Some(moved) = correct_names(ty, ask) {
            ty.answers = follow(std::mem::take(&mut ty.answers), &moved);
            moves.insert(ty.name.clone(), moved);
        }
        if has_other_members(ty, ask) {
            changed.insert(ty.name.clone());
            ty.is = Shape::Opaque;
        }
    }
    for chain in chains {
        correct_chain(chain, types, &moves, &changed);
    }
    correct_tags(types, &moves);
}

/// The name of a value, or else the members of a struct.
fn answer(ask: Ask, ty: &str, value: Option<u64>) -> Option<String> {
    let (ty, mut text) = (CString::new(ty).ok()?, vec![0; 2048]);
    let value = value.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the name is a C string, the value is null or valid, and the text has this room.
    let length = unsafe { ask(ty.as_ptr(), value, text.as_mut_ptr(), text.len()) };
    text.truncate(length);
    String::from_utf8(text).ok().filter(|text| !text.is_empty())
}

/// `None` if the type is no enum, or is as the library has it.
fn correct_names(ty: &mut Type<String>, ask: Ask) -> Option<BTreeMap<u64, u64>> {
    let is_flags = matches!(ty.is, Shape::Flags(_));
    let (Shape::Enum(names) | Shape::Flags(names) | Shape::Status(names)) = &mut ty.is else { return None };
    if names.iter().all(|(&value, name)| answer(ask, &ty.name, Some(value)).as_ref() == Some(name)) {
        return None;
    }
    let values: BTreeSet<u64> = if is_flags {
        (0..32).map(|bit| 1 << bit).collect()
    } else {
        names
            .keys()
            .flat_map(|value| value.saturating_sub(FARTHEST_MOVE)..=value.saturating_add(FARTHEST_MOVE))
            .collect()
    };
    let theirs: BTreeMap<_, _> =
        values.into_iter().filter_map(|value| Some((value, answer(ask, &ty.name, Some(value))?))).collect();
    let places: HashMap<_, _> = theirs.iter().map(|(&value, name)| (name, value)).collect();
    let moved = names.iter().filter_map(|(&value, name)| Some((value, *places.get(name)?))).collect();
    *names = theirs;
    Some(moved)
}

fn has_other_members(ty: &Type<String>, ask: Ask) -> bool {
    let Shape::Struct(members) = &ty.is else { return false };
    ASKED_SIZES.contains(&ty.size)
        && answer(ask, &ty.name, None)
            .is_some_and(|theirs| theirs.split(',').ne(members.iter().map(|member| &*member.name)))
}

/// The entries that the library has, under its values.
fn follow<T>(entries: impl IntoIterator<Item = (u64, T)>, moved: &BTreeMap<u64, u64>) -> BTreeMap<u64, T> {
    entries.into_iter().filter_map(|(value, entry)| Some((*moved.get(&value)?, entry))).collect()
}

fn correct_chain(
    chain: &mut Chain<String>,
    types: &[Type<String>],
    moves: &Moves,
    changed: &HashSet<String>,
) {
    chain.links.retain(|_, link| !changed.contains(link));
    if let Some(Type { is: Shape::Struct(header), .. }) = types.iter().find(|ty| ty.name == chain.header)
        && let Some(moved) = header.first().and_then(|stype| moves.get(&stype.ty))
    {
        let links = std::mem::take(&mut chain.links).into_iter().map(|(stype, link)| (stype.into(), link));
        chain.links = follow(links, moved).into_iter().map(|(stype, link)| (stype as u32, link)).collect();
    }
}

fn correct_tags(types: &mut [Type<String>], moves: &Moves) {
    let mut moves_of_unions = HashMap::new();
    for ty in types.iter() {
        let Shape::Struct(members) = &ty.is else { continue };
        for member in members {
            for qualifier in &member.qualifiers {
                if let Qualifier::Selector(place) = *qualifier
                    && let Some(moved) = members.get(place).and_then(|selector| moves.get(&selector.ty))
                {
                    moves_of_unions.insert(member.ty.clone(), moved);
                }
            }
        }
    }
    for ty in types {
        let (Shape::Union(members), Some(moved)) = (&mut ty.is, moves_of_unions.get(&ty.name)) else {
            continue;
        };
        for member in members {
            member.qualifiers.retain_mut(|qualifier| match qualifier {
                Qualifier::Tag(tag) => moved.get(tag).map(|theirs| *tag = *theirs).is_some(),
                _ => true,
            });
        }
    }
}
