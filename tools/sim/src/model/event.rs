//! Events, plain and counter-based.

use ze_tracing::*;

use super::List;
use super::command::Action;
use crate::clock::Span;
use crate::refusal::{Answer, Refusal};
use crate::settings::SETTINGS;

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
    /// Whether a host wait for it shows what kernels have printed.
    pub flushes_output: bool,
    /// Whether it was ever used outside in-order immediate lists. Intel's driver then keeps it a plain event.
    pub stays_plain: bool,
    /// Whether a poll waits for its kernel.
    pub blocks_polls: bool,
}

impl Event {
    pub fn new(traits: Traits, pool: ze_event_pool_handle_t) -> Self {
        Self {
            traits,
            pool,
            signal: None,
            promised: 0,
            delivered: 0,
            flushes_output: false,
            stays_plain: false,
            blocks_polls: false,
        }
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

    fn has_timestamps(&self) -> bool {
        let kinds = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP;
        (self.traits.flags & kinds).0 != 0
    }

    pub fn check_timestamps(&self) -> Answer {
        Refusal::argument("a timestamp query on an event without timestamps").unless(self.has_timestamps())
    }

    /// Checks that a command of `list` may signal it.
    pub fn check_signal_from(&self, list: &List) -> Answer {
        Refusal::argument("an event of another context").unless(self.traits.context == list.context)?;
        let Some(flags) = self.traits.counter_based else { return Ok(()) };
        Refusal::argument("a counter-based event on a list that is not in order").unless(list.in_order)?;
        let kind = if list.is_immediate() {
            ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE
        } else {
            ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE
        };
        Refusal::argument("a counter-based event that was made for the other kind of list")
            .unless(flags.contains(kind))
    }

    /// Notes that `action` was appended, and will signal this event.
    pub fn attach(&mut self, action: &Action, on_in_order_immediate_list: bool) {
        self.flushes_output |= action.prints();
        self.stays_plain |= !on_in_order_immediate_list;
        let counts = self.traits.counter_based.is_some() || !self.stays_plain;
        self.blocks_polls =
            SETTINGS.blocking_polls && counts && self.has_timestamps() && matches!(action, Action::Launch(_));
    }

    pub fn check_settable(&self) -> Answer {
        Refusal::argument("a reset or host signal of a counter-based event")
            .unless(self.traits.counter_based.is_none())
    }
}
