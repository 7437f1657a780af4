//! The events, memory and queries that we lend to commands, and the stock that owns them.

use std::ptr;

use ze_tracing::*;
use zetrace_driver::{Outcome, call, fetch};

use super::clock::Clock;
use super::counters::{self, ActiveGroup};
use super::untimed::Untimed;

const BATCH: u32 = 64;
/// Bounds our memory, however far the host runs ahead of the device.
const MOST_BATCHES: usize = 1024;

/// Host memory into which the device copies an event's timestamps.
#[derive(Clone, Copy)]
pub struct Slot(*mut ze_kernel_timestamp_result_t);

// SAFETY: the memory belongs to a context, not to a thread.
unsafe impl Send for Slot {}

impl Slot {
    /// Has `list` copy the timestamps of `event` here, and then signal `signal` unless it is null.
    pub fn append_copy(
        self,
        list: ze_command_list_handle_t,
        mut event: ze_event_handle_t,
        signal: ze_event_handle_t,
    ) -> Outcome {
        // SAFETY: the handles are live, and the slot lasts as long as the list's context.
        unsafe {
            call(zeCommandListAppendQueryKernelTimestamps {
                hCommandList: list,
                numEvents: 1,
                phEvents: &raw mut event,
                dstptr: self.0.cast(),
                pOffsets: ptr::null(),
                hSignalEvent: signal,
                numWaitEvents: 0,
                phWaitEvents: ptr::null_mut(),
            })
        }
    }

    /// What was copied, unless the event had been reset, which makes all its timestamps alike.
    pub fn read(self) -> Option<ze_kernel_timestamp_data_t> {
        // SAFETY: the slot lasts as long as its stock.
        Some(unsafe { self.0.read_volatile() }.global).filter(|stamps| stamps.kernelStart != stamps.kernelEnd)
    }
}

/// A metric query, and the event that its end signals.
#[derive(Clone, Copy)]
pub struct Meter {
    pub query: zet_metric_query_handle_t,
    pub ended: ze_event_handle_t,
}

/// What measuring one command takes.
pub struct Probe {
    /// Signalled by the command, or by the copy of its timestamps.
    pub event: ze_event_handle_t,
    pub slot: Slot,
    /// For a second copy, made by another list that resets the program's event.
    pub spare: Slot,
    pub meter: Option<Meter>,
}

pub fn is_signalled(event: ze_event_handle_t) -> bool {
    // SAFETY: the event is live.
    unsafe { call(zeEventQueryStatus { hEvent: event }) }.is_ok()
}

/// What a stock must destroy.
#[derive(Default)]
struct Batch {
    memory: Option<Slot>,
    event_pool: Option<ze_event_pool_handle_t>,
    events: Vec<ze_event_handle_t>,
    query_pool: Option<zet_metric_query_pool_handle_t>,
    queries: Vec<zet_metric_query_handle_t>,
}

/// The probes of one device in one context. Dropping it destroys them all, lent or not.
pub struct Stock {
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    pub clock: Clock,
    pub group: Option<ActiveGroup>,
    batches: Vec<Batch>,
    free: Vec<Probe>,
}

impl Stock {
    pub fn new(context: ze_context_handle_t, device: ze_device_handle_t) -> Result<Self, Untimed> {
        let clock = Clock::of(device)?;
        let activate = |name: &String| {
            ActiveGroup::new(context, device, name).map_err(|cause| counters::complain(&cause)).ok()
        };
        let group = super::METRIC_GROUP.get().and_then(activate);
        Ok(Self { context, device, clock, group, batches: Vec::new(), free: Vec::new() })
    }

    pub fn lend(&mut self) -> Result<Probe, Untimed> {
        if self.free.is_empty() && self.batches.len() < MOST_BATCHES {
            let mut batch = Batch::default();
            let stocked = self.restock(&mut batch);
            self.batches.push(batch);
            stocked?;
        }
        self.free.pop().ok_or(Untimed::NoProbe)
    }

    /// Takes back a probe whose events and query are reset.
    pub fn take_back(&mut self, probe: Probe) {
        self.free.push(probe);
    }

