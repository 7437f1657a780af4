//! The events and queries that we lend to commands, and the probe pool that owns them.

use std::ptr;
use std::sync::{Arc, Mutex};

use ze_tracing::*;
use zetrace_format::untimed::Reason;
use zetrace_level_zero::{Outcome, call, fetch};

use super::counters::{self, Group, MetricQuery};
use super::handles::ContextDevice;
use super::untimed::Untimed;
use crate::os::shared::lock;

const BATCH: u32 = 256;
/// Bounds our memory, however far the host runs ahead of the device. On Intel's driver a batch takes 450 KiB.
const MOST_BATCHES: usize = 64;
/// How many probes a list takes from the probe pool at a time.
const HANDFUL: usize = 4;

/// What measuring one command takes.
#[derive(Clone, Copy)]
pub struct Probe {
    /// It has timestamps, and only we reset it.
    pub event: ze_event_handle_t,
    pub meter: Option<MetricQuery>,
}

/// The probes of one place.
pub struct ProbePool {
    pub place: ContextDevice,
    pub group: Option<&'static Group>,
    shelves: Mutex<Shelves>,
}

#[derive(Default)]
struct Shelves {
    batches: Vec<Batch>,
    free: Vec<Probe>,
}

/// What a probe pool must destroy.
#[derive(Default)]
struct Batch {
    event_pool: Option<ze_event_pool_handle_t>,
    events: Vec<ze_event_handle_t>,
    query_pool: Option<zet_metric_query_pool_handle_t>,
    queries: Vec<zet_metric_query_handle_t>,
}

/// The probes that one list keeps at hand, so that it seldom takes the probe pool's lock.
pub struct Supply {
    pub probe_pool: Arc<ProbePool>,
    free: Vec<Probe>,
}

impl Supply {
    pub fn new(probe_pool: Arc<ProbePool>) -> Self {
        Self { probe_pool, free: Vec::new() }
    }

    pub fn lend(&mut self) -> Result<Probe, Untimed> {
        if self.free.is_empty() {
            self.free = self.probe_pool.take_handful()?;
        }
        self.free.pop().ok_or(Reason::TooMany.into())
    }

    /// Takes back a probe that the device is done with.
    pub fn take_back(&mut self, probe: Probe) {
        self.free.push(probe);
        // One list must not starve the others after a burst.
        if self.free.len() > 16 * BATCH as usize {
            lock(&self.probe_pool.shelves).free.extend(self.free.drain(..BATCH as usize));
        }
    }
}

impl Drop for Supply {
    fn drop(&mut self) {
        if !self.free.is_empty() {
            lock(&self.probe_pool.shelves).free.append(&mut self.free);
        }
    }
}

impl ProbePool {
    pub fn new(place: ContextDevice, group: Option<&'static Group>) -> Self {
        Self { place, group, shelves: Mutex::default() }
    }

    fn take_handful(&self) -> Outcome<Vec<Probe>> {
        let mut shelves = lock(&self.shelves);
        if shelves.free.is_empty() && shelves.batches.len() < MOST_BATCHES {
            let mut batch = Batch::default();
            match self.fill(&mut batch) {
                Ok(probes) => shelves.free = probes,
                Err(failure) => {
                    batch.destroy();
                    return Err(failure);
                }
            }
            shelves.batches.push(batch);
        }
        let rest = shelves.free.len().saturating_sub(HANDFUL);
        Ok(shelves.free.split_off(rest))
    }

    /// Destroys every probe, lent or not. The lists that borrowed them must be forgotten.
    pub fn destroy(&self) {
        for batch in std::mem::take(&mut *lock(&self.shelves)).batches {
            batch.destroy();
        }
    }

    fn fill(&self, batch: &mut Batch) -> Outcome<Vec<Probe>> {
        let events = *batch.event_pool.insert(self.create_event_pool()?);
        if let Some(group) = self.group {
            match self.create_query_pool(group) {
                Ok(queries) => batch.query_pool = Some(queries),
                Err(failure) => counters::complain("the driver gave no metric queries", failure),
            }
        }
        let mut probes = Vec::new();
        for _ in 0..BATCH {
            let mut probe = Probe { event: batch.add_event(events)?, meter: None };
            if let (Some(group), Some(queries)) = (self.group, batch.query_pool) {
                probe.meter = Some(MetricQuery {
                    group,
                    query: batch.add_query(queries)?,
                    ended: batch.add_event(events)?,
                });
            }
            probes.push(probe);
        }
        self.keep_plain(&batch.events)?;
        Ok(probes)
    }

