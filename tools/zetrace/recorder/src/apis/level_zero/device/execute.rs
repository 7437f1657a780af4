//! Executes regular lists for the program, on a queue or an immediate list.

use std::collections::BTreeSet;

use ze_tracing::*;
use zetrace_format::untimed::Reason;

use super::Timing;
use super::step::{EventUse, Job, Step};
use super::submit::SubmittingList;
use super::ticket::{EngineId, Serial, Ticket};
use super::work::SubmittedWork;
use crate::timing::PATIENCE;

pub struct Execution {
    pub engine: EngineId,
    pub lists: Vec<ze_command_list_handle_t>,
    pub fence: ze_fence_handle_t,
    pub signal: ze_event_handle_t,
}

impl Timing {
    pub fn execute(&self, execution: &Execution, call: &mut dyn FnMut() -> ze_result_t) -> ze_result_t {
        let mut seen = BTreeSet::new();
        let repeated: BTreeSet<_> = execution.lists.iter().filter(|&list| !seen.insert(list)).collect();
        let mut all_steps = Vec::new();
        for list in &execution.lists {
            all_steps.push(self.prepare_run(*list, repeated.contains(list)));
        }
        let mut submissions = Vec::new();
        for (&list, steps) in execution.lists.iter().zip(&all_steps) {
            if let Some(submission) = self.submit(execution.engine, steps, SubmittingList::Regular) {
                let run = (execution.engine, submission.serials.clone());
                self.lists.with(list, |list| list.last_execution = Some(run));
                submissions.push(submission);
            }
        }
        let first = submissions.first().map_or(Serial::FIRST, |first| first.serials.start);
        let end = submissions.last().map_or(Serial::FIRST, |last| last.serials.end);
        self.disturb_event(execution.signal);
        self.fences.with(execution.fence, |ticket| *ticket = None);

        let result = call();
        if result != ZE_RESULT_SUCCESS {
            for submission in &submissions {
                self.withdraw(submission);
            }
            return result;
        }
        if submissions.is_empty() {
            for steps in all_steps.iter() {
                self.pass_over(steps);
            }
        }
        for submission in &submissions {
            self.accept(submission, None);
        }
        // The spec wants a fence reset before each use, and a counter-based event needs no reset.
        let ticket = Ticket { engine: execution.engine, ended: first..end, signaller: None, is_proof: true };
        self.fences.with(execution.fence, |place| *place = Some(ticket.clone()));
        self.events.with(execution.signal, |event| {
            event.ticket = Some(Ticket { is_proof: event.kind.counter.is_some(), ..ticket });
        });
        result
    }

    /// The steps of a list that is about to run, with their probes ready.
    fn prepare_run(&self, handle: ze_command_list_handle_t, is_repeated: bool) -> Vec<Step> {
        let mut overlaps = is_repeated;
        if let Some((engine, serials)) = self.lists.with(handle, |list| list.last_execution.take()).flatten()
        {
            // The spec wants the last run over by now, and the next one needs its probes.
            let uses_probe = |run: &SubmittedWork| run.work.last_own_event().is_some();
            overlaps |= !self.await_runs(engine, serials.clone(), uses_probe, PATIENCE);
            self.engines.with(engine, |engine| {
                if overlaps {
                    engine.abandon(serials.clone(), Reason::Overlapped.into());
                }
                engine.forget_held(serials);
            });
        }
        let steps = self.lists.with(handle, |list| {
            for step in &mut list.steps {
                match &step.job {
                    // Two runs at once share the probes, and so might any later ones.
                    Job::Timed(_) if overlaps => step.job = Job::Untimed(Reason::Overlapped.into()),
                    Job::Timed(work) => work.rearm(),
                    Job::Untimed(_) | Job::Other => {}
                }
            }
            list.steps.clone()
        });
        steps.unwrap_or_else(|| {
            vec![Step { job: Job::Untimed(Reason::UnknownList.into()), event: EventUse::None }]
        })
    }
}
