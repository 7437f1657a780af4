//! Spreads the work of one queue over rows, since viewers drop slices that overlap without nesting.

use std::collections::BTreeMap;

/// Work arrives only roughly in order, so each lane remembers this many slices.
const REMEMBERED: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Lanes(Vec<Lane>);

#[derive(Default)]
struct Lane {
    /// Ends by start.
    slices: BTreeMap<u64, u64>,
    /// The end of what has been forgotten.
    floor: u64,
}

impl Lanes {
    /// When the latest slice of the first lane ends.
    pub fn end(&self) -> u64 {
        self.0.first().and_then(|lane| lane.slices.last_key_value()).map_or(0, |(_, &end)| end)
    }

    /// The first lane that is free for that time.
    pub fn place(&mut self, start: u64, end: u64) -> usize {
        let index = self.0.iter().position(|lane| lane.is_free(start, end)).unwrap_or_else(|| {
            self.0.push(Lane::default());
            self.0.len() - 1
        });
        let lane = &mut self.0[index];
        lane.slices.insert(start, end);
        if lane.slices.len() > REMEMBERED {
            lane.floor = lane.slices.pop_first().map_or(lane.floor, |(_, end)| end);
        }
        index
    }
}

impl Lane {
    /// A slice may not end just as one that is written already starts: viewers would pair the wrong ends.
    fn is_free(&self, start: u64, end: u64) -> bool {
        start >= self.floor
            && self.slices.range(..=end).next_back().is_none_or(|(_, &earlier)| earlier <= start)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_overlaps_open_a_lane() {
        let mut lanes = super::Lanes::default();
        let placed = [(10, 20), (20, 30), (0, 5), (15, 25), (6, 9), (0, 99), (30, 31)]
            .map(|(start, end)| lanes.place(start, end));
        assert_eq!(placed, [0, 0, 0, 1, 0, 2, 0]);
    }
}
