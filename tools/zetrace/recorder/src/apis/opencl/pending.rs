//! The commands whose events we hold, and how each becomes a record.
//!
//! Events are polled, since a program may exit before NVIDIA's driver runs a callback. But an event keeps its queue,
//! its context and its buffers alive. So once the program lets go of one of those, callbacks end our references too.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicBool;

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::note::{self, CallId, Work};
use zetrace_format::untimed::Reason;

use super::clock::Stamps;
use super::{KNOWN, driver, schema, stream, with};
use crate::os::guard::guarded_aside;
use crate::os::{clock, heap};
use crate::timing::hook::{Hook, Next};
use crate::timing::work::{self, InFlightCount, OwnedCommand, count_untimed};
use crate::timing::{PATIENCE, Unfinished, retry};
use crate::write::thread;

/// For one queue.
const MOST_PENDING: usize = 1 << 16;
/// How many commands of an out-of-order queue one wait looks at, past those that it names. The next wait goes on from there.
const MOST_SWEPT: usize = 256;
/// A wait stops looking at other queues once it has found so many whose work goes on.
const MOST_STILL_BUSY: usize = 8;

pub struct Command {
    pub subject: OwnedCommand,
    pub appended_by: Option<CallId>,
    /// On the host's clock, before the driver had the command.
    pub enqueued: u64,
    pub _in_flight: InFlightCount,
}

/// We hold one reference to its event.
pub struct Pending {
    queue: cl_command_queue,
    serial: u64,
    /// `None` while a [`Claim`] has it.
    command: Option<Command>,
    /// The thread of that claim.
    claimant: u32,
    /// Whether that thread is to look at the event again, for another thread's sake.
    is_due: bool,
}

/// The events of one queue's commands.
#[derive(Default)]
pub struct Line {
    /// Oldest first.
    events: BTreeMap<u64, cl_event>,
    next: u64,
    /// Where the last sweep has ended.
    swept: u64,
}

pub fn count_refused(error: cl_error) {
    let name = schema().status_name(error.0.cast_unsigned().into());
    count_untimed(stream(), Reason::Refused, &name.map_or_else(|| error.0.to_string(), String::from));
}

pub fn has_room(queue: cl_command_queue) -> Result<(), Reason> {
    match with(|known| {
        known.queues.get(&queue).filter(|it| it.has_profiling).map(|it| it.pending.events.len())
    }) {
        None => Err(Reason::NoProfiling),
        Some(MOST_PENDING..) => Err(Reason::TooMany),
        Some(_) if heap::is_short() => Err(Reason::NoMemory),
        Some(_) => Ok(()),
    }
}

pub fn add(queue: cl_command_queue, event: cl_event, command: Command) {
    with(|known| {
        let line = &mut known.queues.get_mut(&queue)?.pending;
        line.next += 1;
        line.events.insert(line.next, event);
        let pending =
            Pending { queue, serial: line.next, command: Some(command), claimant: 0, is_due: false };
        known.commands.insert(event, pending);
        known.unwatched.insert(event);
        Some(known.busy.insert(queue))
    });
    AllQueues::finish_at_exit();
}

/// The sole right to use our reference to an event. The command stays listed meanwhile.
pub struct Claim {
    event: cl_event,
    queue: cl_command_queue,
    /// `None` once it has ended.
    command: Option<Command>,
}

enum Attempt {
    Claimed(Claim),
    /// This thread has the claim, and will look at the event again.
    Taken(u32),
    Gone,
}

fn claim(event: cl_event) -> Attempt {
    let thread = thread::id();
    let attempt = with(|known| {
        let pending = known.commands.get_mut(&event)?;
        pending.is_due = pending.command.is_none();
        Some(match pending.command.take() {
            None => Attempt::Taken(pending.claimant),
            command => {
                pending.claimant = thread;
                Attempt::Claimed(Claim { event, queue: pending.queue, command })
            }
        })
    });
    attempt.unwrap_or(Attempt::Gone)
}

/// Waits for another thread's claim to end. `None` if we hold no reference.
pub fn claim_patiently(event: cl_event) -> Option<Claim> {
    let mut claimed = None;
    retry(PATIENCE, || match claim(event) {
        Attempt::Taken(claimant) => claimant == thread::id(),
        Attempt::Gone => true,
        Attempt::Claimed(claim) => claimed.replace(claim).is_none(),
    });
    claimed
}

impl Claim {
    /// Records the command and lets go of its event, if it has ended. Says whether it has.
    fn record_if_ended(&mut self) -> bool {
        let (event, Some(command)) = (self.event, &self.command) else { return true };
        // SAFETY: we hold the event, and this query is answered with a `cl_int`.
        match unsafe { driver::event_info::<cl_int>(event, CL_EVENT_COMMAND_EXECUTION_STATUS) } {
            Ok(1..) => return false,
            Ok(0) => record(self.queue, event, command).unwrap_or_else(count_refused),
            Ok(..0) => count_untimed(stream(), Reason::Failed, ""),
            Err(error) => count_refused(error),
        }
        self.command = None;
        true
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let (event, queue) = (self.event, self.queue);
        while self.command.is_some() {
            let is_due = with(|known| {
                let pending = known.commands.get_mut(&event)?;
                if !pending.is_due {
                    pending.command = self.command.take();
                }
                Some(std::mem::take(&mut pending.is_due))
            });
            if is_due != Some(true) {
                return;
            }
            self.record_if_ended();
        }
        let serial = with(|known| Some(known.commands.get(&event)?.serial));
        // SAFETY: this reference is ours.
        _ = unsafe { driver::call(clReleaseEvent { event }) };
        with(|known| {
            // A new event may have the address already.
            if known.commands.get(&event).is_some_and(|it| it.queue == queue && Some(it.serial) == serial) {
                known.commands.remove(&event);
                known.unwatched.remove(&event);
            }
            let line = &mut known.queues.get_mut(&queue)?.pending;
            line.events.remove(&serial?);
            Some(line.events.is_empty() && known.busy.remove(&queue))
        });
    }
}

