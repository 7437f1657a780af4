//! A line on the terminal that appears only if the work is long, and is wiped afterwards.

use std::io::{self, Write};
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(250);

pub(crate) struct Progress {
    /// `None` if nothing is to be shown.
    due: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { due: Some(Instant::now() + PERIOD).filter(|_| is_wanted), is_shown: false }
    }

    pub fn show(&mut self, fraction: f64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            _ = write!(io::stderr(), "\rzetrace: reading, {:.0}%", 100.0 * fraction);
            (self.due, self.is_shown) = (Some(Instant::now() + PERIOD), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
