//! Each queue and immediate list has an engine, which runs one command at a time.

use std::collections::VecDeque;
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
    pub orphaned: bool,
    backlog: VecDeque<Submitted>,
    free_at: Time,
    in_host_function: bool,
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
            in_host_function: false,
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
        self.engines.get_mut(engine)?.backlog.push_back(Submitted { command, at: self.now, promise });
        Ok(())
    }

    /// When the engine's next command runs, unless something holds it up.
    fn schedule(&self, engine: &Engine) -> Option<Span> {
        let next = engine.backlog.front().filter(|_| !engine.in_host_function)?;
        let mut start = next.at.max(engine.free_at);
        if let Action::Wait(event) = next.command.action
            && let Ok(event) = self.events.get(event)
        {
            event.satisfies(next.promise).then_some(())?;
            start = start.max(event.signal.map_or(0, |signal| signal.end));
        }
        Some(Span { start, end: start.saturating_add(next.command.action.duration()) })
    }

    /// Completes the commands that end by `now`, earliest first. It stops at a host
    /// function, which the caller runs without the lock before it calls [`Self::resume`].
    pub(super) fn advance(&mut self, now: Time) -> Option<(EngineId, HostFunction)> {
        self.now = now;
        self.engines.0.retain(|_, engine| !(engine.orphaned && engine.is_idle()));
        loop {
            let due = self.engines.0.iter().filter_map(|(&id, engine)| Some((id, self.schedule(engine)?)));
            let (id, span) = due.filter(|(_, span)| span.end <= now).min_by_key(|(_, span)| span.end)?;
            let engine = self.engines.get_mut(id).ok()?;
            if let Action::Call(function) = engine.backlog.front()?.command.action {
                engine.in_host_function = true;
                return Some((id, function));
            }
            self.retire(id, span);
        }
    }

    pub(super) fn resume(&mut self, engine: EngineId) {
        self.retire(engine, Span::instant(clock::now()));
    }

    fn retire(&mut self, id: EngineId, span: Span) {
        let Ok(engine) = self.engines.get_mut(id) else { return };
        let Some(Submitted { command, promise, .. }) = engine.backlog.pop_front() else { return };
        (engine.free_at, engine.in_host_function) = (span.end, false);
        let completed = self.complete(id, &command.action, span);
        let signalled = command.signal.map_or(Ok(()), |event| {
            let event = self.events.get_mut(event)?;
            (event.signal, event.delivered) = (Some(span), event.delivered.max(promise));
            Ok(())
        });
        if let Err(Refusal::Violation(_, rule)) = completed.and(signalled) {
            journal::violation("a running command", rule);
        }
    }
}