/// Whether the command is not known to be running.
fn look_at(event: cl_event) -> bool {
    match claim(event) {
        Attempt::Claimed(mut claim) => claim.record_if_ended(),
        Attempt::Taken(_) | Attempt::Gone => true,
    }
}

/// The program has waited for this event, or asked about it, and may end its process next.
pub fn collect_named(event: cl_event) {
    if let Some(mut claim) = claim_patiently(event) {
        claim.record_if_ended();
    }
}

fn events_of(queue: cl_command_queue, from: u64, most: usize) -> Vec<(u64, cl_event)> {
    let list =
        |line: &Line| line.events.range(from..).take(most).map(|(&serial, &event)| (serial, event)).collect();
    with(|known| Some(list(&known.queues.get(&queue)?.pending))).unwrap_or_default()
}

/// Records the queue's commands up to the first that is not complete.
pub fn collect(queue: cl_command_queue) {
    let mut from = 0;
    while let [(serial, event)] = events_of(queue, from, 1)[..]
        && look_at(event)
    {
        from = serial + 1;
    }
}

/// After a wait for this event or queue.
pub fn collect_awaited(object: *mut c_void) {
    let queue = with(|known| Some(known.commands.get(&cl_event(object))?.queue));
    collect_named(cl_event(object));
    sweep(queue.unwrap_or(cl_command_queue(object)));
}

/// Work in any queue may have ended during a wait. The busy queues take turns, so that their number adds no cost.
pub fn collect_others() {
    let mut still_busy = 0;
    for _ in 0..with(|known| Some(known.busy.len())).unwrap_or(0) {
        let next = with(|known| {
            let later = known.busy.range((known.swept_queue.map_or(Unbounded, Excluded), Unbounded)).next();
            known.swept_queue = later.or(known.busy.first()).copied();
            known.swept_queue
        });
        let Some(queue) = next.filter(|_| still_busy < MOST_STILL_BUSY) else { return };
        sweep(queue);
        still_busy += usize::from(with(|known| Some(known.busy.contains(&queue))) == Some(true));
    }
}

fn sweep(queue: cl_command_queue) {
    collect(queue);
    let Some(from) = with(|known| Some(known.queues.get(&queue).filter(|it| !it.is_in_order)?.pending.swept))
    else {
        return;
    };
    let events = events_of(queue, from, MOST_SWEPT);
    let swept = events.get(MOST_SWEPT - 1).map_or(0, |&(serial, _)| serial);
    with(|known| known.queues.get_mut(&queue).map(|queue| queue.pending.swept = swept));
    for (_, event) in events {
        look_at(event);
    }
}

/// Before the program reads the reference count of a queue, or with `None` of a context.
pub fn let_go_of_ended(queue: Option<cl_command_queue>) {
    for queue in queue.map_or_else(busy_queues, |queue| vec![queue]) {
        for (_, event) in events_of(queue, 0, usize::MAX) {
            collect_named(event);
        }
    }
}

fn busy_queues() -> Vec<cl_command_queue> {
    with(|known| Some(known.busy.iter().copied().collect())).unwrap_or_default()
}

fn record(queue: cl_command_queue, event: cl_event, command: &Command) -> Result<(), cl_error> {
    let seen = command.enqueued..clock::now();
    // SAFETY: we hold the event.
    let stamp = |name| unsafe { driver::timestamp(event, name) };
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
            for (_, event) in events_of(queue, 0, usize::MAX) {
                if let Some(mut claim) = claim_patiently(event)
                    && !claim.record_if_ended()
                {
                    count_untimed(stream(), Reason::Unfinished, "");
                    claim.command = None;
                }
            }
        }
    }
}

/// Our references end before the program's, or else with their commands.
pub struct Releases;

impl<F: Function> Hook<F> for Releases {
    unsafe fn around(call: F, next: Next<'_, F>) -> F::Output {
        for event in with(|known| Some(std::mem::take(&mut known.unwatched))).unwrap_or_default() {
            if let Some(mut claim) = claim_patiently(event)
                && !claim.record_if_ended()
            {
                let (pfn_notify, user_data) = (Some(on_end as _), ptr::null_mut());
                let command_exec_callback_type = CL_COMPLETE as cl_int;
                // SAFETY: we hold the event, and a preloaded library is never unloaded.
                _ = unsafe {
                    driver::call(clSetEventCallback {
                        event,
                        command_exec_callback_type,
                        pfn_notify,
                        user_data,
                    })
                };
            }
        }
        next(call)
    }
}

unsafe extern "C-unwind" fn on_end(event: cl_event, _: cl_int, _: *mut c_void) {
    guarded_aside(|_, _| look_at(event));
}