    /// On an in-order immediate list, Intel's driver turns an event into a counter-based one, and then
    /// a poll of it waits for its kernel, for up to five seconds. It never does that to an event that
    /// a regular list has once been asked to reset. That list need not run.
    fn keep_plain(&self, events: &[ze_event_handle_t]) -> Outcome {
        let ContextDevice { context, device } = self.place;
        let desc =
            ze_command_list_desc_t { stype: ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, ..Default::default() };
        // SAFETY: the handles are live.
        unsafe {
            let list = fetch(|place| zeCommandListCreate {
                hContext: context,
                hDevice: device,
                desc: &desc,
                phCommandList: place,
            })?;
            let reset = |&event| call(zeCommandListAppendEventReset { hCommandList: list, hEvent: event });
            events.iter().try_for_each(reset).and(call(zeCommandListDestroy { hCommandList: list }))
        }
    }

    fn create_event_pool(&self) -> Outcome<ze_event_pool_handle_t> {
        let desc = ze_event_pool_desc_t {
            stype: ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            pNext: ptr::null(),
            flags: ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: if self.group.is_some() { 2 * BATCH } else { BATCH },
        };
        let ContextDevice { context, mut device } = self.place;
        // SAFETY: the context and the device are live.
        unsafe {
            fetch(|place| zeEventPoolCreate {
                hContext: context,
                desc: &desc,
                numDevices: 1,
                phDevices: &raw mut device,
                phEventPool: place,
            })
        }
    }

    fn create_query_pool(&self, group: &Group) -> Outcome<zet_metric_query_pool_handle_t> {
        let desc = zet_metric_query_pool_desc_t {
            stype: ZET_STRUCTURE_TYPE_METRIC_QUERY_POOL_DESC,
            pNext: ptr::null(),
            r#type: ZET_METRIC_QUERY_POOL_TYPE_PERFORMANCE,
            count: BATCH,
        };
        // SAFETY: the handles are live.
        unsafe {
            fetch(|place| zetMetricQueryPoolCreate {
                hContext: self.place.context,
                hDevice: self.place.device,
                hMetricGroup: group.handle,
                desc: &desc,
                phMetricQueryPool: place,
            })
        }
    }
}

impl Batch {
    fn add_event(&mut self, pool: ze_event_pool_handle_t) -> Outcome<ze_event_handle_t> {
        let desc = ze_event_desc_t {
            stype: ZE_STRUCTURE_TYPE_EVENT_DESC,
            index: self.events.len() as u32,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            ..Default::default()
        };
        // SAFETY: the pool is live, and has room.
        let event =
            unsafe { fetch(|place| zeEventCreate { hEventPool: pool, desc: &desc, phEvent: place }) }?;
        self.events.push(event);
        Ok(event)
    }

    fn add_query(&mut self, pool: zet_metric_query_pool_handle_t) -> Outcome<zet_metric_query_handle_t> {
        let index = self.queries.len() as u32;
        // SAFETY: the pool is live, and has room.
        let query = unsafe {
            fetch(|place| zetMetricQueryCreate { hMetricQueryPool: pool, index, phMetricQuery: place })
        }?;
        self.queries.push(query);
        Ok(query)
    }

    fn destroy(self) {
        // SAFETY: we made each of these, and nothing uses them any more.
        unsafe {
            for query in self.queries {
                _ = call(zetMetricQueryDestroy { hMetricQuery: query });
            }
            if let Some(pool) = self.query_pool {
                _ = call(zetMetricQueryPoolDestroy { hMetricQueryPool: pool });
            }
            for event in self.events {
                _ = call(zeEventDestroy { hEvent: event });
            }
            if let Some(pool) = self.event_pool {
                _ = call(zeEventPoolDestroy { hEventPool: pool });
            }
        }
    }
}
