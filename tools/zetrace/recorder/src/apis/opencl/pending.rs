//! The commands whose events we hold, and how each becomes a record.
//!
//! Events are polled. A callback would not do, since a program may exit before NVIDIA's driver runs it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::note::{self, CallId, Work};
use zetrace_format::untimed::Reason;

use super::clock::Stamps;
use super::{KNOWN, driver, schema, stream, with};
use crate::os::{clock, heap};
use crate::timing::Unfinished;
use crate::timing::hook::{Hook, Next};
use crate::timing::work::{self, InFlightCount, OwnedCommand, count_untimed};

/// For one queue.
const MOST_PENDING: usize = 1 << 16;

pub struct Pending {
    /// We hold one reference.
    pub event: cl_event,
    pub subject: OwnedCommand,
    pub appended_by: Option<CallId>,
    /// On the host's clock, before the driver had the command.
    pub enqueued: u64,
    pub _in_flight: InFlightCount,
}

pub fn count_refused(error: cl_error) {
    let name = schema().status_name(error.0.cast_unsigned().into());
    count_untimed(stream(), Reason::Refused, &name.map_or_else(|| error.0.to_string(), String::from));
}

pub fn has_room(queue: cl_command_queue) -> Result<(), Reason> {
    match with(|known| known.queues.get(&queue).filter(|it| it.has_profiling).map(|it| it.pending.len())) {
        None => Err(Reason::NoProfiling),
        Some(MOST_PENDING..) => Err(Reason::TooMany),
        Some(_) if heap::is_short() => Err(Reason::NoMemory),
        Some(_) => Ok(()),
    }
}

pub fn add(queue: cl_command_queue, command: Pending) {
    with(|known| {
        known.queues.get_mut(&queue)?.pending.push_back(command);
        Some(known.busy.insert(queue))
    });
    AllQueues::finish_at_exit();
}

/// Records the queue's commands up to the first that is not complete.
pub fn collect(queue: cl_command_queue) {
    while let Some(command) = take(queue) {
        if let Some(running) = record_if_ended(queue, command) {
            with(|known| {
                known.queues.get_mut(&queue)?.pending.push_front(running);
                Some(known.busy.insert(queue))
            });
            return;
        }
    }
}

pub fn collect_all() {
    for queue in busy_queues() {
        collect(queue);
    }
}

/// Whether one of the event's references is ours.
pub fn holds(queue: cl_command_queue, event: cl_event) -> bool {
    with(|known| known.queues.get(&queue)?.pending.iter().rfind(|it| it.event == event).map(drop)).is_some()
}

fn busy_queues() -> Vec<cl_command_queue> {
    with(|known| Some(known.busy.iter().copied().collect())).unwrap_or_default()
}

fn take(queue: cl_command_queue) -> Option<Pending> {
    with(|known| {
        let oldest = known.queues.get_mut(&queue)?.pending.pop_front();
        if oldest.is_none() {
            known.busy.remove(&queue);
        }
        oldest
    })
}

/// Gives back a command that is still to end.
fn record_if_ended(queue: cl_command_queue, command: Pending) -> Option<Pending> {
    let event = command.event;
    // SAFETY: we hold the event, and this query is answered with a `cl_int`.
    match unsafe { driver::event_info::<cl_int>(event, CL_EVENT_COMMAND_EXECUTION_STATUS) } {
        Ok(1..) => return Some(command),
        Ok(0) => record(queue, &command).unwrap_or_else(count_refused),
        Ok(..0) => count_untimed(stream(), Reason::Failed, ""),
        Err(error) => count_refused(error),
    }
    // SAFETY: this reference is ours.
    _ = unsafe { driver::call(clReleaseEvent { event }) };
    None
}

fn record(queue: cl_command_queue, command: &Pending) -> Result<(), cl_error> {
    let seen = command.enqueued..clock::now();
    // SAFETY: we hold the event.
    let stamp = |name| unsafe { driver::timestamp(command.event, name) };
    let run = stamp(CL_PROFILING_COMMAND_START)?..stamp(CL_PROFILING_COMMAND_END)?;
    let stamps = Stamps { queued: stamp(CL_PROFILING_COMMAND_QUEUED)?, run };
    let time = with(|known| {
        let device = known.queues.get(&queue)?.device;
        known.offsets.entry(device).or_default().place(stamps, seen)
    });
    let (queue, appended_by) = (note::Queue::Queue(queue.0.addr() as u64), command.appended_by);
    let (command, counters) = (command.subject.borrowed(), Vec::new());
    match time {
        Some(Range { start, end }) => {
            work::record(stream(), Work { command, queue, start, end, appended_by, counters })
        }
        None => count_untimed(stream(), Reason::NoTimestamps, ""),
    }
    Ok(())
}

struct AllQueues;

impl Unfinished for AllQueues {
    fn is_watched() -> &'static AtomicBool {
        static IS_WATCHED: AtomicBool = AtomicBool::new(false);
        &IS_WATCHED
    }

    fn finish() {
        for queue in KNOWN.get().map(|_| busy_queues()).unwrap_or_default() {
            while let Some(command) = take(queue) {
                if record_if_ended(queue, command).is_some() {
                    count_untimed(stream(), Reason::Unfinished, "");
                }
            }
        }
    }
}

/// An event may keep its queue, its context and its buffers alive, so ours go first.
pub struct Releases;

impl<F: Function> Hook<F> for Releases {
    unsafe fn around(call: F, next: Next<'_, F>) -> F::Output {
        collect_all();
        next(call)
    }
}
