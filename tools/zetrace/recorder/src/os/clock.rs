//! The host's clock, and a cheaper way to read it.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Nanoseconds of `CLOCK_MONOTONIC_RAW`: the clock that drivers relate their own to.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &raw mut time) };
    time.tv_sec.cast_unsigned() * 1_000_000_000 + time.tv_nsec.cast_unsigned()
}

#[inline(always)]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// One moment, on the processor's counter and on the host's clock.
#[derive(Clone, Copy)]
struct Anchor {
    ticks: u64,
    time: u64,
}

impl Anchor {
    /// The most ticks that reading the clock may take: more, and the thread was interrupted.
    const SHARP: u64 = 1000;

    fn take() -> Option<Self> {
        let (before, time) = (ticks(), now());
        let took = ticks().wrapping_sub(before);
        (took < Self::SHARP).then_some(Self { ticks: before.wrapping_add(took / 2), time })
    }
}

/// Reads [`now`] from the time-stamp counter, extrapolating a millisecond or so from a true reading.
///
/// Each thread has its own, and it never gives the same time twice.
pub struct Clock {
    /// The start of the interval over which the rate is measured.
    first: Option<Anchor>,
    latest: Anchor,
    /// Nanoseconds a tick, with 32 bits of fraction.
    rate: u64,
    /// How many ticks past `latest` the rate is trusted for.
    reach: u64,
    /// By how much the next rate may differ from this one.
    tolerance: u64,
    last: u64,
}

impl Clock {
    const REACH: u64 = 1 << 21;
    /// A rate that is measured over so many times its reach is good to about 20 ns at the end of that.
    const MEASURED_OVER: u64 = 32;
    /// A shorter one would hardly spare a reading.
    const LEAST_REACH: u64 = 1 << 13;

    pub const fn new() -> Self {
        Self { first: None, latest: Anchor { ticks: 0, time: 0 }, rate: 0, reach: 0, tolerance: 0, last: 0 }
    }

    #[inline(always)]
    pub fn read(&mut self) -> u64 {
        self.extrapolate().unwrap_or_else(|| {
            self.last = self.anchor().max(self.last + 1);
            self.last
        })
    }

    /// `None` if a true reading is due.
    #[inline(always)]
    pub fn extrapolate(&mut self) -> Option<u64> {
        if self.reach == 0 {
            return None;
        }
        let since = ticks().wrapping_sub(self.latest.ticks);
        if since >= self.reach {
            return None;
        }
        self.last = (self.latest.time + ((since * self.rate) >> 32)).max(self.last + 1);
        Some(self.last)
    }

    #[cold]
    fn anchor(&mut self) -> u64 {
        self.reach = 0;
        let Some(latest) = COUNTER_IS_STEADY.load(Relaxed).then(Anchor::take).flatten() else { return now() };
        let first = *self.first.get_or_insert(latest);
        let span = latest.ticks.wrapping_sub(first.ticks);
        let reach = (span / Self::MEASURED_OVER).min(Self::REACH);
        if reach >= Self::LEAST_REACH {
            let rate = ((u128::from(latest.time - first.time) << 32) / u128::from(span)) as u64;
            // A counter that jumped, as after a suspend, gives another rate: measure afresh.
            let steady = self.rate == 0 || rate.abs_diff(self.rate) < self.tolerance;
            if steady && (1..u64::MAX / Self::REACH).contains(&rate) {
                (self.latest, self.rate, self.reach) = (latest, rate, reach);
                self.tolerance = rate / (reach >> 7);
            } else {
                (self.first, self.rate) = (Some(latest), 0);
            }
        }
        latest.time
    }
}

/// Relaxed, since it guards no data: a stale `false` only costs time.
static COUNTER_IS_STEADY: AtomicBool = AtomicBool::new(false);

/// Lets clocks use the counter if the kernel itself does, which it would not if cores disagreed.
pub fn probe_counter() {
    let source = fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    COUNTER_IS_STEADY.store(source.is_ok_and(|name| name == b"tsc\n"), Relaxed);
}
