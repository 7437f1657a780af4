//! The device's clock. The model runs on the host's nanoseconds, and shows ticks only to callers.

use std::sync::LazyLock;

use ze_tracing::{ze_kernel_timestamp_data_t, ze_kernel_timestamp_result_t};

use crate::settings::SETTINGS;

/// Nanoseconds of `CLOCK_MONOTONIC_RAW`.
pub type Time = u64;

pub const SECOND: u64 = 1_000_000_000;

static FIRST_USE: LazyLock<Time> = LazyLock::new(now);

pub fn now() -> Time {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &raw mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

/// Ticks a second. The usual tick is no whole number of nanoseconds, so the rounded unit drifts.
pub fn frequency() -> u64 {
    if SETTINGS.old_timer { 12_500_000 } else { 19_200_000 }
}

fn ticks(time: Time, valid_bits: u32) -> u64 {
    let since_wrap = i128::from(time) - i128::from(*FIRST_USE) - i128::from(SETTINGS.wrap_after);
    (since_wrap * i128::from(frequency())).div_euclid(SECOND.into()) as u64 & (u64::MAX >> (64 - valid_bits))
}

pub fn global_timestamp(time: Time) -> u64 {
    ticks(time, SETTINGS.timestamp_bits)
}

/// When a command ran.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl Span {
    pub fn instant(time: Time) -> Self {
        Self { start: time, end: time }
    }

    pub fn timestamps(self) -> ze_kernel_timestamp_result_t {
        let [start, end] = [self.start, self.end].map(|time| ticks(time, SETTINGS.kernel_timestamp_bits));
        let data = ze_kernel_timestamp_data_t { kernelStart: start, kernelEnd: end };
        ze_kernel_timestamp_result_t { global: data, context: data }
    }
}
