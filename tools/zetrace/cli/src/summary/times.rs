//! Running totals of durations, with their quantiles.

use crate::table::Cell;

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
    #[inline]
    pub fn add(&mut self, time: u64) {
        self.min = if self.count == 0 { time } else { self.min.min(time) };
        (self.count, self.total, self.max) =
            (self.count.saturating_add(1), self.total.saturating_add(time), self.max.max(time));
        if self.buckets.is_empty() && self.kept.len() < MOST_KEPT {
            return self.kept.push(time);
        }
        self.count_in_buckets(time, 1);
    }

    /// Of these only the total is known, so each is taken to last the mean.
    pub fn add_many(&mut self, count: u64, total: u64) {
        let Some(mean) = total.checked_div(count) else { return };
        self.min = if self.count == 0 { mean } else { self.min.min(mean) };
        (self.count, self.total, self.max) =
            (self.count.saturating_add(count), self.total.saturating_add(total), self.max.max(mean));
        self.count_in_buckets(mean, count);
    }

    #[inline]
    fn count_in_buckets(&mut self, time: u64, count: u64) {
        while let Some(earlier) = self.kept.pop() {
            self.count_in_bucket(earlier, 1);
        }
        self.count_in_bucket(time, count);
    }

    #[inline]
    fn count_in_bucket(&mut self, time: u64, count: u64) {
        let shift = (time | 1).ilog2().saturating_sub(PRECISION);
        let bucket = ((u64::from(shift) << PRECISION) + (time >> shift)) as usize;
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] = self.buckets[bucket].saturating_add(count);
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
    #[test]
    fn quantiles_are_exact_for_few_and_close_for_many() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 100, 1024, 1025, 50_000] {
            let mut all = Vec::from_iter((0..count).map(|_| random.u64(..) >> random.u32(..64)));
            let mut times = super::Times::default();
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
