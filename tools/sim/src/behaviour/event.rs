//! Event pools, and what the host does with events.

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::driver::check_device;
use crate::clock::Span;
use crate::model::event::{Event, Traits};
use crate::model::{model, wait};
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_pool).on(pool_flags).on(share_pool).on(open_pool);
    all.on(|call: zeEventPoolDestroy| destroy_pool(call.hEventPool));
    all.on(|call: zeEventPoolCloseIpcHandle| destroy_pool(call.hEventPool));
    all.on(create_event).on(create_counter_based).on(pool_of).on(counter_based_flags);
    all.on(signal).on(reset).on(timestamps);
    all.on(|call: zeEventDestroy| model().events.remove(call.hEvent).map(drop));
    all.on(|call: zeEventQueryStatus| synchronize(call.hEvent, 0));
    all.on(|call: zeEventHostSynchronize| synchronize(call.hEvent, call.timeout));
}

fn add_pool(traits: Traits) -> Answer<ze_event_pool_handle_t> {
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

/// The handle carries the pool's flags and size. The state of its events is not shared.
unsafe fn share_pool(call: zeEventPoolGetIpcHandle) -> Answer {
    let pool = *model().event_pools.get(call.hEventPool)?;
    Refusal::argument("a pool was shared without the IPC flag")
        .unless(pool.flags.contains(ZE_EVENT_POOL_FLAG_IPC))?;
    let words = [pool.flags.0, pool.capacity].map(u32::to_le_bytes);
    put(call.phIpc, ze_ipc_event_pool_handle_t { data: text(words.as_flattened()) })
}

unsafe fn open_pool(call: zeEventPoolOpenIpcHandle) -> Answer {
    let word =
        |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| call.hIpc.data[4 * at + byte] as u8));
    let flags = ze_event_pool_flags_t(word(0));
    Refusal::argument("a made-up IPC handle").unless(flags.contains(ZE_EVENT_POOL_FLAG_IPC))?;
    let traits = Traits { context: call.hContext, flags, counter_based: None, capacity: word(1) };
    create(call.phEventPool, || add_pool(traits))
}

unsafe fn create_event(call: zeEventCreate) -> Answer {
    let mut model = model();
    let traits = *model.event_pools.get(call.hEventPool)?;
    Refusal::argument("an index beyond the pool").unless(input(call.desc)?.index < traits.capacity)?;
    create(call.phEvent, || Ok(model.events.add(ze_event_handle_t, Event::new(traits, call.hEventPool))))
}

unsafe fn create_counter_based(call: zeEventCounterBasedCreate) -> Answer {
    check_device(call.hDevice)?;
    let asked = input(call.desc)?.flags;
    let equivalents = [
        (ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE, ZE_EVENT_POOL_FLAG_HOST_VISIBLE),
        (ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP, ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP),
        (ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP, ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP),
    ];
    let flags = (equivalents.into_iter().filter(|&(flag, _)| asked.contains(flag)))
        .fold(ze_event_pool_flags_t(0), |flags, (_, flag)| flags | flag);
    let counter_based = Some(if asked.0 == 0 { ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE } else { asked });
    let traits = Traits { context: call.hContext, flags, counter_based, capacity: 1 };
    let mut model = model();
    model.contexts.get(call.hContext)?;
    let event = Event::new(traits, ze_event_pool_handle_t::NULL);
    create(call.phEvent, || Ok(model.events.add(ze_event_handle_t, event)))
}

unsafe fn pool_of(call: zeEventGetEventPool) -> Answer {
    put(call.phEventPool, model().events.get(call.hEvent)?.pool)
}

unsafe fn counter_based_flags(call: zeEventGetCounterBasedFlags) -> Answer {
    let model = model();
    let event = model.events.get(call.hEvent)?;
    put(call.pFlags, event.traits.counter_based.filter(|_| event.pool.is_null()).unwrap_or_default())
}

fn set(event: ze_event_handle_t, signalled: bool) -> Answer {
    let mut model = model();
    let now = Span::instant(model.now);
    let event = model.events.get_mut(event)?;
    event.check_settable()?;
    event.signal = signalled.then_some(now);
    Ok(())
}

fn signal(call: zeEventHostSignal) -> Answer {
    set(call.hEvent, true)
}

fn reset(call: zeEventHostReset) -> Answer {
    set(call.hEvent, false)
}

fn synchronize(event: ze_event_handle_t, timeout: u64) -> Answer {
    wait(timeout, |model| model.events.get(event).map(Event::is_signalled))
}

unsafe fn timestamps(call: zeEventQueryKernelTimestamp) -> Answer {
    let model = model();
    let event = model.events.get(call.hEvent)?;
    event.check_timestamps()?;
    let span = event.signal.filter(|_| event.is_signalled()).ok_or(Refusal::NOT_READY)?;
    put(call.dstptr, span.timestamps())
}
