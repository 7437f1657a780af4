//! How things are written for people.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::io::{self, Write as _};
use std::sync::{Mutex, PoisonError};

use zetrace_format::{Process, Trace};

pub(crate) use super::append::Printable;
use super::append::{Append, display};

/// Prints a line on standard error, which may well be closed.
pub(crate) fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "zetrace: {}", Printable(&message.to_string()));
}

/// For what each of a reader's threads may find.
pub(crate) fn tell_once(message: impl Display) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_string()) {
        tell(message);
    }
}

/// A short name for each process, with what tells it from the others.
pub(crate) fn labels(trace: &Trace) -> Vec<String> {
    let one_host = trace.processes.windows(2).all(|pair| pair[0].host == pair[1].host);
    let label = |process: &Process| {
        let host = if one_host { String::new() } else { format!("{}:", Printable(&process.host)) };
        let rank = process.rank.map(|rank| format!("rank{rank}:")).unwrap_or_default();
        format!("{host}{rank}{}", process.pid)
    };
    trace.processes.iter().map(label).collect()
}

/// Nanoseconds, in the unit that suits them.
pub(crate) struct Nanoseconds(pub u64);

impl Nanoseconds {
    #[inline]
    pub fn append_to<'o>(&self, out: &'o mut Vec<u8>) -> &'o mut Vec<u8> {
        let (scale, unit) = match self.0 {
            ..1_000 => return out.number(self.0).text(" ns"),
            1_000..1_000_000 => (1_000, " us"),
            1_000_000..1_000_000_000 => (1_000_000, " ms"),
            _ => (1_000_000_000, " s"),
        };
        out.number(self.0 / scale).text(".").digits::<2>(self.0 % scale * 100 / scale).text(unit)
    }
}

impl Display for Nanoseconds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        display(f, |out| self.append_to(out))
    }
}

/// For a report that has no tables.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// Seconds since the trace began, as the log has them.
pub(crate) struct Elapsed(pub u64);

impl Elapsed {
    /// Ten characters wide, or more.
    #[inline]
    pub fn append_to<'o>(&self, out: &'o mut Vec<u8>) -> &'o mut Vec<u8> {
        let seconds = self.0 / 1_000_000_000;
        match seconds {
            ..10 => out.text("  ").digits::<1>(seconds),
            10..100 => out.text(" ").digits::<2>(seconds),
            _ => out.number(seconds),
        };
        out.text(".").digits::<6>(self.0 % 1_000_000_000 / 1_000)
    }
}

impl Display for Elapsed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.append_to(&mut text);
        let width = f.width().unwrap_or(0);
        write!(f, "{:>width$}", String::from_utf8_lossy(text.trim_ascii_start()))
    }
}

/// A number with its noun. `plural` is what the noun gains.
pub(crate) fn counted(count: u64, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_change_unit() {
        let shown = [999, 1_000, 12_345_678, 61_000_000_000].map(|time| Nanoseconds(time).to_string());
        assert_eq!(shown, ["999 ns", "1.00 us", "12.34 ms", "61.00 s"]);
    }

    #[test]
    fn elapsed_times_line_up() {
        let shown = [1_999, 12_000_345_000, 123_400_000_000, 1_234_000_000_000]
            .map(|time| format!("{:10}", Elapsed(time)));
        assert_eq!(shown, ["  0.000001", " 12.000345", "123.400000", "1234.000000"]);
    }
}
