//! Names for engines and their steps, and for what a wait proves of those.

use std::ops::Range;

use ze_tracing::*;
use zetrace_format::note::Queue;

use super::handles::Handle;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EngineId(pub Queue);

impl EngineId {
    pub fn of_queue(queue: ze_command_queue_handle_t) -> Self {
        Self(Queue::Queue(queue.0.addr() as u64))
    }

    pub fn of_list(list: ze_command_list_handle_t) -> Self {
        Self(Queue::Immediate(list.0.addr() as u64))
    }
}

impl Handle for EngineId {
    fn address(self) -> usize {
        self.0.address() as usize
    }
}

/// Numbers an engine's steps in the order of their submission.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial(pub u64);

impl Serial {
    pub const FIRST: Self = Self(0);
    pub const ALL: Range<Self> = Self::FIRST..Self(u64::MAX);

    pub fn plus(self, steps: usize) -> Self {
        Self(self.0 + steps as u64)
    }
}

/// What a successful wait for an event, a fence or an engine says about the work in flight.
#[derive(Clone)]
pub struct Ticket {
    pub engine: EngineId,
    /// The runs that have then ended, with all that we appended around them.
    pub ended: Range<Serial>,
    /// The step that signals the event.
    pub signaller: Option<Serial>,
    /// False if the event may be signalled from before, so that a wait proves nothing.
    pub is_proof: bool,
}
