//! Totals for each kernel and each kind of copy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use zetrace_format::note::{Command, Counter, Note, Work};

use super::table::{Cell, Table};
use super::times::Times;
use crate::text::Names;

#[derive(Default)]
pub(super) struct Device {
    names: Names,
    kernels: BTreeMap<String, Kernel>,
    copies: BTreeMap<String, Copies>,
    untimed: BTreeMap<String, u64>,
    pub messages: BTreeSet<String>,
}

#[derive(Default)]
struct Kernel {
    times: Times,
    /// In the group's own order.
    metrics: Vec<Metric>,
}

struct Metric {
    name: String,
    unit: String,
    count: u64,
    total: f64,
    min: f64,
    max: f64,
}

#[derive(Default)]
struct Copies {
    times: Times,
    bytes: u64,
    /// The time of those whose size is known.
    time_for_bytes: u64,
}

impl Device {
    pub fn add(&mut self, note: &Note<'_>) {
        match *note {
            Note::Work(ref work) => self.add_work(work),
            Note::Untimed { reason, count } => {
                let total = self.untimed.entry(reason.into()).or_default();
                *total = total.saturating_add(count);
            }
            Note::Message(text) => _ = self.messages.insert(text.into()),
        }
    }

    fn add_work(&mut self, work: &Work<'_>) {
        let name = self.names.of(work.command).into_owned();
        if let Command::Kernel { .. } = work.command {
            let kernel = self.kernels.entry(name).or_default();
            kernel.times.add(work.duration());
            for counter in &work.counters {
                kernel.add_counter(counter);
            }
            return;
        }
        let copies = self.copies.entry(name).or_default();
        copies.times.add(work.duration());
        if let Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } = work.command {
            copies.bytes = copies.bytes.saturating_add(bytes);
            copies.time_for_bytes = copies.time_for_bytes.saturating_add(work.duration());
        }
    }

    pub fn tables(&self) -> [Table; 4] {
        let mut kernels = Vec::from_iter(&self.kernels);
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.times.total));
        let timed = |name: &str, times: &Times| {
            [Cell::text(name), Cell::Count(times.count)].into_iter().chain(times.cells())
        };
        let metric = |kernel: &str, metric: &Metric| {
            let numbers = [metric.total, metric.total / metric.count as f64, metric.min, metric.max];
            [kernel, &metric.name, &metric.unit]
                .map(Cell::text)
                .into_iter()
                .chain(numbers.map(Cell::Number))
                .collect()
        };
        let copies = |(name, copies): (&String, &Copies)| {
            let (bytes, time) = (copies.bytes, copies.time_for_bytes);
            let bandwidth = if time > 0 { Cell::Number(bytes as f64 / time as f64) } else { Cell::Missing };
            timed(name, &copies.times).chain([Cell::Count(bytes), bandwidth]).collect()
        };
        [
            Table {
                name: "kernels",
                columns: &["kernel", "launches", "total_ns", "mean_ns", "min_ns", "max_ns"],
                rows: kernels.iter().map(|(name, kernel)| timed(name, &kernel.times).collect()).collect(),
            },
            Table {
                name: "counters",
                columns: &["kernel", "metric", "unit", "total", "mean", "min", "max"],
                rows: kernels
                    .iter()
                    .flat_map(|(name, kernel)| kernel.metrics.iter().map(|each| metric(name, each)))
                    .collect(),
            },
            Table {
                name: "copies",
                columns: &["kind", "count", "total_ns", "mean_ns", "min_ns", "max_ns", "bytes", "gb_per_s"],
                rows: self.copies.iter().map(copies).collect(),
            },
            Table {
                name: "untimed",
                columns: &["reason", "not_timed"],
                rows: self
                    .untimed
                    .iter()
                    .map(|(reason, &count)| vec![Cell::text(reason), Cell::Count(count)])
                    .collect(),
            },
        ]
    }
}

impl Kernel {
    fn add_counter(&mut self, counter: &Counter<'_>) {
        let value = counter.value.to_f64();
        match self.metrics.iter_mut().find(|metric| metric.name == counter.name) {
            Some(metric) => {
                metric.count += 1;
                metric.total += value;
                (metric.min, metric.max) = (metric.min.min(value), metric.max.max(value));
            }
            None => {
                let (name, unit) = (counter.name.into(), counter.unit.into());
                self.metrics.push(Metric { name, unit, count: 1, total: value, min: value, max: value });
            }
        }
    }
}
