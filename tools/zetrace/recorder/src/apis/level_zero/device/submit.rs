//! Hands steps to an engine: one for an append to an immediate list, or all those of a regular list.
//!
//! Steps are entered before the program's call, since another thread may
//! see their events signalled before it returns. A refusal takes them out again.

use std::ops::Range;

use ze_tracing::*;
use zetrace_format::note::CallId;
use zetrace_format::untimed::Reason;

use super::Timing;
use super::step::{EventUse, Job, Step};
use super::ticket::{EngineId, Serial, Ticket};
use super::untimed::Untimed;
use super::work::{Progress, SubmittedWork};
use crate::apis::level_zero::stream;
use crate::os::clock::now;
use crate::timing::work::InFlightCount;

/// The list that steps come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SubmittingList {
    /// The engine itself, whose earlier steps are the list's too, and which lent the probes.
    Immediate,
    Regular,
}

pub struct Submission<'steps> {
    engine: EngineId,
    steps: &'steps [Step],
    pub serials: Range<Serial>,
}

impl Submission<'_> {
    /// Each event that a step signals, with that step.
    fn signals(&self) -> impl Iterator<Item = (Serial, ze_event_handle_t)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| match step.event {
            EventUse::Signals(event) | EventUse::SignalsLast(event) => {
                Some((self.serials.start.plus(index), event))
            }
            EventUse::None | EventUse::Disturbs(_) => None,
        })
    }
}

impl Timing {
    /// `None` if the engine is unknown.
    pub fn submit<'steps>(
        &self,
        engine: EngineId,
        steps: &'steps [Step],
        origin: SubmittingList,
    ) -> Option<Submission<'steps>> {
        let serials = self.engines.with(engine, |engine| {
            let (serials, submitted) = (engine.reserve(steps.len()), now());
            for (index, step) in steps.iter().enumerate() {
                if let Job::Timed(work) = &step.job {
                    let (work, owns_probe) = (work.clone(), origin == SubmittingList::Immediate);
                    let run = SubmittedWork {
                        _in_flight: InFlightCount::begin(stream()),
                        work,
                        submitted,
                        time: None,
                        owns_probe,
                        has_event: true,
                        event_is_proof: false,
                        progress: Progress::InCall,
                    };
                    engine.add(serials.start.plus(index), run);
                }
            }
            serials
        })?;
        let list_start = if origin == SubmittingList::Immediate { Serial::FIRST } else { serials.start };
        for (index, step) in steps.iter().enumerate() {
            let serial = serials.start.plus(index);
            match step.event {
                EventUse::None => {}
                EventUse::Signals(event) => self.issue_ticket(event, engine, serial..serial),
                EventUse::SignalsLast(event) => self.issue_ticket(event, engine, list_start..serial),
                EventUse::Disturbs(event) => self.disturb_event(event),
            }
        }
        Some(Submission { engine, steps, serials })
    }

    /// The step that follows `ended` is going to signal the event.
    fn issue_ticket(&self, event: ze_event_handle_t, engine: EngineId, ended: Range<Serial>) {
        let serial = ended.end;
        let Some((earlier, is_proof)) = self.events.with(event, |event| {
            // A counter-based event is signalled until the driver has taken the step.
            let is_proof = !event.may_be_signalled && event.kind.counter.is_none();
            event.may_be_signalled = true;
            (event.ticket.replace(Ticket { engine, ended, signaller: Some(serial), is_proof }), is_proof)
        }) else {
            return;
        };
        self.cancel(earlier);
        if is_proof {
            self.engines.with(engine, |engine| engine.trust_event(serial));
        }
    }

    /// `caller` is the call that has appended the step, if that was this one.
    pub fn accept(&self, submission: &Submission<'_>, caller: Option<CallId>) {
        for (serial, event) in submission.signals() {
            let is_counter_of_step = self.events.with(event, |event| match &mut event.ticket {
                Some(ticket) if ticket.signaller == Some(serial) && event.kind.counter.is_some() => {
                    ticket.is_proof = true;
                    true
                }
                _ => false,
            });
            if is_counter_of_step == Some(true) {
                self.engines.with(submission.engine, |engine| engine.trust_event(serial));
            }
        }
        for step in submission.steps {
            if let Job::Untimed(why) = step.job {
                why.report();
            }
        }
        let has_become_busy = self.engines.with(submission.engine, |engine| {
            engine.accept(submission.serials.clone(), caller);
            engine.can_be_polled() && !std::mem::replace(&mut engine.is_listed, true)
        });
        if has_become_busy == Some(true) {
            self.remember_busy(submission.engine);
        }
    }

    pub fn withdraw(&self, submission: &Submission<'_>) {
        self.engines.with(submission.engine, |engine| engine.withdraw(submission.serials.clone()));
        for (serial, event) in submission.signals() {
            self.events.with(event, |event| event.ticket.take_if(|ticket| ticket.signaller == Some(serial)));
        }
    }

    /// For steps that the driver took, on a list or an engine that we do not know.
    pub fn pass_over(&self, steps: &[Step]) {
        for step in steps {
            match step.job {
                Job::Timed(_) => Untimed::from(Reason::UnknownList).report(),
                Job::Untimed(why) => why.report(),
                Job::Other => {}
            }
        }
    }
}
