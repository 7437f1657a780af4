//! Running totals of durations, with their quantiles.

use crate::show::table::Cell;

/// Up to this many durations are kept as they are.
const MOST_KEPT: usize = 1024;
/// After that, each is counted under its leading bits, which places it within 0.4%.
const PRECISION: u32 = 7;

#[derive(Clone, Default)]
pub(crate) struct Times {
    pub count: u64,
    pub total: u64,
    min: u64,
    max: u64,
    kept: Vec<u64>,
    buckets: Vec<u64>,
}

impl Times {
    #[inline(always)]
    pub fn add(&mut self, time: u64) {
        self.add_to_totals(1, time, time, time);
        if self.buckets.is_empty() { self.keep(time) } else { self.count_in_bucket(time, 1) }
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
        self.give_up_kept();
        self.count_in_bucket(mean, count);
    }

    /// As if the other's durations had been added to these.
    pub fn absorb(&mut self, other: Self) {
        if other.buckets.is_empty() {
            return other.kept.into_iter().for_each(|time| self.add(time));
        }
        self.add_to_totals(other.count, other.total, other.min, other.max);
        self.give_up_kept();
        self.buckets.resize(self.buckets.len().max(other.buckets.len()), 0);
        for (own, count) in self.buckets.iter_mut().zip(other.buckets) {
            *own = own.saturating_add(count);
        }
    }

    #[inline]
    fn add_to_totals(&mut self, count: u64, total: u64, min: u64, max: u64) {
        self.min = if self.count == 0 { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        (self.count, self.total) = (self.count.saturating_add(count), self.total.saturating_add(total));
    }

    fn give_up_kept(&mut self) {
        while let Some(earlier) = self.kept.pop() {
            self.count_in_bucket(earlier, 1);
        }
    }

    #[inline]
    fn count_in_bucket(&mut self, time: u64, count: u64) {
        let shift = (time | 1).ilog2().saturating_sub(PRECISION);
        let bucket = ((u64::from(shift) << PRECISION) + (time >> shift)) as usize;
        if bucket >= self.buckets.len() {
            self.add_buckets(bucket + 1);
        }
        self.buckets[bucket] = self.buckets[bucket].saturating_add(count);
    }

    #[cold]
    fn add_buckets(&mut self, count: usize) {
        self.buckets.resize(count, 0);
    }

    /// The least duration that this percentage of all do not exceed.
    pub fn quantile(&self, percent: u64) -> Option<u64> {
        let mut rank = self.count.saturating_mul(percent).div_ceil(100).checked_sub(1)?;
        if !self.kept.is_empty() {
            return Some(*self.kept.clone().select_nth_unstable(rank as usize).1);
        }
        for (bucket, &count) in (0u64..).zip(&self.buckets) {
            if rank < count {
                let shift = (bucket >> PRECISION).saturating_sub(1);
                let middle = ((bucket - (shift << PRECISION)) << shift) + (1 << shift) / 2;
                return Some(middle.clamp(self.min, self.max));
            }
            rank -= count;
        }
        None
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
