//! Appends a command for the program, with a probe around it if that cannot change the outcome.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::*;
use zetrace_format::note::Command;
use zetrace_format::untimed::Reason;
use zetrace_level_zero::{Failure, call};

use super::Timing;
use super::counters::complain;
use super::list::{ListKind, ListProperties};
use super::probes::Probe;
use super::step::{EventUse, Job, Step};
use super::submit::SubmittingList;
use super::ticket::EngineId;
use super::untimed::Untimed;
use super::work::{AppendedWork, TimestampEvent};
use crate::apis::level_zero::stream;
use crate::timing::work::OwnedCommand;

const NO_QUERY: &str = "the driver refused a query around some kernels";

/// The program's call, with the event that it is to signal.
type AppendCall<'a> = &'a mut dyn FnMut(ze_event_handle_t) -> ze_result_t;

pub struct Append<'a> {
    pub function: &'static CStr,
    pub list: ze_command_list_handle_t,
    pub signal: ze_event_handle_t,
    pub purpose: Purpose<'a>,
}

pub enum Purpose<'a> {
    Kernel {
        kernel: ze_kernel_handle_t,
        groups: Option<[u32; 3]>,
        waits: (u32, *mut ze_event_handle_t),
    },
    /// Describes the copy or fill, given the list's context.
    Transfer(&'a dyn Fn(ze_context_handle_t) -> Option<Command<'static>>),
    /// Work that cannot be timed.
    Untimed(Reason),
    /// It ends after all that came before.
    Barrier,
    /// Anything else that may signal an event.
    Signal,
    /// It resets the event that others signal.
    Reset,
}

impl Append<'_> {
    /// The job of the command as the program wrote it. `why` is for work that could have been timed.
    fn untouched(&self, why: Reason) -> Job {
        match self.purpose {
            Purpose::Kernel { .. } | Purpose::Transfer(_) => Job::Untimed(why.into()),
            Purpose::Untimed(why) => Job::Untimed(why.into()),
            Purpose::Barrier | Purpose::Signal | Purpose::Reset => Job::Other,
        }
    }

    fn event_use(&self, list: ListProperties) -> EventUse {
        match self.purpose {
            _ if self.signal.is_null() => EventUse::None,
            Purpose::Reset => EventUse::Disturbs(self.signal),
            Purpose::Barrier => EventUse::SignalsLast(self.signal),
            _ if list.is_in_order => EventUse::SignalsLast(self.signal),
            _ => EventUse::Signals(self.signal),
        }
    }
}

impl Timing {
    pub fn append(&self, append: Append<'_>, call: AppendCall<'_>) -> ze_result_t {
        let Some(list) = self.lists.with(append.list, |list| list.properties) else {
            self.disturb_event(append.signal);
            let result = call(append.signal);
            if result == ZE_RESULT_SUCCESS {
                self.pass_over(&[Step { job: append.untouched(Reason::UnknownList), event: EventUse::None }]);
            }
            return result;
        };
        let step = self.plan(&append, list);
        let Job::Timed(work) = &step.job else {
            return self.put(&append, list, step, &mut || call(append.signal));
        };

        let (source, meter, probe) = (work.source, work.meter, work.probe);
        let mut forwarded = ZE_RESULT_SUCCESS;
        let result = self.put(&append, list, step, &mut || {
            let result = call(source.event());
            if let Some(Err(failure)) = meter.map(|meter| meter.end(append.list)) {
                complain(NO_QUERY, failure);
            }
            if result == ZE_RESULT_SUCCESS && matches!(source, TimestampEvent::StandIn(_)) {
                forwarded = barrier(append.list, append.signal);
            }
            result
        });
        if result == ZE_RESULT_SUCCESS {
            if forwarded != ZE_RESULT_SUCCESS {
                // Nothing will signal the program's event, so the program must not think that something will.
                self.disturb_event(append.signal);
            }
            return forwarded;
        }
        if let Some(probe) = probe
            && list.kind != ListKind::Immediate
            && meter.is_none()
        {
            self.lists.with(append.list, |list| list.supply.take_back(probe));
        }
        if matches!(source, TimestampEvent::Program(_)) && meter.is_none() {
            return result;
        }
        // The refusal may be of what we added, so the driver is asked again about the program's own call.
        let why = Untimed::Refused(Failure { function: append.function, result });
        let step = Step { job: Job::Untimed(why), event: append.event_use(list) };
        self.put(&append, list, step, &mut || call(append.signal))
    }

