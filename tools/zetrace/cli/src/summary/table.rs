//! Tables, and their three formats.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use crate::text::{Nanoseconds, Printable};

pub(super) struct Table {
    pub name: &'static str,
    /// As CSV and JSON have them. A time's ends in `_ns`.
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Cell {
    Text(String),
    Count(u64),
    Time(u64),
    Number(f64),
    Missing,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    fn for_people(&self) -> String {
        match self {
            Self::Text(text) => Printable(text).to_string(),
            Self::Count(count) => count.to_string(),
            Self::Time(time) => Nanoseconds(*time).to_string(),
            Self::Number(number) if number.fract() == 0.0 => number.to_string(),
            Self::Number(number) => format!("{number:.3}"),
            Self::Missing => "-".into(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            // A spreadsheet would run it as a formula.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", Printable(text))
            }
            Self::Time(time) => time.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Missing => String::new(),
            Self::Text(_) | Self::Count(_) => self.for_people(),
        }
    }
}

impl Table {
    /// Names come last, since a kernel's may fill several lines.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let is_text = |column: usize| self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)));
        let mut order: Vec<_> = (0..self.columns.len()).map(|column| (column, is_text(column))).collect();
        order.rotate_left(1);
        let heading =
            self.columns.iter().map(|name| name.trim_end_matches("_ns").replace('_', " ")).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::for_people).collect());
        let lines: Vec<Vec<String>> = [heading].into_iter().chain(rows).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.columns.len()).map(|column| width(column).min(100)).collect();
        for line in &lines {
            for &(column, is_text) in &order {
                let (cell, width) = (&line[column], widths[column]);
                match column {
                    0 => writeln!(out, "{cell}")?,
                    _ if is_text => write!(out, "{cell:<width$}  ")?,
                    _ => write!(out, "{cell:>width$}  ")?,
                }
            }
        }
        Ok(())
    }

    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(self.columns)?;
        for row in &self.rows {
            csv.write_record(row.iter().map(Cell::for_csv))?;
        }
        out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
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
        serializer.collect_seq(self.rows.iter().map(|row| Row(self.columns, row)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn csv_cells_stay_text() {
        let rows = ["=cmd()", "a,\"b\"\n"].map(|name| vec![Cell::text(name), Cell::Time(1500)]).into();
        let mut csv = Vec::new();
        Table { name: "kernels", columns: &["kernel", "total_ns"], rows }.write_csv(&mut csv).unwrap();
        assert_eq!(
            String::from_utf8(csv).unwrap(),
            "kernel,total_ns\n'=cmd(),1500\n\"a,\"\"b\"\"\\n\",1500\n"
        );
    }
}
