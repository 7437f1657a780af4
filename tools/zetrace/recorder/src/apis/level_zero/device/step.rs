//! One append, as far as timing cares.

use ze_tracing::*;

use super::untimed::Untimed;
use super::work::AppendedWork;

#[derive(Clone)]
pub struct Step {
    pub job: Job,
    pub event: EventUse,
}

#[derive(Clone)]
pub enum Job {
    Timed(AppendedWork),
    /// Counted each time that it runs.
    Untimed(Untimed),
    /// Neither a kernel nor a transfer.
    Other,
}

/// What a step does to an event of the program's.
#[derive(Clone, Copy)]
pub enum EventUse {
    None,
    /// Signals it when the step has ended.
    Signals(ze_event_handle_t),
    /// Signals it when the step and all earlier ones of its list have ended.
    SignalsLast(ze_event_handle_t),
    /// Resets it, or may signal it at a time that we do not know.
    Disturbs(ze_event_handle_t),
}