    /// Makes the call that appends `step`.
    fn put(
        &self,
        append: &Append<'_>,
        list: ListProperties,
        mut step: Step,
        call: &mut dyn FnMut() -> ze_result_t,
    ) -> ze_result_t {
        let caller = || stream().and_then(|stream| stream.current_call(append.function));
        if list.kind != ListKind::Immediate {
            let result = call();
            if let Job::Timed(work) = &mut step.job {
                work.appended_by = caller();
            }
            if result == ZE_RESULT_SUCCESS && !matches!(step, Step { job: Job::Other, event: EventUse::None })
            {
                self.lists.with(append.list, |list| list.steps.push(step));
            }
            return result;
        }
        let steps = [step];
        let submission = self.submit(EngineId::of_list(append.list), &steps, SubmittingList::Immediate);
        let result = call();
        match submission {
            Some(submission) if result == ZE_RESULT_SUCCESS => self.accept(&submission, caller()),
            Some(submission) => self.withdraw(&submission),
            None => {}
        }
        result
    }

    fn plan(&self, append: &Append<'_>, list: ListProperties) -> Step {
        // Relaxed, no partner: a list joins a capture by waiting on an event, which the program orders.
        let may_be_captured = list.kind == ListKind::Immediate && self.captures.load(Relaxed) > 0;
        if may_be_captured || list.kind == ListKind::Changeable {
            let why = if may_be_captured { Reason::Graph } else { Reason::Changeable };
            return Step { job: append.untouched(why), event: EventUse::Disturbs(append.signal) };
        }
        if crate::os::heap::is_short() {
            return Step { job: append.untouched(Reason::NoMemory), event: append.event_use(list) };
        }
        let subject = match append.purpose {
            Purpose::Kernel { kernel, groups, .. } => {
                // Relaxed: see the hook that counts.
                let destroyed = self.kernels_destroyed.load(Relaxed);
                let name = self.lists.with(append.list, |list| list.kernel_names.get(kernel, destroyed));
                OwnedCommand::Kernel { name: name.unwrap_or_default(), groups }
            }
            Purpose::Transfer(describe) if let Some(command) = describe(list.place.context) => {
                OwnedCommand::Transfer(command)
            }
            _ => {
                return Step {
                    job: append.untouched(Reason::UnknownFunction),
                    event: append.event_use(list),
                };
            }
        };
        match self.measure(append, list, subject) {
            Ok(work @ AppendedWork { source: TimestampEvent::StandIn(_), .. }) => {
                Step { job: Job::Timed(work), event: EventUse::SignalsLast(append.signal) }
            }
            Ok(work) => Step { job: Job::Timed(work), event: append.event_use(list) },
            Err(why) => Step { job: Job::Untimed(why), event: append.event_use(list) },
        }
    }

    /// Chooses where the timestamps go, and begins the query if there is to be one.
    fn measure(
        &self,
        append: &Append<'_>,
        list: ListProperties,
        subject: OwnedCommand,
    ) -> Result<AppendedWork, Untimed> {
        let mut has_timestamps = false;
        if !append.signal.is_null() {
            let kind = self.events.with(append.signal, |event| event.kind).ok_or(Reason::UnknownEvent)?;
            has_timestamps = kind.has_timestamps;
            if !has_timestamps && !kind.suits(list) {
                // With ours in its place, the driver would accept a call that it may refuse.
                return Err(Reason::UnsuitedEvent.into());
            }
        }
        let waits = match append.purpose {
            Purpose::Kernel { waits, .. } if self.counters.are_wanted() => Some(waits),
            _ => None,
        };
        let probe =
            if has_timestamps && waits.is_none() { None } else { Some(self.borrow(append.list, list)?) };
        let source = match probe {
            Some(probe) if append.signal.is_null() => TimestampEvent::Lent(probe.event),
            Some(probe) if !has_timestamps => TimestampEvent::StandIn(probe.event),
            _ => TimestampEvent::Program(append.signal),
        };
        let meter = waits.and(probe).and_then(|probe| probe.meter);
        let mut work = AppendedWork { subject, appended_by: None, source, probe, meter };
        work.rearm();
        if let (Some(meter), Some(waits)) = (meter, waits)
            && let Err(failure) = meter.begin(append.list, waits)
        {
            complain(NO_QUERY, failure);
            work.meter = None;
        }
        Ok(work)
    }

    fn borrow(&self, handle: ze_command_list_handle_t, list: ListProperties) -> Result<Probe, Untimed> {
        let probe = match list.kind {
            ListKind::Immediate => {
                self.engines.with(EngineId::of_list(handle), |engine| engine.supply.lend())
            }
            ListKind::Regular | ListKind::Changeable => self.lists.with(handle, |list| list.supply.lend()),
        };
        probe.unwrap_or(Err(Reason::UnknownList.into()))
    }
}

/// Signals the event once all that was appended before has ended.
fn barrier(list: ze_command_list_handle_t, signal: ze_event_handle_t) -> ze_result_t {
    let barrier = zeCommandListAppendBarrier {
        hCommandList: list,
        hSignalEvent: signal,
        numWaitEvents: 0,
        phWaitEvents: ptr::null_mut(),
    };
    // SAFETY: the handles are live.
    unsafe { call(barrier) }.map_or_else(|failure| failure.result, |()| ZE_RESULT_SUCCESS)
}
