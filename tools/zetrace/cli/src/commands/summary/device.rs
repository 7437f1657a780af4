//! Totals for each kernel and each kind of copy.

use std::collections::BTreeMap;

use zetrace_format::Process;
use zetrace_format::note::{Command, Work};

use super::rows::{Grouping, Layout, Row, Rows};
use crate::model::names::queue_name;
use crate::model::{Model, Submission};
use crate::show::table::{Cell, Table};

#[derive(Default)]
pub(crate) struct Device {
    /// Each with its metrics, in the group's own order.
    pub kernels: Rows<Vec<Metric>>,
    pub copies: Rows<Copies>,
    untimed: BTreeMap<String, u64>,
}

pub(crate) struct Metric {
    name: String,
    unit: String,
    count: u64,
    total: f64,
    min: f64,
    max: f64,
}

#[derive(Default)]
pub(crate) struct Copies {
    bytes: u64,
    /// The time of those whose size is known.
    time_for_bytes: u64,
}

impl Copies {
    fn absorb(&mut self, more: Self) {
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.time_for_bytes = self.time_for_bytes.saturating_add(more.time_for_bytes);
    }
}

/// The number of groups, or of bytes.
pub(crate) fn shape(command: Command<'_>) -> Option<String> {
    match command {
        Command::Kernel { groups, .. } => groups.map(|[x, y, z]| format!("{x}x{y}x{z}")),
        Command::Copy { bytes, .. } => bytes.map(|bytes| bytes.to_string()),
        Command::Fill { bytes, .. } => Some(bytes.to_string()),
    }
}

impl Device {
    pub(super) fn add_untimed(&mut self, reason: &str, count: u64) {
        let total = self.untimed.entry(reason.into()).or_default();
        *total = total.saturating_add(count);
    }

    pub(super) fn add(
        &mut self,
        layout: Layout,
        process: &Process,
        model: &Model,
        name: &str,
        work: &Work<'_>,
        submission: Option<&Submission>,
    ) {
        let group = layout.group(process.rank, work.appended_by.map(|call| call.thread), |by| match by {
            Grouping::Queue => Some(queue_name(model, work, submission)),
            _ => shape(work.command),
        });
        if let Command::Kernel { .. } = work.command {
            let kernel = self.kernels.row(name, group);
            kernel.add(process.rank, work.duration());
            for counter in &work.counters {
                let (name, unit, value) = (counter.name.into(), counter.unit.into(), counter.value.to_f64());
                add_metric(
                    &mut kernel.extra,
                    Metric { name, unit, count: 1, total: value, min: value, max: value },
                );
            }
            return;
        }
        let row = self.copies.row(name, group);
        row.add(process.rank, work.duration());
        if let Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } = work.command {
            row.extra.absorb(Copies { bytes, time_for_bytes: work.duration() });
        }
    }

    pub(super) fn absorb(&mut self, later: Self) {
        self.kernels
            .absorb(later.kernels, |metrics, more| more.into_iter().for_each(|it| add_metric(metrics, it)));
        self.copies.absorb(later.copies, Copies::absorb);
        for (reason, count) in later.untimed {
            self.add_untimed(&reason, count);
        }
    }

    pub(super) fn tables(&self, layout: Layout) -> [Table; 4] {
        let (kernels, mut copies) = (self.kernels.longest_first(), self.copies.longest_first());
        copies.sort_by_key(|row| &row.name);
        let untimed =
            self.untimed.iter().map(|(reason, &count)| vec![Cell::text(reason), Cell::Count(count)]);
        let copy_columns = ["kind", "count", "total_ns", "mean_ns", "min_ns", "max_ns", "bytes", "gb_per_s"];
        [
            layout.table(
                "kernels",
                &["kernel", "launches", "total_ns", "mean_ns", "min_ns", "max_ns"],
                &kernels,
                timed,
            ),
            counters(layout, &kernels),
            layout.table("copies", &copy_columns, &copies, |row| {
                let ((mut cells, total), Copies { bytes, time_for_bytes: time }) = (timed(row), &row.extra);
                let bandwidth =
                    if *time > 0 { Cell::Number(*bytes as f64 / *time as f64) } else { Cell::Missing };
                cells.extend([Cell::Bytes(*bytes), bandwidth]);
                (cells, total)
            }),
            Table { name: "untimed", columns: vec!["reason", "not_timed"], rows: untimed.collect() },
        ]
    }
}

/// The name, the count and the times.
pub(super) fn timed<T>(row: &Row<T>) -> (Vec<Cell>, u64) {
    (
        [Cell::text(&row.name), Cell::Count(row.times.count)].into_iter().chain(row.times.cells()).collect(),
        row.times.total,
    )
}

fn counters(layout: Layout, kernels: &[&Row<Vec<Metric>>]) -> Table {
    let mut table = Table {
        name: "counters",
        columns: vec!["kernel", "metric", "unit", "total", "mean", "min", "max"],
        rows: Vec::new(),
    };
    table.columns.extend(layout.group_column());
    for kernel in kernels {
        for metric in &kernel.extra {
            let mean = metric.total / metric.count as f64;
            // A sum of percentages means nothing.
            let total = if ["percent", "%"].contains(&&*metric.unit) { mean } else { metric.total };
            let texts = [&kernel.name, &metric.name, &metric.unit].map(Cell::text);
            let numbers = [total, mean, metric.min, metric.max].map(Cell::Number);
            table
                .rows
                .push(texts.into_iter().chain(numbers).chain(layout.group_cell(&kernel.group)).collect());
        }
    }
    table
}

fn add_metric(metrics: &mut Vec<Metric>, more: Metric) {
    let Some(metric) = metrics.iter_mut().find(|metric| metric.name == more.name) else {
        return metrics.push(more);
    };
    metric.count += more.count;
    metric.total += more.total;
    (metric.min, metric.max) = (metric.min.min(more.min), metric.max.max(more.max));
}
