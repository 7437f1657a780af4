//! Finds what was created and never released.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::io;

use zetrace_format::Event;
use zetrace_format::schema::{Life, TypeId};

use super::table::{Cell, Table};
use crate::read::Reader;
use crate::text::{Invocation, labels};

#[derive(PartialEq, Eq, Hash)]
struct Object {
    process: usize,
    /// `None` for memory, whatever its pointer's type.
    handle: Option<TypeId>,
    address: u64,
}

struct Birth {
    elapsed: u64,
    thread: u32,
    call: String,
}

pub(super) fn find(reader: &Reader) -> io::Result<Table> {
    // A queue, since the call that reuses an address may begin before the one that frees it.
    let mut alive = HashMap::<Object, VecDeque<Birth>>::new();
    reader.each(|process, event| {
        let Event::Call(call) = event else { return Ok(()) };
        call.lives(|life, ty, address| {
            let handle = process.schema.pointee(ty).is_none().then_some(ty);
            match (life, alive.entry(Object { process: process.index, handle, address })) {
                (Life::Creates, entry) => {
                    let (elapsed, thread) = (process.elapsed(call.start), call.thread);
                    entry.or_default().push_back(Birth {
                        elapsed,
                        thread,
                        call: Invocation(&call).to_string(),
                    });
                }
                (Life::Releases, Entry::Occupied(births)) if births.get().len() == 1 => _ = births.remove(),
                (Life::Releases, Entry::Occupied(births)) => _ = births.into_mut().pop_front(),
                (Life::Releases, Entry::Vacant(_)) => {}
            }
        });
        Ok(())
    })?;

    let mut leaks: Vec<_> =
        alive.iter().flat_map(|(object, births)| births.iter().map(move |birth| (object, birth))).collect();
    leaks.sort_by_key(|(object, birth)| (birth.elapsed, object.process, object.address));
    let labels = labels(&reader.trace);
    let row = |(object, birth): (&Object, &Birth)| {
        let schema = &reader.trace.processes[object.process].schema;
        vec![
            Cell::text(&birth.call),
            Cell::text(object.handle.map_or("memory", |ty| &schema[ty].name)),
            Cell::Text(format!("{:#x}", object.address)),
            Cell::text(&labels[object.process]),
            Cell::Count(birth.thread.into()),
            Cell::Time(birth.elapsed),
        ]
    };
    let columns = &["made_by", "type", "address", "process", "thread", "elapsed_ns"];
    Ok(Table { name: "leaks", columns, rows: leaks.into_iter().map(row).collect() })
}
