//! The beginning and the end of lists, engines and contexts, and the end of the process.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ze_tracing::*;
use zetrace_format::untimed::Reason;

use super::engine::Engine;
use super::handles::ContextDevice;
use super::list::{List, ListKind, ListProperties};
use super::probes::{ProbePool, Supply};
use super::step::Job;
use super::ticket::{EngineId, Serial};
use super::work::SubmittedWork;
use super::{TIMING, Timing};
use crate::os::aside::Inside;
use crate::os::shared::lock;
use crate::timing::{PATIENCE, Unfinished, retry};

const PATIENCE_AT_EXIT: Duration = Duration::from_millis(100);

type DriverCall<'a> = &'a mut dyn FnMut() -> ze_result_t;

/// The end of a query is the only command of ours that can trail the last one that the program waited for.
fn has_query(run: &SubmittedWork) -> bool {
    run.work.meter.is_some()
}

impl Timing {
    fn supply(&self, place: ContextDevice) -> Supply {
        let mut probe_pools = lock(&self.probe_pools);
        let new = || Arc::new(ProbePool::new(place, self.counters.acquire(place)));
        Supply::new(probe_pools.entry(place).or_insert_with(new).clone())
    }

    pub fn add_list(&self, list: ze_command_list_handle_t, properties: ListProperties) {
        self.lists.insert(list, List::new(properties, self.supply(properties.place)));
    }

    pub fn clone_list(&self, original: ze_command_list_handle_t, clone: ze_command_list_handle_t) {
        let copy = self.lists.with(original, |list| (list.properties, list.steps.clone()));
        // Only such a list has no probes, which a clone would share.
        if let Some((properties @ ListProperties { kind: ListKind::Changeable, .. }, steps)) = copy {
            self.lists.insert(clone, List { steps, ..List::new(properties, self.supply(properties.place)) });
        }
    }

    pub fn add_engine(
        &self,
        id: EngineId,
        place: ContextDevice,
        mode: ze_command_queue_mode_t,
        is_in_order: bool,
    ) {
        self.engines.insert(id, Engine::new(id, self.supply(place), mode, is_in_order));
        Self::finish_at_exit();
    }

    pub fn set_capturing(&self, list: ze_command_list_handle_t, is_capturing: bool) {
        let was_capturing =
            self.lists.with(list, |list| std::mem::replace(&mut list.is_capturing, is_capturing));
        // Relaxed: see where it is read.
        match (was_capturing, is_capturing) {
            (Some(false), true) => _ = self.captures.fetch_add(1, Relaxed),
            (Some(true), false) => _ = self.captures.fetch_sub(1, Relaxed),
            _ => {}
        }
    }

    /// Collects a regular list's last run, and says whether the device is done with the list's probes.
    fn finish_last_run(&self, list: ze_command_list_handle_t) -> bool {
        let Some(Some((engine, serials))) = self.lists.with(list, |list| list.last_execution.clone()) else {
            return true;
        };
        self.await_runs(engine, serials.clone(), has_query, PATIENCE);
        self.engines.with(engine, |engine| engine.forget_held(serials.clone()));
        self.await_runs(engine, serials, |run| run.work.last_own_event().is_some(), Duration::ZERO)
    }

    pub fn reset_list(&self, list: ze_command_list_handle_t, call: DriverCall<'_>) -> ze_result_t {
        let probes_are_free = self.finish_last_run(list);
        let result = call();
        if result == ZE_RESULT_SUCCESS {
            self.lists.with(list, |list| list.clear(probes_are_free));
        }
        result
    }

    /// Objects are forgotten before the driver destroys them, since another thread may get their address at once.
    pub fn destroy_list(&self, handle: ze_command_list_handle_t, call: DriverCall<'_>) -> ze_result_t {
        let probes_are_free = self.finish_last_run(handle);
        self.set_capturing(handle, false);
        let list = self.lists.remove(handle);
        let result = self.destroy_engine(EngineId::of_list(handle), call);
        match list {
            Some(mut list) if result == ZE_RESULT_SUCCESS => list.clear(probes_are_free),
            Some(list) => self.lists.insert(handle, list),
            None => {}
        }
        result
    }

    pub fn destroy_engine(&self, id: EngineId, call: DriverCall<'_>) -> ze_result_t {
        self.await_runs(id, Serial::ALL, has_query, PATIENCE);
        // While the program's events can still find the engine to say that they are going away.
        self.engines.with(id, Engine::let_go_of_all_events);
        let Some(mut engine) = self.engines.remove(id) else { return call() };
        let result = call();
        if result != ZE_RESULT_SUCCESS {
            self.engines.insert(id, engine);
            return result;
        }
        engine.sweep(Serial::ALL);
        if !engine.is_idle() {
            // The device goes on with the work, and we look again when another engine or the context ends.
            let mut orphans = lock(&self.orphans);
            if let Some(mut oldest) = orphans.pop_front() {
                oldest.sweep(Serial::ALL);
                if !oldest.is_idle() {
                    orphans.push_back(oldest);
                }
            }
            orphans.push_back(engine);
        }
        result
    }

    pub fn destroy_context(&self, context: ze_context_handle_t) {
        let is_gone = |engine: &mut Engine| engine.supply.probe_pool.place.context == context;
        let mut engines = self.engines.remove_if(is_gone);
        {
            let mut orphans = lock(&self.orphans);
            for mut orphan in std::mem::take(&mut *orphans) {
                if is_gone(&mut orphan) { engines.push(orphan) } else { orphans.push_back(orphan) }
            }
        }
        for engine in engines.iter_mut() {
            give_up(engine);
        }
        for list in self.lists.remove_if(|list| list.properties.place.context == context) {
            if list.is_capturing {
                // Relaxed: see where it is read.
                self.captures.fetch_sub(1, Relaxed);
            }
        }
        for event in self.events.remove_if(|event| event.kind.context == context) {
            self.cancel(event.ticket);
        }
        self.pools.remove_if(|pool| pool.kind.context == context);
        let probe_pools: Vec<_> =
            lock(&self.probe_pools).extract_if(.., |place, _| place.context == context).collect();
        for (place, probe_pool) in probe_pools {
            probe_pool.destroy();
            if probe_pool.group.is_some() {
                self.counters.release(place);
            }
        }
    }

    fn each_engine(&self, mut visit: impl FnMut(&mut Engine)) {
        self.engines.each(&mut visit);
        for engine in lock(&self.orphans).iter_mut() {
            visit(engine);
        }
    }
}

impl List {
    /// Probes that the device may still use stay lent until the context ends.
    fn clear(&mut self, probes_are_free: bool) {
        self.last_execution = None;
        for step in self.steps.drain(..) {
            if let Job::Timed(work) = step.job
                && probes_are_free
                && let Some(probe) = work.probe
            {
                self.supply.take_back(probe);
            }
        }
    }
}

/// Records what has ended, and counts the rest.
fn give_up(engine: &mut Engine) {
    engine.let_go_of_all_events();
    engine.abandon(Serial::ALL, Reason::Unfinished.into());
}

impl Unfinished for Timing {
    fn is_watched() -> &'static AtomicBool {
        static IS_WATCHED: AtomicBool = AtomicBool::new(false);
        &IS_WATCHED
    }

    fn finish() {
        let (Some(timing), Some(_inside)) = (TIMING.get(), Inside::enter()) else { return };
        retry(PATIENCE_AT_EXIT, || {
            let mut is_done = true;
            timing.each_engine(|engine| {
                engine.poll();
                is_done &= !engine.can_be_polled();
            });
            is_done
        });
        timing.each_engine(give_up);
    }
}
