//! Finds what was created and never released. An object whose release the trace might lack is left out.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::io;

use zetrace_format::schema::{Function, Life, Schema, Shape, TypeId};
use zetrace_format::{Event, Process, Warning};

use super::table::{Cell, Table};
use crate::filter::Filter;
use crate::read::Reader;
use crate::text::{Invocation, labels};

/// A handle's type, or the struct that is pointed to, or `None` for memory.
type Kind = Option<TypeId>;

fn kind_of(schema: &Schema, ty: TypeId) -> Kind {
    let is_object = |target: TypeId| {
        matches!(schema[target].is, Shape::Opaque | Shape::Struct(_)) && schema[target].name != "void"
    };
    match schema.pointee(ty) {
        Some(target) if is_object(target) => Some(target),
        Some(_) => None,
        None => Some(ty),
    }
}

fn name(schema: &Schema, kind: Kind) -> &str {
    kind.map_or("memory", |ty| &schema[ty].name)
}

pub(super) struct Leaks {
    pub table: Table,
    pub damage: Vec<Warning>,
    /// Why the table may lack some.
    pub unchecked: BTreeSet<String>,
}

#[derive(PartialEq, Eq, Hash)]
struct LiveObject {
    process: usize,
    kind: Kind,
    address: u64,
}

struct Birth {
    elapsed: u64,
    thread: u32,
    call: String,
    /// How often it has been retained, and not yet released for that.
    retained: u64,
}

pub(super) fn find(reader: &Reader) -> io::Result<Leaks> {
    let (mut unchecked, mut unrecorded) = (BTreeSet::new(), Vec::new());
    for process in &reader.trace.processes {
        unrecorded.push(kinds_with_unrecorded_release(process, &mut unchecked));
    }
    // A queue, since the call that reuses an address may begin before the one that frees it.
    let mut alive = HashMap::<LiveObject, VecDeque<Birth>>::new();
    let damage = reader.each(|process, event| {
        let Event::Call(call) = event else { return Ok(()) };
        if call.function.traits.stands_in {
            for function in process.schema.functions.iter().filter(|function| function.name == call.name()) {
                unrecorded[process.index].extend(released_kinds(&process.schema, function));
            }
        }
        if let Some((ty, address)) = call.retained()
            && let Some(births) = alive.get_mut(&LiveObject {
                process: process.index,
                kind: kind_of(&process.schema, ty),
                address,
            })
            && let Some(birth) = births.front_mut()
        {
            birth.retained += 1;
        }
        call.lives(|life, ty, address| {
            let kind = kind_of(&process.schema, ty);
            match (life, alive.entry(LiveObject { process: process.index, kind, address })) {
                (Life::Creates, entry) => {
                    let (elapsed, thread) = (process.elapsed(call.start), call.thread);
                    entry.or_default().push_back(Birth {
                        elapsed,
                        thread,
                        call: Invocation(&call).to_string(),
                        retained: 0,
                    });
                }
                (Life::Releases, Entry::Occupied(births)) if births.get()[0].retained > 0 => {
                    births.into_mut()[0].retained -= 1
                }
                (Life::Releases, Entry::Occupied(births)) if births.get().len() == 1 => _ = births.remove(),
                (Life::Releases, Entry::Occupied(births)) => _ = births.into_mut().pop_front(),
                (Life::Releases, Entry::Vacant(_)) => {}
            }
        });
        Ok(())
    })?;

    let warnings = reader.trace.warnings.iter().chain(&damage);
    let lossy = warnings.filter(|warning| warning.loss().is_some_and(|loss| loss.may_be_calls()));
    let lossy: HashSet<_> = lossy.map(|warning| (warning.whose.host.as_deref(), warning.whose.pid)).collect();
    let releasable: Vec<HashSet<Kind>> = reader
        .trace
        .processes
        .iter()
        .map(|Process { schema, .. }| {
            schema.functions.iter().flat_map(|function| released_kinds(schema, function)).collect()
        })
        .collect();
    alive.retain(|object, _| {
        let process = &reader.trace.processes[object.process];
        let host = Some(&*process.host);
        if !releasable[object.process].contains(&object.kind) {
            return false;
        }
        if lossy.contains(&(host, Some(process.pid))) || lossy.contains(&(host, None)) {
            unchecked.insert(
                "a process that lost calls is left out, since those may have released its objects".into(),
            );
            return false;
        }
        if unrecorded[object.process].contains(&object.kind) {
            let name = name(&process.schema, object.kind);
            unchecked
                .insert(format!("{name} is left out, since a function that releases it was not recorded"));
            return false;
        }
        true
    });

    let mut leaks: Vec<_> =
        alive.iter().flat_map(|(object, births)| births.iter().map(move |birth| (object, birth))).collect();
    leaks.sort_by_key(|(object, birth)| (birth.elapsed, object.process, object.address));
    let labels = labels(&reader.trace);
    let row = |(object, birth): (&LiveObject, &Birth)| {
        let schema = &reader.trace.processes[object.process].schema;
        vec![
            Cell::text(&birth.call),
            Cell::text(name(schema, object.kind)),
            Cell::Text(format!("{:#x}", object.address)),
            Cell::text(&labels[object.process]),
            Cell::Count(birth.thread.into()),
            Cell::Time(birth.elapsed),
        ]
    };
    let columns = &["made_by", "type", "address", "process", "thread", "elapsed_ns"];
    let table = Table { name: "leaks", columns, rows: leaks.into_iter().map(row).collect() };
    Ok(Leaks { table, damage, unchecked })
}

fn released_kinds(schema: &Schema, function: &Function) -> impl Iterator<Item = Kind> {
    let released = function.params.iter().filter(|param| param.life == Some(Life::Releases));
    released.map(|param| kind_of(schema, param.ty))
}

/// The kinds of object that a function releases which the process's filter left out.
fn kinds_with_unrecorded_release(process: &Process, unchecked: &mut BTreeSet<String>) -> HashSet<Kind> {
    let mut kinds = HashSet::new();
    let Some(origin) = &process.origin else { return kinds };
    // Patterns that this release cannot read may have left out anything.
    let filter = Filter::of(&origin.options).ok();
    if filter.as_ref().is_some_and(Filter::is_empty) {
        return kinds;
    }
    unchecked.insert(
        "the trace was recorded with a filter, so objects that other functions made are not seen".into(),
    );
    for function in &process.schema.functions {
        if filter.as_ref().is_none_or(|filter| !filter.admits(&function.name)) {
            kinds.extend(released_kinds(&process.schema, function));
        }
    }
    kinds
}
