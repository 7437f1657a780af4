//! Relates a device's clock to the host's. Few drivers answer `clGetDeviceAndHostTimer`, so the commands must tell.

use std::ops::Range;

/// Clocks drift apart by less than one part in this many.
const DRIFT: u64 = 50_000;

/// The least upper bound on the device's clock minus the host's.
#[derive(Clone, Copy, Default)]
pub struct Offset(Option<Bound>);

#[derive(Clone, Copy)]
struct Bound {
    value: i128,
    /// On the host's clock.
    found: u64,
}

/// What a complete command says, on the device's clock.
pub struct Stamps {
    /// Zero if the driver does not know.
    pub queued: u64,
    pub run: Range<u64>,
}

impl Offset {
    /// The run on the host's clock. `seen` lasts from before the command was enqueued until it was known to be complete.
    pub fn place(&mut self, Stamps { queued, run }: Stamps, seen: Range<u64>) -> Option<Range<u64>> {
        let duration = run.end.checked_sub(run.start).filter(|_| run.start > 0)?;
        let first = if queued > 0 { queued.min(run.start) } else { run.start };
        let mut value = i128::from(first) - i128::from(seen.start);
        if let Some(earlier) = self.0 {
            value = value.min(earlier.value + i128::from(earlier.found.abs_diff(seen.start) / DRIFT));
        }
        // No command ends after it was seen to be complete, whatever has happened to the device's clock.
        value = value.max(i128::from(run.end) - i128::from(seen.end));
        self.0 = Some(Bound { value, found: seen.start });
        let start = u64::try_from(i128::from(run.start) - value).ok()?;
        Some(start..start + duration)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The device's clock starts in 1970 and drifts as much as NVIDIA's, and every third command is held back.
    #[test]
    fn runs_are_placed_to_within_the_quickest_enqueue() {
        for drift_per_second in [-11_000, 0, 11_000] {
            let device = |host: u64| {
                (1_700_000_000_000_000_000 + host)
                    .strict_add_signed(host as i64 * drift_per_second / 1_000_000_000)
            };
            let (mut random, mut offset, mut now) =
                (fastrand::Rng::with_seed(1), Offset::default(), 1_000_000);
            for round in 0..1000 {
                let queued = now + if round % 3 == 2 { 20_000_000 } else { random.u64(500..3_000) };
                let start = queued + random.u64(5_000..50_000);
                let end = start + random.u64(1_000..9_000_000);
                let stamps = Stamps { queued: device(queued), run: device(start)..device(end) };
                let placed = offset.place(stamps, now..end + 40_000).unwrap();
                assert!(
                    placed.start >= now && placed.start.abs_diff(start) < 4_000,
                    "{round}: {placed:?}, {start}"
                );
                assert_eq!(placed.end - placed.start, device(end) - device(start));
                now = end + 50_000;
            }
        }
    }

    #[test]
    fn zero_is_no_time() {
        assert_eq!(Offset::default().place(Stamps { queued: 5, run: 0..0 }, 1..9), None);
    }
}
