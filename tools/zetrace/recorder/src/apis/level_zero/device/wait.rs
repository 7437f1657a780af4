//! When the program learns that work has ended, so do we. No wait looks at more than two engines,
//! but that for a whole device.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ze_tracing::*;

use super::Timing;
use super::ticket::{EngineId, Serial, Ticket};
use super::work::SubmittedWork;
use crate::os::shared::lock;
use crate::timing::retry;

impl Timing {
    pub fn event_ticket(&self, event: ze_event_handle_t) -> Option<Ticket> {
        self.events.with(event, |event| event.ticket.clone())?
    }

    pub fn engine_ticket(&self, engine: EngineId) -> Option<Ticket> {
        self.engines.with(engine, |engine| engine.ticket())
    }

    pub fn device_tickets(&self, device: ze_device_handle_t) -> Vec<Ticket> {
        let mut tickets = Vec::new();
        self.engines.each(|engine| {
            if engine.supply.probe_pool.place.device == device && !engine.is_idle() {
                tickets.push(engine.ticket());
            }
        });
        tickets
    }

    /// The tickets are taken before the call, since other threads may submit more work during it.
    pub fn wait(&self, tickets: &[Ticket], call: &mut dyn FnMut() -> ze_result_t) -> ze_result_t {
        let result = call();
        if result == ZE_RESULT_SUCCESS {
            for ticket in tickets {
                self.engines.with(ticket.engine, |engine| engine.redeem(ticket));
            }
            self.poll_next_busy();
        }
        result
    }

    pub fn flush_output(&self, event: ze_event_handle_t) {
        if let Some(Ticket { engine, signaller: Some(serial), .. }) = self.event_ticket(event) {
            self.engines.with(engine, |engine| engine.flush_output(serial));
        }
    }

    /// Waits until none of these runs that match is left, and says whether that came about.
    pub fn await_runs(
        &self,
        engine: EngineId,
        serials: Range<Serial>,
        matches: impl Fn(&SubmittedWork) -> bool,
        patience: Duration,
    ) -> bool {
        retry(patience, || {
            let is_running = self.engines.with(engine, |engine| {
                engine.sweep(serials.clone());
                engine.runs(serials.clone(), &matches)
            });
            is_running != Some(true)
        })
    }

    fn busy_engines(&self) -> MutexGuard<'_, VecDeque<EngineId>> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static NUMBER: Cell<Option<usize>> = const { Cell::new(None) });
        // Relaxed, no partner: it only counts.
        let number = NUMBER.get().unwrap_or_else(|| THREADS.fetch_add(1, Relaxed));
        NUMBER.set(Some(number));
        lock(&self.busy[number % self.busy.len()])
    }

    pub fn remember_busy(&self, engine: EngineId) {
        // A thread that never waits drops its idle engines here.
        self.poll_next_busy();
        self.busy_engines().push_back(engine);
    }

    /// Takes this thread's busy engines in turn, for the sake of those that the program never waits for.
    fn poll_next_busy(&self) {
        let Some(id) = self.busy_engines().pop_front() else { return };
        let is_busy = self.engines.with(id, |engine| {
            engine.poll();
            engine.is_listed = engine.can_be_polled();
            engine.is_listed
        });
        if is_busy == Some(true) {
            self.busy_engines().push_back(id);
        }
    }
}
