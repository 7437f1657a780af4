//! The commands whose events we hold, and how each becomes a record.
//!
//! Events are polled. A callback would not do, since a program may exit before NVIDIA's driver runs it.

use std::borrow::Cow;

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::note::{self, CallId, Note, Work};

use super::clock::Stamps;
use super::{Hook, Timing, driver};
use crate::scope::{Scope, is_in_signal_handler};
use crate::timed::{InFlightCount, OwnedCommand};
use crate::{clock, heap, thread};

/// For one queue.
const MOST_PENDING: usize = 1 << 16;

pub(super) struct Pending {
    /// We hold one reference.
    pub event: cl_event,
    pub subject: OwnedCommand,
    pub appended_by: Option<CallId>,
    /// On the host's clock, before the driver had the command.
    pub enqueued: u64,
    pub _in_flight: InFlightCount,
}

/// Why a command has no record.
#[derive(Clone, Copy)]
pub(super) enum Untimed {
    NoProfiling,
    TooMany,
    NoMemory,
    CommandBuffer,
    Refused(cl_error),
    Failed,
    NoTimestamps,
    Unfinished,
}

impl Timing {
    /// Programs read these reasons in JSON and CSV, so they stay as they are.
    pub(super) fn report(&self, why: Untimed) {
        let reason = match why {
            Untimed::NoProfiling => "its queue could not be given profiling",
            Untimed::TooMany => "too much work was in flight",
            Untimed::NoMemory => "the process was out of memory",
            Untimed::CommandBuffer => "it is a command buffer",
            Untimed::Refused(error) => {
                let name = self
                    .stream
                    .plans()
                    .and_then(|plans| plans.schema.status_name(error.0.cast_unsigned().into()));
                let name = name.map_or_else(|| Cow::Owned(error.0.to_string()), Cow::Borrowed);
                &format!("the driver refused a call that timing needs: {name}")
            }
            Untimed::Failed => "it ended with an error",
            Untimed::NoTimestamps => "the driver said that it had ended, but gave no timestamps",
            Untimed::Unfinished => "it had not finished when the process ended",
        };
        self.stream.write_note(&Note::Untimed { reason, count: 1 });
    }

    pub(super) fn has_room(&self, queue: cl_command_queue) -> Result<(), Untimed> {
        match self
            .with(|known| known.queues.get(&queue).filter(|it| it.has_profiling).map(|it| it.pending.len()))
        {
            None => Err(Untimed::NoProfiling),
            Some(MOST_PENDING..) => Err(Untimed::TooMany),
            Some(_) if heap::is_short() => Err(Untimed::NoMemory),
            Some(_) => Ok(()),
        }
    }

    pub(super) fn add(&self, queue: cl_command_queue, command: Pending) {
        let is_first = self.with(|known| {
            known.queues.get_mut(&queue)?.pending.push_back(command);
            known.busy.insert(queue);
            Some(!std::mem::replace(&mut known.finishes_at_exit, true))
        });
        if is_first == Some(true) {
            // SAFETY: a preloaded library is never unloaded. This runs before the handlers that the driver has by now.
            unsafe { libc::atexit(finish_at_exit) };
        }
    }

    /// Records the queue's commands up to the first that is not complete.
    pub(super) fn collect(&self, queue: cl_command_queue) {
        while let Some(command) = self.take(queue) {
            if let Some(running) = self.record_if_ended(queue, command) {
                self.with(|known| {
                    known.queues.get_mut(&queue)?.pending.push_front(running);
                    Some(known.busy.insert(queue))
                });
                return;
            }
        }
    }

    pub(super) fn collect_all(&self) {
        for queue in self.busy_queues() {
            self.collect(queue);
        }
    }

    /// Whether one of the event's references is ours.
    pub(super) fn holds(&self, queue: cl_command_queue, event: cl_event) -> bool {
        self.with(|known| known.queues.get(&queue)?.pending.iter().rfind(|it| it.event == event).map(drop))
            .is_some()
    }

    fn busy_queues(&self) -> Vec<cl_command_queue> {
        self.with(|known| Some(known.busy.iter().copied().collect())).unwrap_or_default()
    }

    fn take(&self, queue: cl_command_queue) -> Option<Pending> {
        self.with(|known| {
            let oldest = known.queues.get_mut(&queue)?.pending.pop_front();
            if oldest.is_none() {
                known.busy.remove(&queue);
            }
            oldest
        })
    }

    /// Gives back a command that is still to end.
    fn record_if_ended(&self, queue: cl_command_queue, command: Pending) -> Option<Pending> {
        let event = command.event;
        // SAFETY: we hold the event, and this query is answered with a `cl_int`.
        let outcome = match unsafe { driver::event_info::<cl_int>(event, CL_EVENT_COMMAND_EXECUTION_STATUS) }
        {
            Ok(1..) => return Some(command),
            Ok(0) => self.record(queue, &command),
            Ok(..0) => Err(Untimed::Failed),
            Err(error) => Err(Untimed::Refused(error)),
        };
        if let Err(why) = outcome {
            self.report(why);
        }
        // SAFETY: this reference is ours.
        _ = unsafe { driver::call(clReleaseEvent { event }) };
        None
    }

    fn record(&self, queue: cl_command_queue, command: &Pending) -> Result<(), Untimed> {
        let seen = command.enqueued..clock::now();
        // SAFETY: we hold the event.
        let stamp = |name| unsafe { driver::timestamp(command.event, name) }.map_err(Untimed::Refused);
        let run = stamp(CL_PROFILING_COMMAND_START)?..stamp(CL_PROFILING_COMMAND_END)?;
        let stamps = Stamps { queued: stamp(CL_PROFILING_COMMAND_QUEUED)?, run };
        let time = self.with(|known| {
            let device = known.queues.get(&queue)?.device;
            known.offsets.entry(device).or_default().place(stamps, seen)
        });
        let time = time.ok_or(Untimed::NoTimestamps)?;
        self.stream.write_note(&Note::Work(Work {
            command: command.subject.borrowed(),
            queue: note::Queue::Queue(queue.0.addr() as u64),
            start: time.start,
            end: time.end,
            appended_by: command.appended_by,
            counters: Vec::new(),
        }));
        Ok(())
    }
}

extern "C" fn finish_at_exit() {
    let _scope = Scope::enter();
    let Some(timing) = Timing::get() else { return };
    // The interrupted code may hold a lock of the driver's or of `malloc`. The file's header counts what is left.
    if is_in_signal_handler() || thread::current_call(timing.stream).is_some() {
        return;
    }
    for queue in timing.busy_queues() {
        while let Some(command) = timing.take(queue) {
            if timing.record_if_ended(queue, command).is_some() {
                timing.report(Untimed::Unfinished);
            }
        }
    }
}

/// After a wait, commands are complete.
pub(super) struct Collects;

impl<F: Function> Hook<F> for Collects {
    unsafe fn around(call: F, timing: &Timing, next: &mut dyn FnMut(F) -> F::Output) -> F::Output {
        let result = next(call);
        timing.collect_all();
        result
    }
}

/// An event may keep its queue, its context and its buffers alive, so ours go first.
pub(super) struct Releases;

impl<F: Function> Hook<F> for Releases {
    unsafe fn around(call: F, timing: &Timing, next: &mut dyn FnMut(F) -> F::Output) -> F::Output {
        timing.collect_all();
        next(call)
    }
}
