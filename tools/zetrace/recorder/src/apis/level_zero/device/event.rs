//! What timing knows of the program's events.

use ze_tracing::*;

use super::Timing;
use super::list::{ListKind, ListProperties};
use super::ticket::Ticket;

/// What an event was created as.
#[derive(Clone, Copy)]
pub struct EventKind {
    pub context: ze_context_handle_t,
    pub has_timestamps: bool,
    /// For a counter-based event, the flags that say which lists it is for.
    pub counter: Option<ze_event_counter_based_flags_t>,
}

impl EventKind {
    pub fn of_pool(
        context: ze_context_handle_t,
        flags: ze_event_pool_flags_t,
        counter: Option<ze_event_pool_counter_based_exp_flags_t>,
    ) -> Self {
        let has_timestamps = flags.contains(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP)
            || flags.contains(ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP);
        // A pool's two flags have the values of an event's.
        Self {
            context,
            has_timestamps,
            counter: counter.map(|flags| ze_event_counter_based_flags_t(flags.0)),
        }
    }

    pub fn counter_based(context: ze_context_handle_t, flags: ze_event_counter_based_flags_t) -> Self {
        let has_timestamps = flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP)
            || flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP);
        Self { context, has_timestamps, counter: Some(flags) }
    }

    /// Whether any driver lets a command of that list signal the event.
    pub fn suits(self, list: ListProperties) -> bool {
        let counter_suits = |flags: ze_event_counter_based_flags_t| {
            let for_regular = flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE);
            let for_immediate = flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE) || !for_regular;
            list.is_in_order && if list.kind == ListKind::Immediate { for_immediate } else { for_regular }
        };
        self.context == list.place.context && self.counter.is_none_or(counter_suits)
    }
}

pub struct Event {
    pub kind: EventKind,
    pool: ze_event_pool_handle_t,
    /// False only from its creation, or a reset on the host, until the next use.
    pub may_be_signalled: bool,
    pub ticket: Option<Ticket>,
}

pub struct Pool {
    pub kind: EventKind,
    events: usize,
}

impl Timing {
    pub fn add_pool(&self, pool: ze_event_pool_handle_t, kind: EventKind) {
        self.pools.insert(pool, Pool { kind, events: 0 });
    }

    /// Programs do destroy pools before their events, which then must not be read.
    pub fn remove_pool(&self, pool: ze_event_pool_handle_t) {
        if self.pools.remove(pool).is_some_and(|pool| pool.events > 0) {
            for event in self.events.remove_if(|event| event.pool == pool) {
                self.cancel(event.ticket);
            }
        }
    }

    pub fn add_event(&self, event: ze_event_handle_t, kind: EventKind) {
        let pool = ze_event_pool_handle_t::NULL;
        self.events.insert(event, Event { kind, pool, may_be_signalled: false, ticket: None });
    }

    pub fn add_pooled_event(&self, event: ze_event_handle_t, pool: ze_event_pool_handle_t) {
        let kind = self.pools.with(pool, |pool| {
            pool.events += 1;
            pool.kind
        });
        if let Some(kind) = kind {
            self.events.insert(event, Event { kind, pool, may_be_signalled: false, ticket: None });
        }
    }

    pub fn remove_event(&self, event: ze_event_handle_t) {
        if let Some(event) = self.events.remove(event) {
            self.cancel(event.ticket);
            self.pools.with(event.pool, |pool| pool.events = pool.events.saturating_sub(1));
        }
    }

    /// Something is about to reset or signal the event, in a way that says nothing about our work.
    pub fn disturb_event(&self, event: ze_event_handle_t) {
        let ticket = self.events.with(event, |event| {
            event.may_be_signalled = true;
            event.ticket.take()
        });
        self.cancel(ticket.flatten());
    }

    /// Gives the run that signals an event its last chance to read it.
    pub fn cancel(&self, ticket: Option<Ticket>) {
        if let Some(Ticket { engine, signaller: Some(serial), .. }) = ticket {
            self.engines.with(engine, |engine| engine.let_go_of_event(serial));
        }
    }
}
