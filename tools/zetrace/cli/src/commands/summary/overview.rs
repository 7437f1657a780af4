//! Where the time went, in a few lines. Processes are added one after another.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use bytesize::ByteSize;
use serde::Serialize;
use zetrace_format::Process;
use zetrace_format::note::{Command, Queue, Work};

use super::rows::Spread;
use super::times::Times;
use crate::model::{Doubt, Model, Submission};
use crate::show::table::{Cell, Table};
use crate::show::text::{Elapsed, Nanoseconds};

const GAPS: usize = 3;

/// A time in which none of a process's work ran.
struct Gap {
    length: u64,
    start: u64,
    process: usize,
    next: String,
}

/// Times are nanoseconds since the trace began.
#[derive(Default)]
struct Current {
    span: Option<(u64, u64)>,
    busy: u64,
    busy_until: Option<u64>,
    /// When each queue's latest work ended.
    queues: HashMap<Queue, u64>,
}

#[derive(Default)]
pub(super) struct Overview {
    current: Current,
    span: Option<(u64, u64)>,
    busy: u64,
    idle: u64,
    processes_with_work: u64,
    busy_by_rank: Spread,
    gaps: Vec<Gap>,
    latency: Times,
    peak_bytes: u64,
    peak_is: Certainty,
}

/// The worst that holds for any process.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    #[default]
    Exact,
    AtLeast,
    Unknown,
}

/// What is not known is `None`.
#[derive(Serialize)]
pub(crate) struct Figures {
    pub wall_ns: u64,
    pub device_busy_ns: Option<u64>,
    pub device_idle_ns: Option<u64>,
    pub launch_latency_median_ns: Option<u64>,
    launch_latency_p99_ns: Option<u64>,
    peak_memory_bytes: Option<u64>,
    /// Whether the true figure may be greater.
    peak_memory_is_lower_bound: bool,
}

impl Figures {
    pub fn peak_memory(&self) -> String {
        match self.peak_memory_bytes.map(ByteSize) {
            Some(size) if self.peak_memory_is_lower_bound => format!("at least {size}"),
            Some(size) => size.to_string(),
            None => "unknown".into(),
        }
    }
}

