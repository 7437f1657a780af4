//! `zetrace diff`: what changed between two traces.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use zetrace_format::Trace;

use super::info::flags;
use super::summary::rows::{Row, Rows};
use super::summary::{Format, Summary, write_csv};
use crate::read::Choice;
use crate::show::table::{self, Cell, Table};

/// Of the JSON output.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The earlier trace
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The later trace
    #[arg(value_name = "B")]
    after: PathBuf,
    #[command(flatten)]
    choice: Choice,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

struct Side {
    summary: Summary,
    /// How it was recorded, by the name of each fact.
    facts: BTreeMap<&'static str, String>,
}

impl Side {
    fn read(path: &Path, choice: &Choice) -> Result<Self> {
        let reader = choice.apply(Trace::open(path)?, path)?;
        let summary = Summary::gather(&reader, None)?;
        let [calls, failed, _] = summary.calls.counts();
        let mut facts = BTreeMap::from([
            ("calls", calls.to_string()),
            ("failed calls", failed.to_string()),
            ("peak memory", summary.figures().peak_memory()),
            (
                "losses",
                reader.trace.warnings.iter().filter(|warning| warning.loss().is_some()).count().to_string(),
            ),
        ]);
        if !summary.devices.is_empty() {
            facts.insert("devices", Vec::from_iter(summary.devices.iter().cloned()).join(", "));
        }
        if let Some(run) = reader.trace.runs.first() {
            facts.insert("command", shell_words::join(&run.origin.command));
            facts.insert("options", shell_words::join(flags(&run.origin.options)));
        }
        facts.extend(
            reader.processes().find_map(|process| Some(("loader", process.origin.as_ref()?.loader.clone()?))),
        );
        Ok(Self { summary, facts })
    }
}

pub(crate) fn print(options: &Options) -> Result<()> {
    let sides = [Side::read(&options.before, &options.choice)?, Side::read(&options.after, &options.choice)?];
    let both = sides.each_ref().map(|side| &side.summary);
    let tables = [
        overview(both),
        facts(&sides),
        compare("kernels", "kernel", both.map(|it| totals(&it.device.kernels))),
        compare("copies", "kind", both.map(|it| totals(&it.device.copies))),
        compare("marks", "mark", marks(both)),
        compare("calls", "function", both.map(|it| totals(&it.calls.rows))),
    ];
    let mut out = BufWriter::new(io::stdout().lock());
    match options.format {
        Format::Table => {
            for (place, table) in tables.iter().filter(|table| !table.rows.is_empty()).enumerate() {
                write!(out, "{}", if place > 0 { "\n" } else { "" })?;
                table.write_text(table::width_of(io::stdout()), &mut out)?;
            }
        }
        Format::Csv => write_csv(&tables, &mut out)?,
        Format::Json => {
            #[derive(Serialize)]
            struct Report<'a> {
                version: u32,
                #[serde(flatten, serialize_with = "table::by_name")]
                tables: &'a [Table],
            }
            serde_json::to_writer_pretty(&mut out, &Report { version: VERSION, tables: &tables })
                .map_err(io::Error::from)?;
            writeln!(out)?;
        }
    }
    Ok(out.flush()?)
}

/// Both times, their difference, and the second over the first.
fn change([before, after]: [u64; 2]) -> [Cell; 4] {
    let ratio = if before > 0 { Cell::Number(after as f64 / before as f64) } else { Cell::Missing };
    [
        Cell::Time(before),
        Cell::Time(after),
        Cell::Change(after.cast_signed().wrapping_sub(before.cast_signed())),
        ratio,
    ]
}

fn overview(both: [&Summary; 2]) -> Table {
    let figures = both.map(Summary::figures);
    let figures = figures.each_ref();
    let mut rows = Vec::new();
    for (name, times) in [
        ("wall time", figures.map(|it| Some(it.wall_ns))),
        ("device busy", figures.map(|it| it.device_busy_ns)),
        ("device idle", figures.map(|it| it.device_idle_ns)),
        ("launch latency", figures.map(|it| it.launch_latency_median_ns)),
    ] {
        if let [Some(before), Some(after)] = times {
            rows.push([Cell::text(name)].into_iter().chain(change([before, after])).collect());
        }
    }
    Table { name: "overview", columns: vec!["figure", "a_ns", "b_ns", "change_ns", "ratio"], rows }
}

/// Only those that differ.
fn facts([before, after]: &[Side; 2]) -> Table {
    let mut rows = Vec::new();
    for (name, first) in &before.facts {
        if let Some(second) = after.facts.get(name).filter(|second| *second != first) {
            rows.push([*name, first, second].map(Cell::text).into());
        }
    }
    Table { name: "facts", columns: vec!["fact", "a", "b"], rows }
}

/// Each row's name, count and total time.
type Totals = Vec<(String, u64, u64)>;

fn totals<T>(rows: &Rows<T>) -> Totals {
    rows.all.iter().map(|row| (row.name.clone(), row.times.count, row.times.total)).collect()
}

/// A name that several domains have gets its domain.
fn marks(both: [&Summary; 2]) -> [Totals; 2] {
    let rows = both.map(|summary| Vec::from_iter(summary.marks.values().flat_map(|rows| &rows.all)));
    let mut domains = BTreeMap::<&str, BTreeSet<&str>>::new();
    for row in rows.iter().flatten() {
        domains.entry(&row.name).or_default().insert(&row.extra);
    }
    let name = |row: &Row<String>| {
        if domains[&*row.name].len() > 1 { format!("{}: {}", row.extra, row.name) } else { row.name.clone() }
    };
    rows.each_ref().map(|rows| rows.iter().map(|row| (name(row), row.times.count, row.times.total)).collect())
}

/// The greatest change comes first.
fn compare(name: &'static str, first: &'static str, both: [Totals; 2]) -> Table {
    let mut paired = BTreeMap::<&str, ([u64; 2], [u64; 2])>::new();
    for (side, rows) in both.iter().enumerate() {
        for (name, count, total) in rows {
            let (counts, totals) = paired.entry(name).or_default();
            (counts[side], totals[side]) = (*count, *total);
        }
    }
    let mut paired = Vec::from_iter(paired);
    paired.sort_by_key(|(_, (_, [before, after]))| Reverse(before.abs_diff(*after)));
    let row = |(name, (counts, totals)): (&str, ([u64; 2], _))| {
        [Cell::text(name)].into_iter().chain(counts.map(Cell::Count)).chain(change(totals)).collect()
    };
    let columns = vec![first, "a_count", "b_count", "a_ns", "b_ns", "change_ns", "ratio"];
    Table { name, columns, rows: paired.into_iter().map(row).collect() }
}
