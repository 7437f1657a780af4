//! Event pools, and what the host does with events.

use serde_json::json;
use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::driver::check_device;
use crate::clock::{self, Span};
use crate::journal;
use crate::model::event::{Event, Traits};
use crate::model::{model, wait};
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_pool).on(pool_flags);
    all.on(|call: zeEventPoolDestroy| destroy_pool(call.hEventPool));
    all.on(|call: zeEventPoolCloseIpcHandle| destroy_pool(call.hEventPool));
    all.on(create_event).on(create_counter_based).on(create_intels_counter_based).on(destroy);
    all.on(pool_of).on(counter_based_flags);
    all.on(signal).on(reset).on(timestamps);
    all.on(synchronize).on(|call: zeEventQueryStatus| poll(call.hEvent));
}

pub fn add_pool(traits: Traits) -> Answer<ze_event_pool_handle_t> {
    let mut model = model();
    model.contexts.get(traits.context)?;
    Ok(model.event_pools.add(ze_event_pool_handle_t, traits))
}

unsafe fn create_pool(call: zeEventPoolCreate) -> Answer {
    let desc = input(call.desc)?;
    Refusal::size("an empty event pool").unless(desc.count > 0)?;
    let counter_based = chained::<ze_event_pool_counter_based_exp_desc_t>(
        desc.pNext,
        ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC,
    )
    .map(|extension| ze_event_counter_based_flags_t((*extension).flags.0.max(1)));
    let traits = Traits { context: call.hContext, flags: desc.flags, counter_based, capacity: desc.count };
    create(call.phEventPool, || add_pool(traits))
}

fn destroy_pool(pool: ze_event_pool_handle_t) -> Answer {
    let mut model = model();
    model.event_pools.get(pool)?;
    Refusal::in_use("a pool was destroyed before its events")
        .unless(model.events.count(|event| event.pool == pool) == 0)?;
    model.event_pools.remove(pool).map(drop)
}

unsafe fn pool_flags(call: zeEventPoolGetFlags) -> Answer {
    put(call.pFlags, model().event_pools.get(call.hEventPool)?.flags)
}

unsafe fn create_event(call: zeEventCreate) -> Answer {
    let mut model = model();
    let traits = *model.event_pools.get(call.hEventPool)?;
    Refusal::argument("an index beyond the pool").unless(input(call.desc)?.index < traits.capacity)?;
    create(call.phEvent, || Ok(model.events.add(ze_event_handle_t, Event::new(traits, call.hEventPool))))
}

unsafe fn create_counter_based(call: zeEventCounterBasedCreate) -> Answer {
    let asked = call.desc.as_ref().map(|desc| desc.flags);
    create(call.phEvent, || add_counter_based(call.hContext, call.hDevice, asked))
}

/// The flags of Intel's descriptor have the values of the spec's.
unsafe fn create_intels_counter_based(call: zexCounterBasedEventCreate2) -> Answer {
    let asked = call.desc.as_ref().map(|desc| ze_event_counter_based_flags_t(desc.flags.0));
    create(call.phEvent, || add_counter_based(call.hContext, call.hDevice, asked))
}

/// Without a descriptor, the event suits both kinds of list.
fn add_counter_based(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    asked: Option<ze_event_counter_based_flags_t>,
) -> Answer<ze_event_handle_t> {
    check_device(device)?;
    let lists = ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE | ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE;
    let mut asked = asked.unwrap_or(lists | ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE);
    if (asked & lists).0 == 0 {
        asked = asked | ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE;
    }
    let equivalents = [
        (ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE, ZE_EVENT_POOL_FLAG_HOST_VISIBLE),
        (ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP, ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP),
        (ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP, ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP),
    ];
    let flags = (equivalents.into_iter().filter(|&(flag, _)| asked.contains(flag)))
        .fold(ze_event_pool_flags_t(0), |flags, (_, flag)| flags | flag);
    let traits = Traits { context, flags, counter_based: Some(asked), capacity: 1 };
    let mut model = model();
    model.contexts.get(context)?;
    Ok(model.events.add(ze_event_handle_t, Event::new(traits, ze_event_pool_handle_t::NULL)))
}

fn destroy(call: zeEventDestroy) -> Answer {
    let mut model = model();
    model.events.remove(call.hEvent)?;
    model.wake(call.hEvent);
    Ok(())
}

unsafe fn pool_of(call: zeEventGetEventPool) -> Answer {
    put(call.phEventPool, model().events.get(call.hEvent)?.pool)
}

/// Leaves out the flags for timestamps, as Intel's driver does.
unsafe fn counter_based_flags(call: zeEventGetCounterBasedFlags) -> Answer {
    let model = model();
    let event = model.events.get(call.hEvent)?;
    let flags = event.traits.counter_based.filter(|_| event.pool.is_null()).unwrap_or_default();
    let timestamps =
        ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP | ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;
    put(call.pFlags, ze_event_counter_based_flags_t(flags.0 & !timestamps.0))
}

fn set(handle: ze_event_handle_t, signalled: bool) -> Answer {
    let mut model = model();
    let now = Span::instant(model.now);
    let event = model.events.get_mut(handle)?;
    event.check_settable()?;
    event.signal = signalled.then_some(now);
    event.blocks_polls = false;
    model.wake(handle);
    Ok(())
}

fn signal(call: zeEventHostSignal) -> Answer {
    set(call.hEvent, true)
}

fn reset(call: zeEventHostReset) -> Answer {
    set(call.hEvent, false)
}

fn await_signal(event: ze_event_handle_t, timeout: u64) -> Answer {
    wait(timeout, |model| model.events.get(event).map(Event::is_signalled))
}

fn synchronize(call: zeEventHostSynchronize) -> Answer {
    await_signal(call.hEvent, call.timeout)?;
    let mut model = model();
    if std::mem::take(&mut model.events.get_mut(call.hEvent)?.flushes_output) {
        model.flush_output();
    }
    Ok(())
}

fn poll(handle: ze_event_handle_t) -> Answer {
    const LONGEST_STALL: u64 = 5 * clock::SECOND;
    let mut model = model();
    model.polls += 1;
    let event = model.events.get(handle)?;
    if event.is_signalled() || !event.blocks_polls {
        return Refusal::NOT_READY.unless(event.is_signalled());
    }
    drop(model);
    journal::note(|| json!({ "entry": "stall" }));
    await_signal(handle, LONGEST_STALL)
}

unsafe fn timestamps(call: zeEventQueryKernelTimestamp) -> Answer {
    _ = poll(call.hEvent);
    let model = model();
    let event = model.events.get(call.hEvent)?;
    event.check_timestamps()?;
    let span = event.signal.filter(|_| event.is_signalled()).ok_or(Refusal::NOT_READY)?;
    put(call.dstptr, span.timestamps())
}
