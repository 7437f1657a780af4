//! Counts and times for each function, and what failed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use zetrace_format::{Call, Outcome, Process};

use super::rows::{Grouping, Layout, Rows};
use crate::model::Effect;
use crate::show::table::{Cell, Table};
use crate::show::values::Shown;

const COLUMNS: &[&str] =
    &["function", "calls", "errors", "unfinished", "total_ns", "mean_ns", "min_ns", "max_ns", "own_ns"];

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    errors: u64,
    unfinished: u64,
    /// The time of the calls that were made directly inside these.
    inner: u64,
}

/// A call that later ones may lie inside.
#[derive(Clone, Copy)]
struct Enclosing {
    /// `None` if the call is not counted.
    row: Option<usize>,
    end: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Failure {
    /// Whether it is the answer to a question, such as whether a device has a feature.
    is_probe: bool,
    function: String,
    result: String,
    /// Whether only `import` has taken this result for a failure.
    is_guess: bool,
    is_injected: bool,
}

#[derive(Default)]
pub(crate) struct Calls {
    pub rows: Rows<Tally>,
    /// For each file of the current process, the row of each function.
    known: Vec<(usize, Vec<Option<usize>>)>,
    /// The thread of the latest call, and the finished calls that this one lies in.
    thread: u32,
    stack: Vec<Enclosing>,
    /// The same for the process's other threads.
    stacks: HashMap<u32, Vec<Enclosing>>,
    pub(super) has_nesting: bool,
    failures: BTreeMap<Failure, u64>,
    /// Those of the current process, by row, code and whether they were injected.
    new_failures: HashMap<(usize, Option<u64>, bool), (Failure, u64)>,
}

impl Calls {
    /// A call that has no row is not counted, but still takes its time from the one that it lies in.
    #[inline(always)]
    pub(super) fn add(&mut self, process: &Process, call: &Call<'_>, row: Option<usize>) {
        if let Some(place) = row {
            self.count(process, call, place);
        }
        let (Some(end), Some(duration)) = (call.end, call.duration()) else { return };
        if self.thread != call.thread {
            self.change_thread(call.thread);
        }
        let stack = &mut self.stack;
        while stack.pop_if(|outer| outer.end < end).is_some() {}
        if let Some(outer) = stack.last() {
            self.has_nesting = true;
            if let Some(place) = outer.row {
                let tally = &mut self.rows.all[place].extra;
                tally.inner = tally.inner.saturating_add(duration);
            }
        }
        stack.push(Enclosing { row, end });
    }

    /// A quicker [`Self::add`], for as many of the first calls as are usual: each has not failed, has a known row, and follows the
    /// latest call on its thread, outside any other. Gives their first start and their last end, since the trace began.
    #[inline(never)]
    pub(super) fn add_usual(
        &mut self,
        process: &Process,
        window: &RangeInclusive<u64>,
        calls: &mut zetrace_format::Calls<'_>,
    ) -> Option<(u64, u64)> {
        let known = &self.known.iter().find(|(index, _)| *index == process.index)?.1[..];
        let [latest] = &mut self.stack[..] else { return None };
        let (rows, thread, rank) = (&mut self.rows.all[..], self.thread, process.rank);
        let (mut previous, mut first_start) = (*latest, u64::MAX);
        let added = calls.split_off_while(
            #[inline(always)]
            |call| {
                let (Some(place), Some(end)) = (known[call.function_index], call.end) else { return false };
                let is_usual = call.outcome() != Outcome::Error
                    && call.thread == thread
                    && previous.end < end
                    && window.contains(&process.elapsed(call.start));
                if is_usual {
                    rows[place].add(rank, end - call.start);
                    (previous, first_start) =
                        (Enclosing { row: Some(place), end }, first_start.min(call.start));
                }
                is_usual
            },
        );
        *latest = previous;
        if added.len() > 0 {
            Some((process.elapsed(first_start), process.elapsed(previous.end)))
        } else {
            None
        }
    }

    #[inline(never)]
    fn change_thread(&mut self, thread: u32) {
        let stack = mem::replace(&mut self.stack, self.stacks.remove(&thread).unwrap_or_default());
        self.stacks.insert(mem::replace(&mut self.thread, thread), stack);
    }

    pub(super) fn absorb(&mut self, later: Self) {
        self.rows.absorb(later.rows, |tally, more| {
            tally.errors += more.errors;
            tally.unfinished += more.unfinished;
            tally.inner = tally.inner.saturating_add(more.inner);
        });
        self.has_nesting |= later.has_nesting;
        for (failure, count) in later.failures {
            *self.failures.entry(failure).or_default() += count;
        }
    }

    pub(super) fn end_process(&mut self) {
        for (_, (failure, count)) in self.new_failures.drain() {
            *self.failures.entry(failure).or_default() += count;
        }
        self.known.clear();
        self.stack.clear();
        self.stacks.clear();
    }

