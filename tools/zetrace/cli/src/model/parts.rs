//! Reads a trace's processes on all cores, for a reader whose results for some processes add up to those for all.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use zetrace_format::{Events, Process, Warning};

use super::state::Depth;
use super::walk::{Visit, Walk};
use crate::read::{Reader, losses};
use crate::show::progress::Progress;
use crate::system::cores;

/// The division does not depend on the machine, so neither does the rounding of any sum.
const PARTS: u64 = 64;
/// What opening a file counts for, in bytes of records.
const WEIGHT_OF_A_FILE: u64 = 1 << 16;

/// The files of one process.
type Files<'trace> = Vec<&'trace Process>;

/// Some processes, with all others of the same ranks.
pub(crate) struct Part<'a, 'trace> {
    reader: &'trace Reader,
    processes: Vec<Files<'trace>>,
    walk: &'a mut Walk,
    threads_ahead: usize,
    /// Takes the fraction of the whole trace that has been read since it was last called.
    advance: &'a dyn Fn(f64),
    fraction_of_a_process: f64,
    damage: &'a mut Vec<Warning>,
}

impl<'trace> Part<'_, 'trace> {
    /// One process after another, which takes no more memory for ten thousand than for one.
    pub fn walk(self, mut visit: impl Visit<'trace>) -> io::Result<()> {
        for files in &self.processes {
            let events = Events::in_order(files.iter().copied(), None).reading_ahead(self.threads_ahead);
            let mut shown = 0.0;
            let show = |done: f64| {
                (self.advance)((done - std::mem::replace(&mut shown, done)) * self.fraction_of_a_process)
            };
            self.damage.extend(self.walk.read(self.reader, events, &mut visit, show)?);
            self.walk.finish(self.reader, files, &mut visit)?;
        }
        Ok(())
    }
}

/// Gives what `read_part` makes of each part, in the order of ranks. Tells of the damage that it met, and gives that too.
pub(crate) fn read<'trace, R: Send>(
    reader: &'trace Reader,
    depth: Depth,
    read_part: impl Fn(Part<'_, 'trace>) -> io::Result<R> + Sync,
) -> io::Result<(Vec<R>, Vec<Warning>)> {
    let parts = divide(reader);
    let fraction_of_a_process = 1.0 / parts.iter().map(Vec::len).sum::<usize>() as f64;
    let workers = cores::count().min(parts.len());
    let threads_ahead = cores::to_read_ahead(workers);
    let progress = Mutex::new((Progress::new(reader.shows_progress), 0.0));
    let advance = |fraction| {
        let (progress, done) = &mut *progress.lock().unwrap_or_else(PoisonError::into_inner);
        *done += fraction;
        progress.show(*done);
    };
    let work = |walk: &mut Walk, processes| {
        let (advance, mut damage) = (&advance, Vec::new());
        let part = Part {
            reader,
            processes,
            walk,
            threads_ahead,
            advance,
            fraction_of_a_process,
            damage: &mut damage,
        };
        Ok((read_part(part)?, damage))
    };
    let finished = cores::pool(workers)?.install(|| {
        parts.into_par_iter().map_init(|| Walk::new(depth), work).collect::<io::Result<Vec<_>>>()
    })?;
    drop(progress);
    let (results, damage): (Vec<_>, Vec<_>) = finished.into_iter().unzip();
    let all_damage = Vec::from_iter(damage.into_iter().flatten());
    losses::tell_all(&all_damage);
    Ok((results, all_damage))
}

fn divide(reader: &Reader) -> Vec<Vec<Files<'_>>> {
    let mut processes = BTreeMap::<_, Files<'_>>::new();
    for process in reader.processes() {
        processes.entry((process.rank, process.first)).or_default().push(process);
    }
    let weight = |file: &Process| WEIGHT_OF_A_FILE + file.size();
    let weight_of_a_part = reader.processes().map(weight).sum::<u64>() / PARTS;
    let (mut parts, mut filled, mut last_rank) = (Vec::<Vec<_>>::new(), 0, None);
    for ((rank, _), files) in processes {
        let added: u64 = files.iter().copied().map(weight).sum();
        match parts.last_mut() {
            Some(part) if filled < weight_of_a_part || rank.is_some() && rank == last_rank => {
                part.push(files)
            }
            _ => {
                parts.push(vec![files]);
                filled = 0;
            }
        }
        (filled, last_rank) = (filled + added, rank);
    }
    parts
}
