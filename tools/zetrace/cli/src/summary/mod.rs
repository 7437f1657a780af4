//! `zetrace summary`: totals over a whole trace.

mod calls;
mod device;
mod leaks;
mod table;
mod times;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use serde::Serializer;
use serde::ser::SerializeMap;
use zetrace_format::loss::Lost;
use zetrace_format::{Event, Warning};

use self::calls::Calls;
use self::device::Device;
use self::table::Table;
use crate::losses;
use crate::read::{Reader, TraceChoice};
use crate::text::tell;

/// Of the JSON output.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    source: TraceChoice,
    /// List the handles and allocations that were never released instead
    #[arg(long, conflicts_with_all = ["include", "exclude", "table"])]
    leaks: bool,
    /// Only this table
    #[arg(long, value_parser = ["calls", "kernels", "counters", "copies", "untimed"])]
    table: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

pub(crate) fn print(options: &Options) -> anyhow::Result<()> {
    let reader = options.source.open()?;
    let (mut tables, damage, unchecked);
    if options.leaks {
        let leaks = leaks::find(&reader)?;
        (tables, damage, unchecked) = (vec![leaks.table], leaks.damage, Some(leaks.unchecked));
    } else {
        let summary = Summary::gather(&reader)?;
        (tables, damage, unchecked) = (summary.tables(), summary.damage, None);
    }
    for reason in unchecked.iter().flatten() {
        tell(format_args!("warning: {reason}"));
    }
    tables.retain(|table| options.table.as_ref().is_none_or(|name| name == table.name));
    let mut out = BufWriter::new(io::stdout().lock());
    match options.format {
        Format::Table => {
            losses::write_heading(&reader.trace.warnings, &mut out)?;
            match unchecked {
                Some(unchecked) if tables[0].rows.is_empty() && unchecked.is_empty() => {
                    writeln!(out, "no leaks")?
                }
                Some(_) if tables[0].rows.is_empty() => {
                    writeln!(out, "none among the objects that could be checked")?
                }
                _ => write_all(&tables, &mut out, Table::write_text)?,
            }
        }
        Format::Csv => write_all(&tables, &mut out, Table::write_csv)?,
        Format::Json => {
            let warnings: Vec<_> = reader.trace.warnings.iter().chain(&damage).collect();
            write_json(&tables, &warnings, unchecked, &mut out).map_err(io::Error::from)?;
            writeln!(out)?;
        }
    }
    Ok(out.flush()?)
}

/// The first table, and those of the others that have rows, with a blank line between.
fn write_all<W: Write>(
    tables: &[Table],
    out: &mut W,
    write: fn(&Table, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    for (index, table) in
        tables.iter().enumerate().filter(|(index, table)| *index == 0 || !table.rows.is_empty())
    {
        if index > 0 {
            writeln!(out)?;
        }
        write(table, out)?;
    }
    Ok(())
}

fn write_json(
    tables: &[Table],
    warnings: &[&Warning],
    unchecked: Option<BTreeSet<String>>,
    out: &mut impl Write,
) -> serde_json::Result<()> {
    let records =
        warnings.iter().filter_map(|warning| warning.loss()).filter(|loss| loss.what != Lost::DeviceWork);
    let dropped = records.filter_map(|loss| loss.count).fold(0, u64::saturating_add);
    let mut serializer = serde_json::Serializer::pretty(out);
    let mut object = serializer.serialize_map(None)?;
    object.serialize_entry("version", &VERSION)?;
    object.serialize_entry("dropped", &dropped)?;
    object.serialize_entry("losses", &losses::json(warnings.iter().copied()))?;
    if let Some(unchecked) = unchecked {
        object.serialize_entry("unchecked", &unchecked)?;
    }
    for table in tables.iter() {
        object.serialize_entry(table.name, table)?;
    }
    object.end()
}

pub(crate) struct Summary {
    calls: Calls,
    device: Device,
    processes: usize,
    damage: Vec<Warning>,
}

impl Summary {
    /// Also prints the recorder's messages, on standard error.
    pub fn gather(reader: &Reader) -> io::Result<Self> {
        let (mut calls, mut device) = (Calls::new(&reader.trace), Device::default());
        let damage = reader.each_unfiltered(|process, event| {
            match event {
                Event::Call(call) => calls.add(process, &call, reader.admits(process, &call)),
                Event::Note(note) => device.add(&note),
            }
            Ok(())
        })?;
        for message in &device.messages {
            tell(message);
        }
        let processes =
            reader.trace.processes.iter().filter(|process| process.first == process.index).count();
        Ok(Self { calls, device, processes, damage })
    }

    fn tables(&self) -> Vec<Table> {
        [self.calls.table()].into_iter().chain(self.device.tables()).collect()
    }

    /// The top of each table.
    pub fn write_brief(&self, out: &mut impl Write) -> io::Result<()> {
        const ROWS: usize = 10;
        write_all(&self.tables(), out, |table, out| {
            let top = Table { rows: table.rows.iter().take(ROWS).cloned().collect(), ..*table };
            top.write_text(out)?;
            match table.rows.len().saturating_sub(ROWS) {
                0 => Ok(()),
                more => writeln!(out, "({more} more in `zetrace summary`)"),
            }
        })
    }

    pub fn headline(&self) -> String {
        let (all, processes) = (self.calls.total(), self.processes);
        let plural = |count, ending| if count == 1 { "" } else { ending };
        let unfinished =
            if all.unfinished > 0 { format!(", {} never returned", all.unfinished) } else { String::new() };
        let (calls, process) = (plural(all.count(), "s"), plural(processes as u64, "es"));
        format!(
            "{} call{calls} in {processes} process{process}, {} failed{unfinished}",
            all.count(),
            all.errors
        )
    }
}
