//! Each queue and immediate list has an engine, which runs one command at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::c_void;

use ze_tracing::*;

use super::Model;
use super::command::{Action, Command, HostFunction};
use crate::clock::{self, Span, Time};
use crate::journal;
use crate::refusal::{Answer, Refusal};

/// The handle of the queue or immediate list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EngineId(pub *mut c_void);

pub struct Engine {
    pub context: ze_context_handle_t,
    pub synchronous: bool,
    /// The metric query that is counting.
    pub query: Option<zet_metric_query_handle_t>,
    /// Whether its queue or list is gone. It still finishes its work.
    orphaned: bool,
    backlog: VecDeque<Submitted>,
    free_at: Time,
}

/// What each busy engine's next command waits for, so that a call need not look at every engine.
pub struct Agenda {
    /// By the command's end, with its start.
    running: BTreeSet<(Time, EngineId, Time)>,
    blocked: BTreeMap<ze_event_handle_t, Vec<EngineId>>,
}

impl Agenda {
    pub const fn new() -> Self {
        Self { running: BTreeSet::new(), blocked: BTreeMap::new() }
    }
}

struct Submitted {
    command: Command,
    at: Time,
    /// Which signal of a counter-based event this waits for, or is.
    promise: u64,
}

impl Engine {
    pub fn new(context: ze_context_handle_t, mode: ze_command_queue_mode_t) -> Self {
        Self {
            context,
            synchronous: mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
            query: None,
            orphaned: false,
            backlog: VecDeque::new(),
            free_at: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.backlog.is_empty()
    }
}

impl Model {
    pub fn submit(&mut self, engine: EngineId, command: Command) -> Answer {
        let promise = match (command.signal, &command.action) {
            (Some(event), _) => {
                let event = self.events.get_mut(event)?;
                event.promised += 1;
                event.promised
            }
            (None, Action::Wait(event)) => self.events.get(*event)?.promised,
            (None, _) => 0,
        };
        let backlog = &mut self.engines.get_mut(engine)?.backlog;
        backlog.push_back(Submitted { command, at: self.now, promise });
        if backlog.len() == 1 {
            self.schedule(engine);
        }
        Ok(())
    }

    /// Lets an engine finish its work, though its queue or list is gone.
    pub fn orphan(&mut self, id: EngineId) {
        if let Ok(engine) = self.engines.get_mut(id) {
            engine.orphaned = true;
            if engine.is_idle() {
                self.engines.0.remove(&id);
            }
        }
    }

    /// Has the engines that wait for an event look at it again.
    pub fn wake(&mut self, event: ze_event_handle_t) {
        for engine in self.agenda.blocked.remove(&event).unwrap_or_default() {
            self.schedule(engine);
        }
    }

    /// Puts the engine's next command on the agenda.
    fn schedule(&mut self, id: EngineId) {
        let Ok(engine) = self.engines.get(id) else { return };
        let Some(next) = engine.backlog.front() else {
            if engine.orphaned {
                self.engines.0.remove(&id);
            }
            return;
        };
        let mut start = next.at.max(engine.free_at);
        if let Action::Wait(handle) = next.command.action {
            match self.events.get(handle) {
                Ok(event) if !event.satisfies(next.promise) => {
                    return self.agenda.blocked.entry(handle).or_default().push(id);
                }
                Ok(event) => start = start.max(event.signal.map_or(0, |signal| signal.end)),
                Err(_) => start = self.now,
            }
        }
        self.agenda.running.insert((start.saturating_add(next.command.action.duration()), id, start));
    }

    /// Completes the commands that end by `now`, earliest first. It stops at a host
    /// function, which the caller runs without the lock before it calls [`Self::resume`].
    pub(super) fn advance(&mut self, now: Time) -> Option<(EngineId, HostFunction)> {
        self.now = now;
        while let Some(&(end, id, start)) = self.agenda.running.first()
            && end <= now
        {
            self.agenda.running.pop_first();
            if let Ok(engine) = self.engines.get(id)
                && let Action::Call(function) = engine.backlog.front()?.command.action
            {
                return Some((id, function));
            }
            self.retire(id, Span { start, end });
        }
        None
    }

    pub(super) fn resume(&mut self, engine: EngineId) {
        self.retire(engine, Span::instant(clock::now()));
    }

    fn retire(&mut self, id: EngineId, span: Span) {
        let Ok(engine) = self.engines.get_mut(id) else { return };
        let Some(Submitted { command, promise, .. }) = engine.backlog.pop_front() else { return };
        engine.free_at = span.end;
        let mut outcome = self.complete(id, &command.action, span);
        if let Some(event) = command.signal
            && !command.action.is_silent()
        {
            outcome = outcome.and(self.deliver(event, span, promise));
        }
        if let Err(Refusal::Violation(_, rule)) = outcome {
            journal::violation("a running command", rule);
        }
        self.schedule(id);
    }

    fn deliver(&mut self, handle: ze_event_handle_t, span: Span, promise: u64) -> Answer {
        let event = self.events.get_mut(handle)?;
        (event.signal, event.delivered) = (Some(span), event.delivered.max(promise));
        self.wake(handle);
        Ok(())
    }
}
