//! A queue or an immediate list, and the runs that it has not finished.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use ze_tracing::*;
use zetrace_format::note::CallId;
use zetrace_format::untimed::Reason;

use super::clock::LazyClock;
use super::probes::{Probe, Supply};
use super::ticket::{EngineId, Serial, Ticket};
use super::untimed::Untimed;
use super::work::{Progress, SubmittedWork, TimestampEvent, is_signalled, wait_no_time};
use crate::os::clock::now;
use crate::timing::work::OwnedCommand;

/// How many finished kernels keep their probes for a wait that may still come.
const MOST_HELD: usize = 1024;
const FIRST_SWEEP: usize = 64;

/// The probe of a kernel that has ended. Intel's driver shows what the kernel printed on a wait for that event.
struct Held {
    probe: Probe,
    owns_probe: bool,
}

pub struct Engine {
    pub id: EngineId,
    pub supply: Supply,
    /// Whether it is among some thread's busy engines.
    pub is_listed: bool,
    is_synchronous: bool,
    is_in_order: bool,
    clock: LazyClock,
    next: Serial,
    /// The end of the steps that the driver has accepted. Later ones are still inside their call.
    accepted: Serial,
    running: BTreeMap<Serial, SubmittedWork>,
    /// The runs that signal an event of ours, and some that are gone.
    pollable: VecDeque<Serial>,
    /// At this many of those, each is polled and not only the oldest.
    next_sweep: usize,
    held: BTreeMap<Serial, Held>,
}

