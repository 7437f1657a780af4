//! The clock of the records.

use std::time::Duration;

use nix::time::ClockId;

/// In nanoseconds.
pub(crate) fn now() -> u64 {
    ClockId::CLOCK_MONOTONIC_RAW.now().map_or(0, |time| Duration::from(time).as_nanos() as u64)
}
