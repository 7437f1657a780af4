//! Finds what was created and never released. An object whose release the trace might lack is left out.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::rc::Rc;

use zetrace_format::{Call, Process, Warning};

use crate::filter::Filter;
use crate::model::roles::{Kind, released_kinds};
use crate::model::{Depth, Model, Object};
use crate::parts;
use crate::read::Reader;
use crate::table::{Cell, Table};
use crate::text::labels;
use crate::values::Invocation;
use crate::walk::Seen;

/// Tells which of the objects that are left are leaks.
#[derive(Default)]
pub(crate) struct Judge {
    /// By process, the kinds that a call without arguments may have released.
    undecoded: HashMap<usize, HashSet<Kind>>,
    /// Why some may be missing.
    pub unchecked: BTreeSet<String>,
}

pub(crate) fn type_name(process: &Process, kind: Kind) -> &str {
    kind.map_or("memory", |ty| &process.schema[ty].name)
}

impl Judge {
    pub fn note(&mut self, process: &Process, call: &Call<'_>) {
        if call.function.traits.stands_in {
            for function in process.schema.functions.iter().filter(|function| function.name == call.name()) {
                self.undecoded
                    .entry(process.index)
                    .or_default()
                    .extend(released_kinds(&process.schema, function));
            }
        }
    }

    /// In the order in which they were made.
    pub fn leaks<'a>(&mut self, reader: &Reader, process: &Process, model: &'a Model) -> Vec<&'a Rc<Object>> {
        let schema = &process.schema;
        let releasable: HashSet<_> =
            schema.functions.iter().flat_map(|function| released_kinds(schema, function)).collect();
        let mut unrecorded = self.undecoded.remove(&process.index).unwrap_or_default();
        unrecorded.extend(self.kinds_with_filtered_release(process));
        let made =
            |object: &Object| object.birth.made_by.as_ref().map_or(0, |call| process.elapsed(call.start));

        let mut leaks = Vec::new();
        for object in model
            .objects
            .alive()
            .filter(|it| releasable.contains(&it.kind) && reader.window.contains(&made(it)))
        {
            if reader.has_lost_calls(process) {
                self.unchecked.insert(LOST_CALLS.into());
            } else if process.origin.as_ref().is_some_and(|origin| origin.options.paused) {
                self.unchecked
                    .insert("the trace was recorded with --paused, so it may lack any release".into());
            } else if unrecorded.contains(&object.kind) {
                let name = type_name(process, object.kind);
                self.unchecked.insert(format!(
                    "{name} is left out, since a function that releases it was not recorded"
                ));
            } else {
                leaks.push(object);
            }
        }
        leaks.sort_by_key(|object| (made(object), object.address));
        leaks
    }

    /// The kinds of object that a function releases which the process's filter left out.
    fn kinds_with_filtered_release(&mut self, process: &Process) -> Vec<Kind> {
        let Some(origin) = &process.origin else { return Vec::new() };
        // Patterns that this release cannot read may have left out anything.
        let filter = Filter::of(&origin.options).ok();
        if filter.as_ref().is_some_and(Filter::is_empty) {
            return Vec::new();
        }
        self.unchecked.insert(
            "the trace was recorded with a filter, so objects that other functions made are not seen".into(),
        );
        let left_out = process
            .schema
            .functions
            .iter()
            .filter(|it| filter.as_ref().is_none_or(|filter| !filter.admits(&it.name)));
        left_out.flat_map(|function| released_kinds(&process.schema, function)).collect()
    }
}

const LOST_CALLS: &str = "a process that lost calls is left out, since those may have released its objects";

pub(super) struct Leaks {
    pub table: Table,
    pub damage: Vec<Warning>,
    pub unchecked: BTreeSet<String>,
}

pub(super) fn find(reader: &Reader) -> io::Result<Leaks> {
    let labels = labels(&reader.trace);
    let (parts, damage) = parts::read(reader, Depth::Work, |part| {
        let (mut judge, mut births, mut rows) = (Judge::default(), HashMap::new(), Vec::new());
        part.walk(|process: &Process, model: &Model, seen: Seen<'_>| {
            match seen {
                Seen::Call { call, effect, .. } => {
                    judge.note(process, call);
                    for object in &effect.released {
                        births.remove(&Rc::as_ptr(object));
                    }
                    for object in effect.made.iter().filter(|object| object.birth.made_by.is_some()) {
                        births.insert(Rc::as_ptr(object), Invocation(call).to_string());
                    }
                }
                Seen::Done => {
                    for object in judge.leaks(reader, process, model) {
                        let Some((call, text)) =
                            object.birth.made_by.as_ref().zip(births.remove(&Rc::as_ptr(object)))
                        else {
                            continue;
                        };
                        let elapsed = process.elapsed(call.start);
                        let cells = vec![
                            Cell::Text(text),
                            Cell::text(type_name(process, object.kind)),
                            Cell::Text(format!("{:#x}", object.address)),
                            Cell::text(&labels[process.index]),
                            Cell::Count(call.thread.into()),
                            Cell::Time(elapsed),
                            Cell::Text(object.to_string()),
                            object.birth.bytes.map_or(Cell::Missing, Cell::Bytes),
                        ];
                        rows.push((elapsed, process.index, cells));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok((rows, judge.unchecked))
    })?;
    let (mut rows, mut unchecked) = (Vec::new(), BTreeSet::new());
    for (more_rows, more_unchecked) in parts {
        rows.extend(more_rows);
        unchecked.extend(more_unchecked);
    }

    // Damage is known only now.
    let count = rows.len();
    rows.retain(|(_, process, _)| !is_damaged(&damage, &reader.trace.processes[*process]));
    if rows.len() < count {
        unchecked.insert(LOST_CALLS.into());
    }
    rows.sort_by_key(|&(elapsed, process, _)| (elapsed, process));
    let columns = vec!["made_by", "type", "address", "process", "thread", "elapsed_ns", "name", "bytes"];
    let table = Table { name: "leaks", columns, rows: rows.into_iter().map(|(.., cells)| cells).collect() };
    Ok(Leaks { table, damage, unchecked })
}

pub(crate) fn is_damaged(damage: &[Warning], process: &Process) -> bool {
    damage
        .iter()
        .any(|warning| warning.path == process.path && warning.loss().is_some_and(|loss| loss.may_be_calls()))
}
