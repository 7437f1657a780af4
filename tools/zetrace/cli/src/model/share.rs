//! Counts events off into batches, which go to each of several workers in turn.

const EVENTS_IN_A_BATCH: u64 = 1 << 12;

/// One worker's place in the trace.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    worker: u64,
    workers: u64,
    pub events: u64,
}

impl Share {
    pub fn new(worker: usize, workers: usize) -> Self {
        Self { worker: worker as u64, workers: workers as u64, events: 0 }
    }

    pub fn batch(self) -> u64 {
        self.events / EVENTS_IN_A_BATCH
    }

    /// Whether the current batch is this worker's.
    pub fn is_mine(self) -> bool {
        self.batch() % self.workers == self.worker
    }

    pub fn left_in_batch(self) -> usize {
        (EVENTS_IN_A_BATCH - self.events % EVENTS_IN_A_BATCH) as usize
    }

    /// Moves on by no more than is left in the batch, and says whether that has ended.
    pub fn advance(&mut self, events: usize) -> bool {
        self.events += events as u64;
        self.events.is_multiple_of(EVENTS_IN_A_BATCH)
    }
}
