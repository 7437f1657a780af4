//! Running totals of durations.

use super::table::Cell;

#[derive(Clone, Copy)]
pub(super) struct Times {
    pub count: u64,
    pub total: u64,
    min: u64,
    max: u64,
}

impl Default for Times {
    fn default() -> Self {
        Self { count: 0, total: 0, min: u64::MAX, max: 0 }
    }
}

impl Times {
    pub fn add(&mut self, time: u64) {
        self.merge(Self { count: 1, total: time, min: time, max: time });
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// Total, mean, minimum and maximum.
    pub fn cells(&self) -> [Cell; 4] {
        match self.total.checked_div(self.count) {
            Some(mean) => [self.total, mean, self.min, self.max].map(Cell::Time),
            None => [const { Cell::Missing }; 4],
        }
    }
}
