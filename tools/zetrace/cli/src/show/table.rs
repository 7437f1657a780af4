//! Tables, and their three formats.

use std::io::{self, Write};
use std::os::fd::AsFd;

use bytesize::ByteSize;
use serde::{Serialize, Serializer};

use super::symbols::shorten;
use super::text::{Nanoseconds, Printable};

/// Columns go in this order until the names have room.
const DISPENSABLE: [&str; 12] = [
    "unfinished",
    "min_ns",
    "mean_ns",
    "own_ns",
    "max_ns",
    "p99_ns",
    "median_ns",
    "errors",
    "share",
    "elapsed_ns",
    "thread",
    "address",
];
const ROOM_FOR_NAMES: usize = 32;

/// `None` if the text goes to a file or a pipe, unless `COLUMNS` is set.
pub(crate) fn width_of(stream: impl AsFd) -> Option<usize> {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    stated.or(terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into()))
}

pub(crate) struct Table {
    pub name: &'static str,
    /// As CSV and JSON have them. A time's ends in `_ns`.
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    Text(String),
    Count(u64),
    Time(u64),
    Number(f64),
    Bytes(u64),
    Percent(f64),
    /// A difference of times.
    Change(i64),
    Missing,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn share(part: u64, whole: u64) -> Self {
        if whole == 0 { Self::Missing } else { Self::Percent(100.0 * part as f64 / whole as f64) }
    }

    pub fn for_people(&self) -> String {
        match self {
            Self::Text(text) => Printable(text).to_string(),
            Self::Count(count) => count.to_string(),
            Self::Time(time) => Nanoseconds(*time).to_string(),
            Self::Number(number) if number.fract() == 0.0 => number.to_string(),
            Self::Number(number) => format!("{number:.3}"),
            Self::Bytes(bytes) => ByteSize(*bytes).to_string(),
            Self::Percent(percent) => format!("{percent:.1}%"),
            Self::Change(change) => {
                format!("{}{}", if *change < 0 { '-' } else { '+' }, Nanoseconds(change.unsigned_abs()))
            }
            Self::Missing => "-".into(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            // A spreadsheet would run it as a formula.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", Printable(text))
            }
            Self::Time(count) | Self::Bytes(count) => count.to_string(),
            Self::Change(change) => change.to_string(),
            Self::Number(number) | Self::Percent(number) => number.to_string(),
            Self::Missing => String::new(),
            Self::Text(_) | Self::Count(_) => self.for_people(),
        }
    }
}

impl Table {
    /// The first column comes last, since its names may be long. Those are cut to fit `width`.
    pub fn write_text(&self, width: Option<usize>, out: &mut impl Write) -> io::Result<()> {
        let heading = self.columns.iter().map(|name| heading(name)).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::for_people).collect());
        let mut lines: Vec<Vec<String>> = [heading].into_iter().chain(rows).collect();
        let is_text = |column: usize| self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)));
        let mut shown = Vec::from_iter(1..self.columns.len());
        if let Some(width) = width {
            for &column in shown.iter().filter(|&&column| is_text(column)) {
                fit(&mut lines, column, width / 3);
            }
            let taken =
                |shown: &[usize]| shown.iter().map(|&column| width_in(&lines, column) + 2).sum::<usize>();
            for name in DISPENSABLE {
                if taken(&shown) + ROOM_FOR_NAMES.min(width_in(&lines, 0)) > width {
                    shown.retain(|&column| self.columns[column] != name);
                }
            }
            let room = width.saturating_sub(taken(&shown));
            fit(&mut lines, 0, room);
        }
        let layout = Vec::from_iter(
            shown.into_iter().map(|column| (column, width_in(&lines, column).min(100), is_text(column))),
        );
        for line in &lines {
            for &(column, width, is_text) in &layout {
                let cell = &line[column];
                if is_text { write!(out, "{cell:<width$}  ") } else { write!(out, "{cell:>width$}  ") }?;
            }
            writeln!(out, "{}", line[0])?;
        }
        Ok(())
    }

    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(&self.columns)?;
        for row in &self.rows {
            csv.write_record(row.iter().map(Cell::for_csv))?;
        }
        out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

fn heading(column: &str) -> String {
    if column == "gb_per_s" { "GB/s".into() } else { column.trim_end_matches("_ns").replace('_', " ") }
}

fn width_in(lines: &[Vec<String>], column: usize) -> usize {
    lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
}

fn fit(lines: &mut [Vec<String>], column: usize, width: usize) {
    const LEAST: usize = 12;
    let short = shorten(&Vec::from_iter(lines.iter().map(|line| &*line[column])), width.max(LEAST));
    for (line, name) in lines.iter_mut().zip(short) {
        line[column] = name;
    }
}

/// As the members of an object.
pub(crate) fn by_name<S: Serializer>(tables: &[Table], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tables.iter().map(|table| (table.name, table)))
}

/// A list with an object for each row.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Row<'a>(&'a [&'a str], &'a [Cell]);
        impl Serialize for Row<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        serializer.collect_seq(self.rows.iter().map(|row| Row(&self.columns, row)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn csv_cells_stay_text() {
        let rows = ["=cmd()", "a,\"b\"\n"].map(|name| vec![Cell::text(name), Cell::Time(1500)]).into();
        let mut csv = Vec::new();
        Table { name: "kernels", columns: vec!["kernel", "total_ns"], rows }.write_csv(&mut csv).unwrap();
        assert_eq!(
            String::from_utf8(csv).unwrap(),
            "kernel,total_ns\n'=cmd(),1500\n\"a,\"\"b\"\"\\n\",1500\n"
        );
    }
}
