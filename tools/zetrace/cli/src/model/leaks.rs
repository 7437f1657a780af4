//! Finds what was created and never released. An object whose release the trace might lack is left out.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use zetrace_format::{Process, Warning};

use super::state::{Doubt, Kind, Model, Object, Rule};
use crate::read::Reader;
use crate::read::filter::Filter;

pub(crate) const LOST_CALLS: &str =
    "a process that lost calls is left out, since those may have released its objects";

pub(crate) fn type_name(process: &Process, kind: Kind) -> &str {
    kind.map_or("memory", |ty| &process.schema[ty].name)
}

/// In the order in which they were made. `unchecked` gets why some may be missing.
pub(crate) fn find<'a>(
    reader: &Reader,
    process: &Process,
    model: &'a Model,
    unchecked: &mut BTreeSet<String>,
) -> Vec<&'a Rc<Object>> {
    let functions = &process.schema.functions;
    let mut unrecorded =
        Filter::left_out(process.origin.as_ref().map(|origin| &origin.options), &process.schema);
    for doubt in model.doubts.iter().filter(|doubt| doubt.hides(Rule::Leak)) {
        match doubt {
            Doubt::Undecoded(name) => {
                unrecorded.extend((0..functions.len()).filter(|&place| functions[place].name == *name))
            }
            Doubt::Filtered => {}
            Doubt::FilteredChanges => {
                unchecked.insert(
                    "the trace was recorded with a filter, so objects that other functions made are not seen"
                        .into(),
                );
            }
            Doubt::NoLifetimes(_) | Doubt::GuessedLifetimes(_) | Doubt::CutOutputs(_) => {
                _ = unchecked.insert(doubt.to_string())
            }
            _ => {
                unchecked.insert(match doubt {
                    Doubt::Paused => {
                        "the trace was recorded with --paused, so it may lack any release".into()
                    }
                    Doubt::LostCalls => LOST_CALLS.into(),
                    _ => doubt.to_string(),
                });
                return Vec::new();
            }
        }
    }
    let releases = unrecorded.into_iter().flat_map(|function| &model.api.roles[function].released);
    let unrecorded = HashSet::<Kind>::from_iter(releases.map(|&(_, kind)| kind));
    let made = |object: &Object| object.birth.made_by.as_ref().map_or(0, |call| process.elapsed(call.start));

    let mut leaks = Vec::new();
    for object in model
        .objects
        .alive()
        .filter(|it| model.api.releasable.contains(&it.kind) && reader.window.contains(&made(it)))
    {
        if unrecorded.contains(&object.kind) {
            let name = type_name(process, object.kind);
            unchecked
                .insert(format!("{name} is left out, since a function that releases it was not recorded"));
        } else {
            leaks.push(object);
        }
    }
    leaks.sort_by_key(|object| (made(object), object.address));
    leaks
}

pub(crate) fn is_damaged(damage: &[Warning], process: &Process) -> bool {
    damage
        .iter()
        .any(|warning| warning.path == process.path && warning.loss().is_some_and(|loss| loss.may_be_calls()))
}
