//! The functions that make and destroy what timing keeps track of.

use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::*;
use zetrace_level_zero::fetch;

use super::{Hooks, after, around, before, find_in_chain};
use crate::apis::level_zero::device::Timing;
use crate::apis::level_zero::device::event::EventKind;
use crate::apis::level_zero::device::handles::ContextDevice;
use crate::apis::level_zero::device::list::{ListKind, ListProperties};
use crate::apis::level_zero::device::ticket::EngineId;
use crate::write::thread::peek;

pub fn register(all: &mut Hooks) {
    lists(all);
    graphs(all);
    events(all);
    after!(all: zeFenceCreate => |call, timing| timing.fences.insert(*call.phFence, None));
    before!(all: zeFenceDestroy => |call, timing| timing.fences.remove(call.hFence));
    // Relaxed, no partner: the driver's allocator orders this before any reuse of the kernel's address.
    before!(all: zeKernelDestroy => |call, timing| timing.kernels_destroyed.fetch_add(1, Relaxed));
    before!(all: zeContextDestroy => |call, timing| timing.destroy_context(call.hContext));
    before!(all: zetContextActivateMetricGroups => |call, timing| timing.counters.step_back());
}

fn lists(all: &mut Hooks) {
    after!(all: zeCommandListCreate => |call, timing| if let Some(desc) = peek(call.desc) {
        let is_mutable = find_in_chain(desc.pNext, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC).is_some();
        let is_changeable = is_mutable || desc.flags.contains(ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE);
        let properties = ListProperties {
            place: ContextDevice { context: call.hContext, device: call.hDevice },
            kind: if is_changeable { ListKind::Changeable } else { ListKind::Regular },
            is_in_order: desc.flags.contains(ZE_COMMAND_LIST_FLAG_IN_ORDER),
        };
        timing.add_list(*call.phCommandList, properties);
    });
    after!(all: zeCommandListCreateCloneExp
        => |call, timing| timing.clone_list(call.hCommandList, *call.phClonedCommandList));
    around!(all: zeCommandListReset => |call, timing, driver| timing.reset_list(call.hCommandList, &mut || driver(call)));
    around!(all: zeCommandListDestroy
        => |call, timing, driver| timing.destroy_list(call.hCommandList, &mut || driver(call)));
    around!(all: zeCommandQueueDestroy
        => |call, timing, driver| timing.destroy_engine(EngineId::of_queue(call.hCommandQueue), &mut || driver(call)));
}

fn graphs(all: &mut Hooks) {
    after!(all:
        zeCommandListBeginGraphCaptureExt,
        zeCommandListBeginGraphCaptureExp,
        zeCommandListBeginCaptureIntoGraphExt,
        zeCommandListBeginCaptureIntoGraphExp
        => |call, timing| timing.set_capturing(call.hCommandList, true));
    after!(all: zeCommandListEndGraphCaptureExt, zeCommandListEndGraphCaptureExp
        => |call, timing| timing.set_capturing(call.hCommandList, false));
}

/// An event's kind is taken from the call that makes it: asked later, Intel's driver leaves out its timestamps.
fn events(all: &mut Hooks) {
    after!(all: zeEventPoolCreate => |call, timing| if let Some(desc) = peek(call.desc) {
        let extension = find_in_chain(desc.pNext, ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC);
        let counter = extension.and_then(|link| peek(link.cast::<ze_event_pool_counter_based_exp_desc_t>()));
        timing.add_pool(*call.phEventPool, EventKind::of_pool(call.hContext, desc.flags, counter.map(|it| it.flags)));
    });
    after!(all: zeEventPoolOpenIpcHandle => |call, timing| {
        // An API too old to ask is also too old for shared pools with timestamps.
        let flags = fetch(|flags| zeEventPoolGetFlags { hEventPool: *call.phEventPool, pFlags: flags });
        timing.add_pool(*call.phEventPool, EventKind::of_pool(call.hContext, flags.unwrap_or_default(), None));
    });
    before!(all: zeEventPoolDestroy, zeEventPoolCloseIpcHandle => |call, timing| timing.remove_pool(call.hEventPool));
    after!(all: zeEventCreate => |call, timing| timing.add_pooled_event(*call.phEvent, call.hEventPool));
    // The two descriptors are laid out alike, and their flags have the same values.
    after!(all: zeEventCounterBasedCreate, zexCounterBasedEventCreate2
        => |call, timing| add_counter_based(timing, call.hContext, call.desc.cast(), *call.phEvent));
    before!(all: zeEventDestroy, zeEventCounterBasedCloseIpcHandle, zexCounterBasedEventCloseIpcHandle
        => |call, timing| timing.remove_event(call.hEvent));
    around!(all: zeEventHostReset => |call, timing, driver| {
        timing.disturb_event(call.hEvent);
        let result = driver(call);
        if result == ZE_RESULT_SUCCESS {
            timing.events.with(call.hEvent, |event| event.may_be_signalled = false);
        }
        result
    });
    before!(all: zeEventHostSignal => |call, timing| timing.disturb_event(call.hEvent));
}

fn add_counter_based(
    timing: &Timing,
    context: ze_context_handle_t,
    desc: *const ze_event_counter_based_desc_t,
    event: ze_event_handle_t,
) {
    /// An event whose counter is the program's memory may be signalled by anything, so it stays unknown.
    const EXTERNAL: [ze_structure_type_t; 4] = [
        ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_EXTERNAL_SYNC_ALLOCATION_DESC,
        ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_EXTERNAL_AGGREGATE_STORAGE_DESC,
        ZEX_STRUCTURE_COUNTER_BASED_EVENT_EXTERNAL_SYNC_ALLOC_PROPERTIES,
        ZEX_STRUCTURE_COUNTER_BASED_EVENT_EXTERNAL_STORAGE_ALLOC_PROPERTIES,
    ];
    if desc.is_null() {
        let flags = ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE | ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE;
        timing.add_event(event, EventKind::counter_based(context, flags));
    } else if let Some(desc) = peek(desc)
        && EXTERNAL.iter().all(|&stype| find_in_chain(desc.pNext, stype).is_none())
    {
        timing.add_event(event, EventKind::counter_based(context, desc.flags));
    }
}