fn widen(span: &mut Option<(u64, u64)>, start: u64, end: u64) {
    *span = Some(span.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
}

fn keep_longest(gaps: &mut Vec<Gap>, more: impl IntoIterator<Item = Gap>) {
    gaps.extend(more);
    gaps.sort_by_key(|gap| Reverse(gap.length));
    gaps.truncate(GAPS);
}

impl Overview {
    #[inline]
    pub fn add_call(&mut self, start: u64, end: u64, live_bytes: u64) {
        widen(&mut self.current.span, start, end);
        self.peak_bytes = self.peak_bytes.max(live_bytes);
    }

    /// Work comes in the order in which it began.
    pub fn add_work(
        &mut self,
        process: &Process,
        name: &str,
        work: &Work<'_>,
        submission: Option<&Submission>,
    ) {
        let (start, current) = (process.elapsed(work.start), &mut self.current);
        let end = start.saturating_add(work.duration());
        widen(&mut current.span, start, end);
        let until = current.busy_until.unwrap_or(start);
        current.busy += end.saturating_sub(until.max(start));
        current.busy_until = Some(until.max(end));
        if start > until {
            keep_longest(
                &mut self.gaps,
                [Gap { length: start - until, start: until, process: process.index, next: name.into() }],
            );
        }
        // A kernel that stands behind other work says nothing about the latency.
        let earlier_end = current.queues.insert(work.queue, end).unwrap_or(0);
        if let (Command::Kernel { .. }, Some(submission)) = (work.command, submission) {
            let submitted = process.elapsed(submission.submitted_by.start);
            if submitted >= earlier_end {
                self.latency.add(start.saturating_sub(submitted));
            }
        }
    }

    pub fn judge_memory(&mut self, model: &Model) {
        let of_doubt = |doubt: &Doubt| match doubt {
            // Nothing is counted across a pause, but any other gap may hide a release.
            Doubt::Paused | Doubt::CutOutputs(_) => Certainty::AtLeast,
            Doubt::Undecoded(name) if model.api.changes_memory(name) => Certainty::Unknown,
            _ if doubt.is_gap() => Certainty::Unknown,
            _ => Certainty::Exact,
        };
        let of_sizes = if model.memory.lacks_sizes { Certainty::AtLeast } else { Certainty::Exact };
        self.peak_is = model.doubts.iter().map(of_doubt).fold(self.peak_is.max(of_sizes), Ord::max);
    }

    pub fn end_process(&mut self, rank: Option<u32>) {
        let Current { span: Some((first, last)), busy, busy_until, .. } = std::mem::take(&mut self.current)
        else {
            return;
        };
        widen(&mut self.span, first, last);
        if busy_until.is_some() {
            self.processes_with_work += 1;
            (self.busy, self.idle) = (
                self.busy.saturating_add(busy),
                self.idle.saturating_add((last - first).saturating_sub(busy)),
            );
            self.busy_by_rank.add(rank, busy);
        }
    }

    /// `later` has other ranks.
    pub fn absorb(&mut self, later: Self) {
        if let Some((first, last)) = later.span {
            widen(&mut self.span, first, last);
        }
        (self.busy, self.idle) = (self.busy.saturating_add(later.busy), self.idle.saturating_add(later.idle));
        self.processes_with_work += later.processes_with_work;
        self.busy_by_rank.absorb(&later.busy_by_rank);
        keep_longest(&mut self.gaps, later.gaps);
        self.latency.absorb(later.latency);
        (self.peak_bytes, self.peak_is) =
            (self.peak_bytes.max(later.peak_bytes), self.peak_is.max(later.peak_is));
    }

    pub fn has_work(&self) -> bool {
        self.processes_with_work > 0
    }

    pub fn figures(&self) -> Figures {
        Figures {
            wall_ns: self.span.map_or(0, |(first, last)| last - first),
            device_busy_ns: Some(self.busy).filter(|_| self.has_work()),
            device_idle_ns: Some(self.idle).filter(|_| self.has_work()),
            launch_latency_median_ns: self.latency.quantile(50),
            launch_latency_p99_ns: self.latency.quantile(99),
            peak_memory_bytes: Some(self.peak_bytes).filter(|&bytes| {
                self.peak_is == Certainty::Exact || self.peak_is == Certainty::AtLeast && bytes > 0
            }),
            peak_memory_is_lower_bound: self.peak_is == Certainty::AtLeast && self.peak_bytes > 0,
        }
    }

    pub fn gaps(&self, labels: &[String]) -> Table {
        let row = |gap: &Gap| {
            vec![
                Cell::text(&gap.next),
                Cell::Time(gap.length),
                Cell::Time(gap.start),
                Cell::text(&labels[gap.process]),
            ]
        };
        Table {
            name: "gaps",
            columns: vec!["ended_by", "idle_ns", "elapsed_ns", "process"],
            rows: self.gaps.iter().map(row).collect(),
        }
    }

    pub fn write(&self, has_ranks: bool, out: &mut impl Write) -> io::Result<()> {
        let figures = self.figures();
        writeln!(out, "wall time       {}", Nanoseconds(figures.wall_ns))?;
        let summed = if self.processes_with_work > 1 {
            format!(", over {} processes", self.processes_with_work)
        } else {
            String::new()
        };
        for (name, time) in [("busy", figures.device_busy_ns), ("idle", figures.device_idle_ns)] {
            let Some(time) = time else { continue };
            let share = Cell::share(time, self.busy.saturating_add(self.idle)).for_people();
            writeln!(out, "device {name}     {} ({share}){summed}", Nanoseconds(time))?;
        }
        if let Some(((least, first), (most, last))) = self.busy_by_rank.ends().filter(|_| has_ranks) {
            writeln!(
                out,
                "busy by rank    from {} (rank {first}) to {} (rank {last})",
                Nanoseconds(least),
                Nanoseconds(most)
            )?;
        }
        if !self.gaps.is_empty() {
            let gaps =
                self.gaps.iter().map(|gap| format!("{} @{}", Nanoseconds(gap.length), Elapsed(gap.start)));
            writeln!(out, "longest gaps    {}", Vec::from_iter(gaps).join(", "))?;
        }
        if let Some((median, slowest)) = figures.launch_latency_median_ns.zip(figures.launch_latency_p99_ns) {
            writeln!(out, "launch latency  {} median, {} p99", Nanoseconds(median), Nanoseconds(slowest))?;
        }
        if figures.peak_memory_bytes != Some(0) {
            writeln!(out, "peak memory     {}", figures.peak_memory())?;
        }
        Ok(())
    }
}
