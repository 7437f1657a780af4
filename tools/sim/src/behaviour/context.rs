//! Contexts and their memory.

use std::ffi::c_void;

use serde_json::json;
use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::driver::{DEVICE, check_device, check_driver};
use crate::journal;
use crate::model::model;
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_context).on(create_for_devices).on(destroy);
    all.on(allocate_host).on(allocate_device).on(allocate_shared).on(properties).on(address_range);
    all.on(|call: zeMemFree| free(call.hContext, call.ptr));
    all.on(|call: zeMemFreeExt| free(call.hContext, call.ptr));
}

unsafe fn create_context(call: zeContextCreate) -> Answer {
    check_driver(call.hDriver)?;
    input(call.desc)?;
    create(call.phContext, || Ok(model().contexts.add(ze_context_handle_t, ())))
}

unsafe fn create_for_devices(call: zeContextCreateEx) -> Answer {
    array(call.phDevices, call.numDevices as usize)?.iter().copied().try_for_each(check_device)?;
    create_context(zeContextCreate { hDriver: call.hDriver, desc: call.desc, phContext: call.phContext })
}

/// Drops the context's unfinished work, and notes what was left in it.
fn destroy(zeContextDestroy { hContext: context }: zeContextDestroy) -> Answer {
    let mut model = model();
    model.contexts.remove(context)?;
    model.engines.0.retain(|_, engine| engine.context != context);
    journal::note(|| {
        json!({ "entry": "context destroyed", "polls": model.polls, "left": {
            "allocations": model.memory.0.values().filter(|memory| memory.context == context).count(),
            "event pools": model.event_pools.count(|pool| pool.context == context),
            "events": model.events.count(|event| event.traits.context == context),
            "lists": model.lists.count(|list| list.context == context),
            "queues": model.queues.count(|queue| queue.context == context),
            "query pools": model.query_pools.count(|pool| pool.context == context),
            "active groups": model.active_group.iter().count(),
        }})
    });
    Ok(())
}

pub fn allocate(
    context: ze_context_handle_t,
    kind: ze_memory_type_t,
    size: usize,
    alignment: usize,
) -> Answer<*mut c_void> {
    let mut model = model();
    model.contexts.get(context)?;
    model.memory.allocate(context, kind, size, alignment)
}

unsafe fn allocate_host(call: zeMemAllocHost) -> Answer {
    input(call.host_desc)?;
    create(call.pptr, || allocate(call.hContext, ZE_MEMORY_TYPE_HOST, call.size, call.alignment))
}

unsafe fn allocate_device(call: zeMemAllocDevice) -> Answer {
    check_device(call.hDevice)?;
    input(call.device_desc)?;
    create(call.pptr, || allocate(call.hContext, ZE_MEMORY_TYPE_DEVICE, call.size, call.alignment))
}

unsafe fn allocate_shared(call: zeMemAllocShared) -> Answer {
    input(call.device_desc).and(input(call.host_desc))?;
    create(call.pptr, || allocate(call.hContext, ZE_MEMORY_TYPE_SHARED, call.size, call.alignment))
}

pub fn free(context: ze_context_handle_t, pointer: *mut c_void) -> Answer {
    let mut model = model();
    model.contexts.get(context)?;
    Refusal::argument("a free of what is not an allocation")
        .unless(model.memory.0.remove(&pointer.addr()).is_some())
}

unsafe fn properties(call: zeMemGetAllocProperties) -> Answer {
    let model = model();
    model.contexts.get(call.hContext)?;
    let allocation = model.memory.find(call.ptr);
    let kind = allocation.map_or(ZE_MEMORY_TYPE_UNKNOWN, |allocation| allocation.kind);
    describe!(
        output(call.pMemAllocProperties)?,
        ze_memory_allocation_properties_t {
            r#type: kind,
            id: allocation.map_or(0, |allocation| allocation.base.addr() as u64),
            pageSize: 4096,
        }
    );
    if let Some(device) = call.phDevice.as_mut() {
        let on_device = kind == ZE_MEMORY_TYPE_DEVICE || kind == ZE_MEMORY_TYPE_SHARED;
        *device = if on_device { DEVICE } else { ze_device_handle_t::NULL };
    }
    Ok(())
}

unsafe fn address_range(call: zeMemGetAddressRange) -> Answer {
    let model = model();
    model.contexts.get(call.hContext)?;
    let allocation = model.memory.find(call.ptr).ok_or(Refusal::Status(ZE_RESULT_ERROR_INVALID_ARGUMENT))?;
    // Both are optional.
    _ = put(call.pBase, allocation.base);
    _ = put(call.pSize, allocation.layout.size());
    Ok(())
}
