//! Counts and times for each function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use zetrace_format::{Call, Outcome, Process, Trace};

use super::table::{Cell, Table};
use super::times::Times;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub errors: u64,
    pub unfinished: u64,
    times: Times,
}

impl Tally {
    pub fn count(&self) -> u64 {
        self.times.count + self.unfinished
    }

    fn merge(&mut self, other: &Self) {
        self.errors += other.errors;
        self.unfinished += other.unfinished;
        self.times.merge(other.times);
    }
}

pub(super) struct Calls<'trace> {
    trace: &'trace Trace,
    /// By process and function, since processes may have different schemas.
    tallies: Vec<Vec<Tally>>,
}

impl<'trace> Calls<'trace> {
    pub fn new(trace: &'trace Trace) -> Self {
        let tallies = |process: &Process| vec![Tally::default(); process.schema.functions.len()];
        Self { trace, tallies: trace.processes.iter().map(tallies).collect() }
    }

    pub fn add(&mut self, process: &Process, call: &Call<'_>) {
        let tally = &mut self.tallies[process.index][call.function_index];
        tally.errors += u64::from(call.outcome() == Outcome::Error);
        match call.duration() {
            Some(duration) => tally.times.add(duration),
            None => tally.unfinished += 1,
        }
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for tally in self.tallies.iter().flatten() {
            total.merge(tally);
        }
        total
    }

    pub fn table(&self) -> Table {
        let mut by_name = BTreeMap::<&str, Tally>::new();
        for (process, tallies) in self.trace.processes.iter().zip(&self.tallies) {
            for (function, tally) in
                process.schema.functions.iter().zip(tallies).filter(|(_, tally)| tally.count() > 0)
            {
                by_name.entry(&function.name).or_default().merge(tally);
            }
        }
        let mut functions = Vec::from_iter(by_name);
        functions.sort_by_key(|(_, tally)| Reverse((tally.unfinished > 0, tally.times.total)));
        let row = |(name, tally): (&str, Tally)| {
            let counts = [tally.count(), tally.errors, tally.unfinished].map(Cell::Count);
            [Cell::text(name)].into_iter().chain(counts).chain(tally.times.cells()).collect()
        };
        Table {
            name: "calls",
            columns: &[
                "function",
                "calls",
                "errors",
                "unfinished",
                "total_ns",
                "mean_ns",
                "min_ns",
                "max_ns",
            ],
            rows: functions.into_iter().map(row).collect(),
        }
    }
}
