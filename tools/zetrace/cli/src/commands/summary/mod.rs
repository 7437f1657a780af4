//! `zetrace summary`: totals over a whole trace.

mod calls;
pub(crate) mod device;
mod gather;
mod leaks;
mod overview;
pub(crate) mod rows;
mod submitted;
mod times;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use zetrace_format::Warning;
use zetrace_format::loss::Lost;

pub(crate) use self::gather::Summary;
use self::overview::Figures;
use self::rows::Grouping;
use crate::read::losses::{self, LossJson, Unstarted};
use crate::read::{Reader, TraceChoice};
use crate::show::table::{self, Table};
use crate::show::text::tell;

/// Of the JSON output.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    source: TraceChoice,
    /// List the handles and allocations that were never released instead
    #[arg(long, conflicts_with_all = ["include", "exclude", "table", "by"])]
    leaks: bool,
    /// Split each row
    #[arg(long, value_enum)]
    by: Option<Grouping>,
    /// Only this table
    #[arg(long, value_parser = ["calls", "kernels", "counters", "copies", "untimed", "launches", "transfers", "waits", "marks", "failures", "gaps"])]
    table: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
}

pub(crate) fn print(options: &Options) -> anyhow::Result<()> {
    let reader = options.source.open()?;
    losses::tell_unstarted(&reader.trace.runs);
    let mut out = BufWriter::new(io::stdout().lock());
    if options.format == Format::Table {
        losses::write_heading(&reader.trace.warnings, &mut out)?;
    }
    if options.leaks {
        write_leaks(&reader, options.format, &mut out)
    } else {
        write(&reader, options, &mut out)
    }?;
    Ok(out.flush()?)
}

fn write(reader: &Reader, options: &Options, out: &mut impl Write) -> io::Result<()> {
    let (summary, width) = (Summary::gather(reader, options.by)?, table::width_of(io::stdout()));
    let mut tables = summary.tables();
    tables.retain(|table| options.table.as_ref().is_none_or(|name| name == table.name));
    match options.format {
        Format::Table if options.table.is_some() => {
            summary.write_table(tables.remove(0), usize::MAX, width, out)
        }
        Format::Table => summary.write_text(usize::MAX, width, out),
        Format::Csv => write_csv(&tables, out),
        Format::Json => {
            let overview = Some(summary.figures()).filter(|_| options.table.is_none());
            Report { overview, ..Report::new(reader, &summary.damage, &tables) }.write(out)
        }
    }
}

fn write_leaks(reader: &Reader, format: Format, out: &mut impl Write) -> io::Result<()> {
    let leaks::Leaks { table, damage, unchecked } = leaks::find(reader)?;
    for reason in &unchecked {
        tell(format_args!("warning: {reason}"));
    }
    match format {
        Format::Table if !table.rows.is_empty() => table.write_text(table::width_of(io::stdout()), out),
        Format::Table if unchecked.is_empty() => writeln!(out, "no leaks"),
        Format::Table => writeln!(out, "unknown: none among the objects that could be checked"),
        Format::Csv => table.write_csv(out),
        Format::Json => {
            Report { unchecked: Some(unchecked), ..Report::new(reader, &damage, &[table]) }.write(out)
        }
    }
}

/// The first table, and those of the others that have rows, with a blank line between.
pub(crate) fn write_csv(tables: &[Table], out: &mut impl Write) -> io::Result<()> {
    tables[0].write_csv(out)?;
    for table in tables[1..].iter().filter(|table| !table.rows.is_empty()) {
        writeln!(out)?;
        table.write_csv(out)?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    dropped: u64,
    losses: Vec<LossJson<'a>>,
    unstarted: Vec<Unstarted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unchecked: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overview: Option<Figures>,
    #[serde(flatten, serialize_with = "table::by_name")]
    tables: &'a [Table],
}

impl<'a> Report<'a> {
    fn new(reader: &'a Reader, damage: &'a [Warning], tables: &'a [Table]) -> Self {
        let warnings = reader.trace.warnings.iter().chain(damage);
        let records = warnings
            .clone()
            .filter_map(Warning::loss)
            .filter(|loss| !matches!(loss.what, Lost::DeviceWork | Lost::Returns));
        let dropped = records.filter_map(|loss| loss.count).fold(0, u64::saturating_add);
        Self {
            version: VERSION,
            dropped,
            losses: losses::json(warnings),
            unstarted: losses::unstarted(&reader.trace.runs),
            unchecked: None,
            overview: None,
            tables,
        }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }
}
