//! From a device's ticks to the host's nanoseconds.

use std::ops::Range;

use ze_tracing::*;
use zetrace_format::untimed::Reason;
use zetrace_level_zero::{Outcome, call, fill};

use super::untimed::Untimed;
use crate::os::clock::now;

const SECOND: i128 = 1_000_000_000;
/// The two clocks drift, so they are compared again after this many nanoseconds.
const FRESH_FOR: u64 = 10_000_000;
/// How far off one comparison may be, in nanoseconds.
const SLACK: i128 = 50_000;
/// The slack grows by one part in this many: a tick given in whole nanoseconds is that inexact.
const DRIFT: i128 = 100;

/// A device's clock, which is first read when a run has ended.
pub struct LazyClock {
    device: ze_device_handle_t,
    clock: Option<DeviceClock>,
}

impl LazyClock {
    pub fn new(device: ze_device_handle_t) -> Self {
        Self { device, clock: None }
    }

    pub fn get(&mut self) -> Result<&mut DeviceClock, Untimed> {
        let clock = match self.clock.take() {
            Some(clock) => clock,
            None => DeviceClock::of(self.device)?,
        };
        Ok(self.clock.insert(clock))
    }
}

pub struct DeviceClock {
    device: ze_device_handle_t,
    /// A tick is `nanoseconds / ticks` long.
    nanoseconds: i128,
    ticks: i128,
    /// After how many ticks kernel timestamps wrap, and after how many either they or the global ones do.
    kernel_period: i128,
    common_period: i128,
    reading: Reading,
}

/// Both clocks at one moment.
#[derive(Clone, Copy)]
struct Reading {
    host: u64,
    device: u64,
    /// Whether the driver gave two zeroes, as Intel's does when it has no device.
    is_blank: bool,
}

impl Reading {
    fn take(handle: ze_device_handle_t) -> Outcome<Self> {
        let (mut host, mut device) = (0, 0);
        let before = now();
        let ask = zeDeviceGetGlobalTimestamps {
            hDevice: handle,
            hostTimestamp: &raw mut host,
            deviceTimestamp: &raw mut device,
        };
        // SAFETY: the device is live, and both places are writable.
        unsafe { call(ask) }?;
        let after = now();
        // Drivers older than the spec's choice of host clock read another one.
        Ok(Self {
            host: if (before..=after).contains(&host) { host } else { before.midpoint(after) },
            device,
            is_blank: host == 0 && device == 0,
        })
    }
}

impl DeviceClock {
    fn of(device: ze_device_handle_t) -> Result<Self, Untimed> {
        let reading = Reading::take(device)?;
        if reading.is_blank {
            return Err(Reason::NoTimestamps.into());
        }
        let properties = |stype| {
            let blank = ze_device_properties_t { stype, ..Default::default() };
            // SAFETY: the device is live.
            unsafe {
                fill(blank, |place| zeDeviceGetProperties { hDevice: device, pDeviceProperties: place })
            }
        };
        let old = properties(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES)?;
        // The newer type gives ticks a second, which is exact. An older driver refuses it, or ignores it.
        let (nanoseconds, ticks) = match properties(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2) {
            Ok(new) if new.timerResolution != old.timerResolution => (SECOND, new.timerResolution.into()),
            _ => (old.timerResolution.into(), 1),
        };
        if nanoseconds == 0 || ticks == 0 {
            return Err(Reason::NoTimestamps.into());
        }
        let [kernel_period, global_period] =
            [old.kernelTimestampValidBits, old.timestampValidBits].map(|bits| 1 << bits.min(64));
        let common_period = i128::min(kernel_period, global_period);
        Ok(Self { device, nanoseconds, ticks, kernel_period, common_period, reading })
    }

    /// Places a run that is known to lie within `window`, if its wrapped ticks fit there in just one way.
    pub fn place(
        &mut self,
        stamps: ze_kernel_timestamp_data_t,
        window: Range<u64>,
    ) -> Result<Range<u64>, Untimed> {
        if window.end.saturating_sub(self.reading.host) > FRESH_FOR {
            self.reading = Reading::take(self.device)?;
        }
        let (host, device) = (i128::from(self.reading.host), i128::from(self.reading.device));
        // From here on, ticks are counted from the reading and do not wrap.
        let bound = |time: u64, direction: i128| {
            let offset = i128::from(time) - host;
            (offset + direction * (SLACK + offset.abs() / DRIFT)) * self.ticks / self.nanoseconds
        };
        let (earliest, latest) = (bound(window.start, -1), bound(window.end, 1));
        let (first, last) = (i128::from(stamps.kernelStart), i128::from(stamps.kernelEnd));
        let start = earliest + ((first - device - earliest) & (self.common_period - 1));
        let end = start + ((last - first) & (self.kernel_period - 1));
        let on_host = |ticks: i128| (host + ticks * self.nanoseconds / self.ticks) as u64;
        match latest - end {
            ..0 => Err(Reason::Implausible.into()),
            room if room >= self.common_period => Err(Reason::Ambiguous.into()),
            _ => Ok(on_host(start)..on_host(end)),
        }
    }
}
