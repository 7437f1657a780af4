//! Running totals of durations, with their quantiles.

use hdrhistogram::Histogram;

use crate::show::table::Cell;

/// Up to this many durations are kept as they are.
const MOST_KEPT: usize = 1024;
/// After that, a histogram of so many decimal digits places each within 0.4%.
const DIGITS: u8 = 2;

#[derive(Clone, Default)]
pub(crate) struct Times {
    pub count: u64,
    pub total: u64,
    min: u64,
    max: u64,
    kept: Vec<u64>,
    histogram: Option<Histogram<u64>>,
}

impl Times {
    #[inline(always)]
    pub fn add(&mut self, time: u64) {
        self.add_to_totals(1, time, time, time);
        match &mut self.histogram {
            // It grows to hold any number.
            Some(histogram) => _ = histogram.record(time),
            None => self.keep(time),
        }
    }

    #[inline(never)]
    fn keep(&mut self, time: u64) {
        self.kept.push(time);
        if self.kept.len() > MOST_KEPT {
            self.give_up_kept();
        }
    }

    /// Of these only the total is known, so each is taken to last the mean.
    pub fn add_many(&mut self, count: u64, total: u64) {
        let Some(mean) = total.checked_div(count) else { return };
        self.add_to_totals(count, total, mean, mean);
        _ = self.give_up_kept().record_n(mean, count);
    }

    /// As if the other's durations had been added to these.
    pub fn absorb(&mut self, other: Self) {
        let Some(histogram) = other.histogram else {
            return other.kept.into_iter().for_each(|time| self.add(time));
        };
        self.add_to_totals(other.count, other.total, other.min, other.max);
        _ = self.give_up_kept().add(histogram);
    }

    #[inline]
    fn add_to_totals(&mut self, count: u64, total: u64, min: u64, max: u64) {
        self.min = if self.count == 0 { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        (self.count, self.total) = (self.count.saturating_add(count), self.total.saturating_add(total));
    }

    fn give_up_kept(&mut self) -> &mut Histogram<u64> {
        let histogram =
            self.histogram.get_or_insert_with(|| Histogram::new(DIGITS).expect("it takes up to five digits"));
        for earlier in std::mem::take(&mut self.kept) {
            _ = histogram.record(earlier);
        }
        histogram
    }

    /// The least duration that this percentage of all do not exceed.
    pub fn quantile(&self, percent: u64) -> Option<u64> {
        let rank = self.count.saturating_mul(percent).div_ceil(100).checked_sub(1)?;
        let Some(histogram) = &self.histogram else {
            return Some(*self.kept.clone().select_nth_unstable(rank as usize).1);
        };
        let highest = histogram.value_at_quantile((rank as f64 + 0.5) / self.count as f64);
        Some(histogram.median_equivalent(highest).clamp(self.min, self.max))
    }

    /// Total, mean, minimum and maximum.
    pub fn cells(&self) -> [Cell; 4] {
        match self.total.checked_div(self.count) {
            Some(mean) => [self.total, mean, self.min, self.max].map(Cell::Time),
            None => [const { Cell::Missing }; 4],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Times;

    #[test]
    fn parts_add_up_to_the_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        for lengths in [[0, 3], [3, 0], [500, 524], [500, 525], [2000, 5], [5, 2000], [2000, 2000]] {
            let (mut whole, mut sum) = (Times::default(), Times::default());
            for length in lengths {
                let mut part = Times::default();
                for time in (0..length).map(|_| random.u64(1..1 << 40) >> random.u32(..30)) {
                    whole.add(time);
                    part.add(time);
                }
                sum.absorb(part);
            }
            let figures =
                |it: &Times| (it.count, it.total, it.min, it.max, [1, 50, 99].map(|at| it.quantile(at)));
            assert_eq!(figures(&sum), figures(&whole), "{lengths:?}");
        }
    }

    #[test]
    fn quantiles_are_exact_for_few_and_close_for_many() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 100, 1024, 1025, 50_000] {
            let mut all = Vec::from_iter((0..count).map(|_| random.u64(..) >> random.u32(..64)));
            let mut times = Times::default();
            all.iter().for_each(|&time| times.add(time));
            all.sort_unstable();
            for percent in [1, 50, 99] {
                let (exact, found) =
                    (all[(count * percent as usize).div_ceil(100) - 1], times.quantile(percent).unwrap());
                assert!(
                    found.abs_diff(exact) <= if count <= 1024 { 0 } else { exact / 256 },
                    "{count}: {found} {exact}"
                );
            }
        }
    }
}
