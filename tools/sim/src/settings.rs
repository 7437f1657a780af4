//! The environment variables that vary the driver.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

use ze_tracing::rt::switched_on;

use crate::journal;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    kernel_timestamp_bits: number("ZE_SIM_KERNEL_TIMESTAMP_BITS", 8..=64).unwrap_or(32) as u32,
    timestamp_bits: number("ZE_SIM_TIMESTAMP_BITS", 8..=64).unwrap_or(36) as u32,
    wrap_after: number("ZE_SIM_WRAP_AFTER_NS", 0..=u64::MAX).unwrap_or(1_000_000),
    old_timer: switched_on("ZE_SIM_OLD_TIMER"),
    metrics: switched_on("ZET_ENABLE_METRICS") && !switched_on("ZE_SIM_NO_METRICS"),
    tiles: number("ZE_SIM_TILES", 1..=8).unwrap_or(1) as usize,
    blocking_polls: switched_on("ZE_SIM_BLOCKING_POLLS"),
    silent_kernel: env::var_os("ZE_SIM_SILENT_KERNEL").map(OsString::into_vec),
    failing_function: env::var_os("ZE_SIM_FAIL").map(OsString::into_vec),
});

pub struct Settings {
    pub kernel_timestamp_bits: u32,
    pub timestamp_bits: u32,
    /// Nanoseconds from the device clock's first use until it wraps.
    pub wrap_after: u64,
    /// Whether `timerResolution` is nanoseconds under either structure type, as before API 1.2.
    pub old_timer: bool,
    pub metrics: bool,
    /// How many reports a metric query gives.
    pub tiles: usize,
    /// Whether a poll of a kernel's timestamp event on an in-order immediate list waits for the kernel.
    pub blocking_polls: bool,
    /// The name of a kernel that runs, but never signals its event.
    pub silent_kernel: Option<Vec<u8>>,
    /// The name of a function that always runs out of memory.
    pub failing_function: Option<Vec<u8>>,
}

fn number(variable: &str, range: RangeInclusive<u64>) -> Option<u64> {
    let value = env::var_os(variable)?.to_string_lossy().parse().ok().filter(|value| range.contains(value));
    if value.is_none() {
        journal::violation(variable, &format!("ignored: not a number in {range:?}"));
    }
    value
}
