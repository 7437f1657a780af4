//! The table of what was never released.

use std::collections::{BTreeSet, HashMap};
use std::io;

use zetrace_format::{Process, Warning};

use crate::model::leaks::{self, LOST_CALLS, is_damaged, type_name};
use crate::model::names::ObjectNames;
use crate::model::walk::Seen;
use crate::model::{Depth, Model, parts};
use crate::read::Reader;
use crate::show::table::{Cell, Table};
use crate::show::text::labels;
use crate::show::values::Style;

pub(super) struct Leaks {
    pub table: Table,
    pub damage: Vec<Warning>,
    pub unchecked: BTreeSet<String>,
}

pub(super) fn find(reader: &Reader) -> io::Result<Leaks> {
    let labels = labels(&reader.trace);
    let (parts, damage) = parts::read(reader, Depth::Names, |part| {
        let (mut unchecked, mut births, mut rows) = (BTreeSet::new(), HashMap::new(), Vec::new());
        part.walk(|process: &Process, model: &Model, seen: Seen<'_>| {
            match seen {
                Seen::Call { call, effect, .. } => {
                    for object in &effect.released {
                        births.remove(&(process.index, object.id));
                    }
                    for object in effect.made.iter().filter(|object| object.birth.made_by.is_some()) {
                        let mut text = Vec::new();
                        Style::Brief(&ObjectNames(model, effect)).append_call(&mut text, call);
                        if call.function.meaning.guesses_life {
                            text.extend(b", by a guess");
                        }
                        births
                            .insert((process.index, object.id), String::from_utf8_lossy(&text).into_owned());
                    }
                }
                Seen::Done => {
                    for object in leaks::find(reader, process, model, &mut unchecked) {
                        let Some((call, text)) =
                            object.birth.made_by.as_ref().zip(births.remove(&(process.index, object.id)))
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
        Ok((rows, unchecked))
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