    #[inline(always)]
    fn count(&mut self, process: &Process, call: &Call<'_>, place: usize) {
        let row = &mut self.rows.all[place];
        match call.duration() {
            Some(duration) => row.add(process.rank, duration),
            None => row.extra.unfinished += 1,
        }
        if call.outcome() == Outcome::Error {
            row.extra.errors += 1;
            self.count_failure(call, place);
        }
    }

    /// The row of the call's function, if an earlier call has found one that serves for all.
    #[inline(always)]
    pub(super) fn known_row(&self, process: &Process, call: &Call<'_>) -> Option<usize> {
        self.known.iter().find(|(index, _)| *index == process.index)?.1[call.function_index]
    }

    #[inline(never)]
    pub(super) fn find_row(
        &mut self,
        layout: Layout,
        process: &Process,
        call: &Call<'_>,
        effect: &Effect,
    ) -> usize {
        let queue =
            |by| effect.submitted.last().filter(|_| by == Grouping::Queue).map(|it| it.queue.to_string());
        let place = self.rows.place(call.name(), layout.group(process.rank, Some(call.thread), queue));
        if !call.function.traits.stands_in && layout.by.is_none_or(|by| by == Grouping::Rank) {
            let file =
                self.known.iter().position(|(index, _)| *index == process.index).unwrap_or_else(|| {
                    self.known.push((process.index, vec![None; process.schema.functions.len()]));
                    self.known.len() - 1
                });
            self.known[file].1[call.function_index] = Some(place);
        }
        place
    }

    #[inline(never)]
    fn count_failure(&mut self, call: &Call<'_>, row: usize) {
        let describe = || Failure {
            is_probe: call.is_probe(),
            function: call.name().into(),
            result: call.status().map(|status| Shown(&status).to_string()).unwrap_or_default(),
            is_injected: call.is_injected,
            is_guess: call.function.meaning.guesses_failure,
        };
        let key = (row, call.status_number(), call.is_injected);
        self.new_failures.entry(key).or_insert_with(|| (describe(), 0)).1 += 1;
    }

    pub fn has_guesses(&self) -> bool {
        self.failures.keys().any(|failure| failure.is_guess)
    }

    pub fn probes(&self) -> u64 {
        self.failures.iter().filter(|(failure, _)| failure.is_probe).map(|(_, count)| count).sum()
    }

    /// All calls, those that failed and are no probes, and those that never returned.
    pub fn counts(&self) -> [u64; 3] {
        let mut counts = [0; 3];
        for row in &self.rows.all {
            counts[0] += row.times.count + row.extra.unfinished;
            counts[1] += row.extra.errors;
            counts[2] += row.extra.unfinished;
        }
        counts[1] -= self.probes();
        counts
    }

    /// A share is of the own times, which add up.
    pub(super) fn table(&self, layout: Layout) -> Table {
        let mut rows = self.rows.longest_first();
        rows.sort_by_key(|row| row.extra.unfinished == 0);
        layout.table("calls", COLUMNS, &rows, |row| {
            let Tally { errors, unfinished, inner } = row.extra;
            let counts = [row.times.count + unfinished, errors, unfinished].map(Cell::Count);
            let own = row.times.total.saturating_sub(inner);
            let own_cell = if row.times.count == 0 { Cell::Missing } else { Cell::Time(own) };
            (
                [Cell::text(&row.name)]
                    .into_iter()
                    .chain(counts)
                    .chain(row.times.cells())
                    .chain([own_cell])
                    .collect(),
                own,
            )
        })
    }

    pub(super) fn failures(&self) -> Table {
        let mut failures = Vec::from_iter(&self.failures);
        failures.sort_by_key(|(failure, count)| (failure.is_probe, Reverse(**count)));
        let row =
            |(Failure { is_probe, function, result, is_guess, is_injected }, &count): (&Failure, &u64)| {
                vec![
                    Cell::text(result),
                    Cell::Count(count),
                    Cell::text(function),
                    Cell::text(if *is_injected {
                        "injected"
                    } else if *is_probe {
                        "probe"
                    } else if *is_guess {
                        "guess"
                    } else {
                        "failure"
                    }),
                ]
            };
        Table {
            name: "failures",
            columns: vec!["result", "failed", "function", "kind"],
            rows: failures.into_iter().map(row).collect(),
        }
    }

    pub(super) fn failures_without_probes(&self) -> Table {
        let mut table = self.failures();
        table.rows.truncate(self.failures.keys().filter(|failure| !failure.is_probe).count());
        if !self.failures.keys().any(|failure| failure.is_guess || failure.is_injected) {
            table.columns.pop();
            table.rows.iter_mut().for_each(|row| _ = row.pop());
        }
        table
    }
}