    fn restock(&mut self, batch: &mut Batch) -> Outcome {
        let slots = self.allocate_slots()?;
        batch.memory = Some(slots);
        let pool = *batch.event_pool.insert(self.create_event_pool()?);
        let complain = |error| counters::complain(&format!("the driver gave no metric queries ({error:?})"));
        batch.query_pool =
            self.group.as_ref().and_then(|group| self.create_query_pool(group).map_err(complain).ok());
        for index in 0..BATCH {
            let event = batch.add_event(pool)?;
            let meter = batch.query_pool.map(|queries| batch.add_meter(queries, pool)).transpose()?;
            let [slot, spare] =
                [index, index + BATCH].map(|place| Slot(slots.0.wrapping_add(place as usize)));
            self.free.push(Probe { event, slot, spare, meter });
        }
        Ok(())
    }

    fn allocate_slots(&self) -> Outcome<Slot> {
        const SIZE: usize = size_of::<ze_kernel_timestamp_result_t>();
        let desc =
            ze_host_mem_alloc_desc_t { stype: ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, ..Default::default() };
        let size = 2 * BATCH as usize * SIZE;
        // SAFETY: the context is live.
        unsafe {
            fetch(|pptr| zeMemAllocHost {
                hContext: self.context,
                host_desc: &desc,
                size,
                alignment: SIZE,
                pptr,
            })
        }
        .map(|memory| Slot(memory.cast()))
    }

    fn create_event_pool(&self) -> Outcome<ze_event_pool_handle_t> {
        let desc = ze_event_pool_desc_t {
            stype: ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            pNext: ptr::null(),
            flags: ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: 2 * BATCH,
        };
        let mut device = self.device;
        // SAFETY: the context and the device are live.
        unsafe {
            fetch(|place| zeEventPoolCreate {
                hContext: self.context,
                desc: &desc,
                numDevices: 1,
                phDevices: &raw mut device,
                phEventPool: place,
            })
        }
    }

    fn create_query_pool(&self, group: &ActiveGroup) -> Outcome<zet_metric_query_pool_handle_t> {
        let desc = zet_metric_query_pool_desc_t {
            stype: ZET_STRUCTURE_TYPE_METRIC_QUERY_POOL_DESC,
            pNext: ptr::null(),
            r#type: ZET_METRIC_QUERY_POOL_TYPE_PERFORMANCE,
            count: BATCH,
        };
        // SAFETY: the handles are live.
        unsafe {
            fetch(|place| zetMetricQueryPoolCreate {
                hContext: self.context,
                hDevice: self.device,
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
        unsafe { fetch(|place| zeEventCreate { hEventPool: pool, desc: &desc, phEvent: place }) }
            .inspect(|&event| self.events.push(event))
    }

    fn add_meter(
        &mut self,
        queries: zet_metric_query_pool_handle_t,
        events: ze_event_pool_handle_t,
    ) -> Outcome<Meter> {
        let index = self.queries.len() as u32;
        // SAFETY: the pool is live, and has room.
        let query = unsafe {
            fetch(|place| zetMetricQueryCreate { hMetricQueryPool: queries, index, phMetricQuery: place })
        }?;
        self.queries.push(query);
        Ok(Meter { query, ended: self.add_event(events)? })
    }
}

impl Drop for Stock {
    fn drop(&mut self) {
        for Batch { memory, event_pool, events, query_pool, queries } in self.batches.drain(..) {
            // SAFETY: we made each of these, and the lists that borrowed them are forgotten.
            unsafe {
                queries.into_iter().for_each(|query| _ = call(zetMetricQueryDestroy { hMetricQuery: query }));
                query_pool.map(|pool| call(zetMetricQueryPoolDestroy { hMetricQueryPool: pool }));
                events.into_iter().for_each(|event| _ = call(zeEventDestroy { hEvent: event }));
                event_pool.map(|pool| call(zeEventPoolDestroy { hEventPool: pool }));
                memory.map(|slots| call(zeMemFree { hContext: self.context, ptr: slots.0.cast() }));
            }
        }
    }
}
