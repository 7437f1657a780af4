//! Events, plain and counter-based.

use ze_tracing::*;

use crate::clock::Span;
use crate::refusal::{Answer, Refusal};

/// What an event inherits from its pool.
#[derive(Clone, Copy)]
pub struct Traits {
    pub context: ze_context_handle_t,
    pub flags: ze_event_pool_flags_t,
    pub counter_based: Option<ze_event_counter_based_flags_t>,
    pub capacity: u32,
}

pub struct Event {
    pub traits: Traits,
    pub pool: ze_event_pool_handle_t,
    /// The command that signalled it last, unless a reset came later.
    pub signal: Option<Span>,
    /// How many signals were submitted, and the latest of them to happen.
    pub promised: u64,
    pub delivered: u64,
}

impl Event {
    pub fn new(traits: Traits, pool: ze_event_pool_handle_t) -> Self {
        Self { traits, pool, signal: None, promised: 0, delivered: 0 }
    }

    /// Whether a wait is over that began when `promised` signals had been submitted.
    pub fn satisfies(&self, promised: u64) -> bool {
        match self.traits.counter_based {
            Some(_) => self.delivered >= promised,
            None => self.signal.is_some(),
        }
    }

    pub fn is_signalled(&self) -> bool {
        self.satisfies(self.promised)
    }

    pub fn check_timestamps(&self) -> Answer {
        let kinds = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP;
        Refusal::argument("a timestamp query on an event without timestamps")
            .unless((self.traits.flags & kinds).0 != 0)
    }

    pub fn check_settable(&self) -> Answer {
        Refusal::argument("a reset or host signal of a counter-based event")
            .unless(self.traits.counter_based.is_none())
    }
}
