//! `--from` and `--to`.

use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};

use super::marks::Range;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct Window {
    /// Only from this time on, such as 1.5s or 200ms, or from the start of a mark: NAME, or NAME#3 for its third
    #[arg(long, value_name = "WHEN")]
    from: Option<Moment>,
    /// Only up to this time, or to the end of a mark
    #[arg(long, value_name = "WHEN")]
    to: Option<Moment>,
}

#[derive(Clone)]
enum Moment {
    Elapsed(u64),
    /// A mark's name, and which of those in a process, from 1.
    Mark(String, Option<u64>),
}

impl FromStr for Moment {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        for (unit, scale) in [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9), ("", 1e9)] {
            if let Some(Ok(number @ 0.0..f64::INFINITY)) =
                text.strip_suffix(unit).map(|number| number.trim().parse::<f64>())
            {
                return Ok(Self::Elapsed((number * scale).round() as u64));
            }
        }
        Ok(match text.rsplit_once('#').map(|(name, serial)| (name, serial.parse())) {
            Some((name, Ok(serial))) => Self::Mark(name.into(), Some(serial)),
            _ => Self::Mark(text.into(), None),
        })
    }
}

impl Moment {
    /// From the earliest start to the latest end of what it names.
    fn span(&self, marks: &[Range]) -> Result<(u64, u64)> {
        let (name, serial) = match self {
            Self::Elapsed(time) => return Ok((*time, *time)),
            Self::Mark(name, serial) => (name, serial),
        };
        let named = marks
            .iter()
            .filter(|mark| mark.name == *name && serial.is_none_or(|serial| serial == mark.serial));
        match named
            .map(|mark| (mark.start, mark.end))
            .reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
        {
            Some(span) => Ok(span),
            None => bail!(
                "`{name}{}` is no time and no mark of this trace",
                serial.map(|it| format!("#{it}")).unwrap_or_default()
            ),
        }
    }
}

impl Window {
    pub fn mark_names(&self) -> Vec<&str> {
        let names = self.from.iter().chain(&self.to).map(|moment| match moment {
            Moment::Mark(name, _) => Some(&**name),
            Moment::Elapsed(_) => None,
        });
        names.flatten().collect()
    }

    /// In nanoseconds since the trace began.
    pub fn resolve(&self, marks: &[Range]) -> Result<RangeInclusive<u64>> {
        let from = self.from.as_ref().map(|from| from.span(marks)).transpose()?.map_or(0, |span| span.0);
        let to = self.to.as_ref().map(|to| to.span(marks)).transpose()?.map_or(u64::MAX, |span| span.1);
        ensure!(from <= to, "--from is later than --to");
        Ok(from..=to)
    }
}