impl Engine {
    pub fn new(id: EngineId, supply: Supply, mode: ze_command_queue_mode_t, is_in_order: bool) -> Self {
        // No step takes less than a nanosecond, so a stale ticket names no run of a later engine at this address.
        let first = Serial(now());
        Self {
            id,
            is_listed: false,
            is_synchronous: mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
            is_in_order,
            clock: LazyClock::new(supply.probe_pool.place.device),
            supply,
            next: first,
            accepted: first,
            running: BTreeMap::new(),
            pollable: VecDeque::new(),
            next_sweep: FIRST_SWEEP,
            held: BTreeMap::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn can_be_polled(&self) -> bool {
        !self.pollable.is_empty()
    }

    /// What a wait for the whole engine, begun now, will prove.
    pub fn ticket(&self) -> Ticket {
        Ticket { engine: self.id, ended: Serial::FIRST..self.accepted, signaller: None, is_proof: true }
    }

    pub fn reserve(&mut self, steps: usize) -> Range<Serial> {
        let first = self.next;
        self.next = first.plus(steps);
        first..self.next
    }

    pub fn add(&mut self, serial: Serial, run: SubmittedWork) {
        if run.work.last_own_event().is_some() {
            self.pollable.push_back(serial);
        }
        self.running.insert(serial, run);
    }

    pub fn trust_event(&mut self, serial: Serial) {
        if let Some(run) = self.running.get_mut(&serial) {
            run.event_is_proof = true;
        }
    }

    pub fn accept(&mut self, steps: Range<Serial>, caller: Option<CallId>) {
        self.accepted = self.accepted.max(steps.end);
        let mut ended = Vec::new();
        for (&serial, run) in self.running.range_mut(steps.clone()) {
            run.work.appended_by = caller.or(run.work.appended_by);
            if std::mem::replace(&mut run.progress, Progress::Accepted) == Progress::EndedInCall {
                ended.push(serial);
            }
        }
        for serial in ended {
            self.retire(serial);
        }
        if self.is_synchronous {
            self.end(steps);
        }
        self.poll();
    }

    /// Forgets steps that the driver refused.
    pub fn withdraw(&mut self, steps: Range<Serial>) {
        for serial in self.serials(steps) {
            // A query has begun even so, and may be counting.
            if let Some(run) =
                self.running.remove(&serial).filter(|run| run.owns_probe && run.work.meter.is_none())
                && let Some(probe) = run.work.probe
            {
                self.supply.take_back(probe);
            }
        }
    }

    fn serials(&self, steps: Range<Serial>) -> Vec<Serial> {
        self.running.range(steps).map(|(&serial, _)| serial).collect()
    }

    /// The program's wait has succeeded.
    pub fn redeem(&mut self, ticket: &Ticket) {
        if ticket.is_proof {
            self.end(ticket.ended.clone());
            if let Some(serial) = ticket.signaller {
                self.command_ended(serial);
            }
        }
        self.poll();
        // What the program has waited for may have waited for other work, behind older work that still waits.
        if !self.is_in_order && ticket.signaller.is_some() && self.pollable.len() < FIRST_SWEEP {
            for place in 1..self.pollable.len() {
                self.poll_one(self.pollable[place]);
            }
        }
    }

    /// Records runs that are known to have ended, whatever their events say.
    fn end(&mut self, mut steps: Range<Serial>) {
        while let Some((&serial, run)) = self.running.range_mut(steps.clone()).next() {
            run.read_time(&mut self.clock);
            self.retire(serial);
            steps.start = serial.plus(1);
        }
    }

    /// A command has ended, though the query around it may not have.
    fn command_ended(&mut self, serial: Serial) {
        if let Some(run) = self.running.get_mut(&serial) {
            run.read_time(&mut self.clock);
            if run.work.meter.is_none() {
                self.retire(serial);
            }
        }
    }

    /// Records the oldest runs whose events of ours are signalled. On average it costs the same however many run.
    pub fn poll(&mut self) {
        while let Some(&oldest) = self.pollable.front()
            && self.poll_one(oldest)
        {
            self.pollable.pop_front();
        }
        if self.pollable.len() >= self.next_sweep {
            // The oldest may never end.
            self.sweep(Serial::ALL);
            self.pollable.retain(|serial| self.running.contains_key(serial));
            self.next_sweep = FIRST_SWEEP.max(2 * self.pollable.len());
        } else if self.pollable.is_empty() {
            self.next_sweep = FIRST_SWEEP;
        }
    }

    /// Whether the run is gone.
    fn poll_one(&mut self, serial: Serial) -> bool {
        let Some(run) = self.running.get(&serial) else { return true };
        if !run.work.last_own_event().is_some_and(is_signalled) {
            return false;
        }
        let first = if self.is_in_order { Serial::FIRST } else { serial };
        self.end(first..serial.plus(1));
        true
    }

    /// Polls each of these runs.
    pub fn sweep(&mut self, steps: Range<Serial>) {
        for serial in self.serials(steps) {
            self.poll_one(serial);
        }
    }

    /// Whether one of these runs matches.
    pub fn runs(&self, steps: Range<Serial>, matches: impl Fn(&SubmittedWork) -> bool) -> bool {
        self.running.range(steps).any(|(_, run)| matches(run))
    }

    /// The program's event no longer stands for this run: it is about to be reset, signalled again or destroyed.
    pub fn let_go_of_event(&mut self, serial: Serial) {
        self.release_held(serial);
        self.stop_reading_event(serial, Reason::EventReused.into());
    }

    /// Takes the timestamps from the program's event now, or never.
    fn stop_reading_event(&mut self, serial: Serial, otherwise: Untimed) {
        let Some(run) = self.running.get_mut(&serial) else { return };
        run.has_event = false;
        let TimestampEvent::Program(event) = run.work.source else { return };
        if run.time.is_none() {
            let has_ended = run.work.last_own_event().is_some_and(is_signalled)
                || run.event_is_proof && wait_no_time(event);
            if !has_ended {
                run.time = Some(Err(otherwise));
            }
        }
        self.command_ended(serial);
    }

    /// Records what has ended, and stops reading the program's events for the rest.
    pub fn let_go_of_all_events(&mut self) {
        self.sweep(Serial::ALL);
        for serial in self.serials(Serial::ALL) {
            self.stop_reading_event(serial, Reason::Unfinished.into());
        }
        while let Some((&serial, _)) = self.held.first_key_value() {
            self.release_held(serial);
        }
    }

    /// Gives up on these runs. The device may still use their probes, which stay lent until the context ends.
    pub fn abandon(&mut self, steps: Range<Serial>, why: Untimed) {
        for serial in self.serials(steps) {
            if let Some(mut run) = self.running.remove(&serial) {
                run.time.get_or_insert(Err(why));
                run.record(self.id.0);
            }
        }
    }

    fn retire(&mut self, serial: Serial) {
        if let Some(run) = self.running.get_mut(&serial).filter(|run| run.progress != Progress::Accepted) {
            run.progress = Progress::EndedInCall;
            return;
        }
        let Some(run) = self.running.remove(&serial) else { return };
        run.record(self.id.0);
        let Some(probe) = run.work.probe else { return };
        let stands_in = matches!(run.work.source, TimestampEvent::StandIn(_));
        if run.has_event && stands_in && matches!(run.work.subject, OwnedCommand::Kernel { .. }) {
            self.held.insert(serial, Held { probe, owns_probe: run.owns_probe });
            if self.held.len() > MOST_HELD
                && let Some((&oldest, _)) = self.held.first_key_value()
            {
                self.release_held(oldest);
            }
        } else if run.owns_probe {
            self.supply.take_back(probe);
        }
    }

    /// Passes the program's wait on to the event that its kernel really signalled.
    pub fn flush_output(&mut self, serial: Serial) {
        self.poll_one(serial);
        if let Some(held) = self.held.get(&serial) {
            wait_no_time(held.probe.event);
            self.release_held(serial);
        }
    }

    fn release_held(&mut self, serial: Serial) {
        if let Some(Held { probe, owns_probe: true }) = self.held.remove(&serial) {
            self.supply.take_back(probe);
        }
    }

    /// A regular list is about to use the probes of these runs for others.
    pub fn forget_held(&mut self, steps: Range<Serial>) {
        while let Some((&serial, _)) = self.held.range(steps.clone()).next() {
            self.release_held(serial);
        }
    }
}
