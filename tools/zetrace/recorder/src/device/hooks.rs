//! Follows the program's objects, submissions and waits.

use std::ffi::c_void;

use ze_tracing::rt::Function;
use ze_tracing::tool::Builder;
use ze_tracing::*;
use zetrace_driver::fetch;
use zetrace_format::note::Queue;

use super::append::barrier;
use super::probe::is_signalled;
use super::timer::{Event, Nature, Timer, are_timed, counts_time};
use super::untimed::Untimed;
use super::{PATIENCE, collect_until, finish_at_exit, is_calling, with_timer};

/// The two shapes that most hooks have.
trait Hooks: Sized {
    fn before<F: Function>(self, hook: fn(&F)) -> Self;
    /// After a success, the call's pointers are valid, which is all that `hook` may assume.
    fn after<F: Function<Output = ze_result_t>>(self, hook: unsafe fn(&F, &mut Timer)) -> Self;
}

impl Hooks for Builder {
    fn before<F: Function>(self, hook: fn(&F)) -> Self {
        self.on(move |call: &F| _ = (!is_calling()).then(|| hook(call)), |_, _, ()| ())
    }

    fn after<F: Function<Output = ze_result_t>>(self, hook: unsafe fn(&F, &mut Timer)) -> Self {
        self.on(
            |_: &F| (),
            move |call, result, ()| {
                if result == ZE_RESULT_SUCCESS && !is_calling() {
                    // SAFETY: the call succeeded.
                    with_timer(|timer| unsafe { hook(call, timer) });
                }
            },
        )
    }
}

pub fn subscribe(builder: Builder) -> Builder {
    [lists, submissions, events, waits].into_iter().fold(builder, |builder, topic| topic(builder))
}

fn lists(builder: Builder) -> Builder {
    builder
        .after(list_created)
        .after(immediate_list_created)
        .after(list_cloned)
        .before(|call: &zeCommandListReset| settle(call.hCommandList, Timer::reset_list))
        .before(|call: &zeCommandListDestroy| settle(call.hCommandList, Timer::remove_list))
        .before(|call: &zeKernelDestroy| with_timer(|timer| _ = timer.kernel_names.remove(&call.hKernel)))
        .before(|call: &zeContextDestroy| {
            collect_until(PATIENCE, |timer| timer.is_idle(|context| context == call.hContext));
            with_timer(|timer| timer.remove_context(call.hContext));
        })
        .after(|_: &zeCommandListBeginGraphCaptureExt, timer| timer.captures += 1)
        .after(|_: &zeCommandListBeginCaptureIntoGraphExt, timer| timer.captures += 1)
        .after(|_: &zeCommandListEndGraphCaptureExt, timer| timer.captures = timer.captures.saturating_sub(1))
        .after(|call: &zeCommandListAppendGraphExt, timer| {
            timer.add_untimed(call.hCommandList, Untimed::Graph)
        })
        .after(|call: &zeCommandListAppendLaunchMultipleKernelsIndirect, timer| {
            timer.add_untimed(call.hCommandList, Untimed::SeveralKernels);
        })
}

/// Lets the list's work end, ours included, which may trail the last command that the program waited for.
fn settle(list: ze_command_list_handle_t, then: fn(&mut Timer, ze_command_list_handle_t)) {
    collect_until(PATIENCE, |timer| !timer.is_running(list));
    with_timer(|timer| then(timer, list));
}

/// # Safety
/// `link` starts a valid `pNext` chain.
unsafe fn chain_has(mut link: *const c_void, stype: ze_structure_type_t) -> bool {
    // SAFETY: the caller's contract.
    while let Some(header) = unsafe { link.cast::<ze_base_desc_t>().as_ref() } {
        if header.stype == stype {
            return true;
        }
        link = header.pNext;
    }
    false
}

unsafe fn list_created(call: &zeCommandListCreate, timer: &mut Timer) {
    // SAFETY: the call succeeded.
    let (list, flags, mutable) = unsafe {
        let desc = *call.desc;
        (
            *call.phCommandList,
            desc.flags,
            chain_has(desc.pNext, ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC),
        )
    };
    let in_order = flags.contains(ZE_COMMAND_LIST_FLAG_IN_ORDER);
    let changeable = mutable || flags.contains(ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE);
    timer.add_list(
        list,
        Nature { context: call.hContext, device: call.hDevice, immediate: false, in_order, changeable },
    );
    finish_at_exit();
}

unsafe fn immediate_list_created(call: &zeCommandListCreateImmediate, timer: &mut Timer) {
    // SAFETY: the call succeeded.
    let (list, flags) = unsafe { (*call.phCommandList, (*call.altdesc).flags) };
    let in_order = flags.contains(ZE_COMMAND_QUEUE_FLAG_IN_ORDER);
    timer.add_list(
        list,
        Nature { context: call.hContext, device: call.hDevice, immediate: true, in_order, changeable: false },
    );
    finish_at_exit();
}

unsafe fn list_cloned(call: &zeCommandListCreateCloneExp, timer: &mut Timer) {
    // SAFETY: the call succeeded.
    timer.clone_list(call.hCommandList, unsafe { *call.phClonedCommandList });
}

fn submissions(mut builder: Builder) -> Builder {
    macro_rules! follow {
        ($function:ident, $kind:path, $executor:ident) => {
            builder = builder.on(
                |call: &$function| {
                    let first = Some(call.phCommandLists).filter(|first| !first.is_null());
                    // SAFETY: an array that is not null has as many lists as the call says.
                    let lists = first.map(|first| unsafe {
                        std::slice::from_raw_parts(first, call.numCommandLists as usize)
                    });
                    Submission::begin(lists.unwrap_or_default(), $kind(call.$executor.0.addr() as u64))
                },
                |_, result, submission| submission.end(result),
            );
        };
    }
    follow!(zeCommandQueueExecuteCommandLists, Queue::Queue, hCommandQueue);
    follow!(zeCommandListImmediateAppendCommandListsExp, Queue::Immediate, hCommandListImmediate);
    follow!(zeCommandListImmediateAppendCommandListsWithParameters, Queue::Immediate, hCommandListImmediate);
    builder
}

/// An execution between its prologue and its epilogue.
struct Submission {
    lists: Vec<ze_command_list_handle_t>,
    untimed: Vec<Untimed>,
}

impl Submission {
    fn begin(lists: &[ze_command_list_handle_t], queue: Queue) -> Self {
        // The spec wants a list's last run over by now, and the next one needs its probes.
        collect_until(PATIENCE, |timer| !lists.iter().any(|&list| timer.is_running(list)));
        let untimed = with_timer(|timer| lists.iter().flat_map(|&list| timer.submit(list, queue)).collect());
        Self { lists: lists.to_vec(), untimed }
    }

    fn end(self, result: ze_result_t) {
        if result == ZE_RESULT_SUCCESS {
            self.untimed.into_iter().for_each(Untimed::report);
            // A synchronous queue has finished already.
            with_timer(Timer::collect_all);
        } else {
            with_timer(|timer| self.lists.into_iter().for_each(|list| timer.withdraw(list)));
        }
    }
}

fn events(builder: Builder) -> Builder {
    builder
        .after(pool_created)
        .after(pool_opened)
        .after(|call: &zeEventPoolDestroy, timer| _ = timer.pools_have_timestamps.remove(&call.hEventPool))
        .after(|call: &zeEventPoolCloseIpcHandle, timer| {
            _ = timer.pools_have_timestamps.remove(&call.hEventPool)
        })
        .after(event_created)
        .after(counter_based_event_created)
        .before(|call: &zeEventDestroy| forget_event(call.hEvent))
        .before(|call: &zeEventCounterBasedCloseIpcHandle| forget_event(call.hEvent))
        .before(before_host_reset)
        .before(before_device_reset)
}

unsafe fn pool_created(call: &zeEventPoolCreate, timer: &mut Timer) {
    // SAFETY: the call succeeded.
    let (pool, flags) = unsafe { (*call.phEventPool, (*call.desc).flags) };
    timer.pools_have_timestamps.insert(pool, are_timed(flags));
}

unsafe fn pool_opened(call: &zeEventPoolOpenIpcHandle, timer: &mut Timer) {
    // SAFETY: the call succeeded, so the pool is live.
    unsafe {
        let pool = *call.phEventPool;
        // An API too old to ask is also too old for shared pools with timestamps.
        let flags = fetch(|flags| zeEventPoolGetFlags { hEventPool: pool, pFlags: flags });
        timer.pools_have_timestamps.insert(pool, flags.is_ok_and(are_timed));
    }
}

unsafe fn event_created(call: &zeEventCreate, timer: &mut Timer) {
    if let Some(&has_timestamps) = timer.pools_have_timestamps.get(&call.hEventPool) {
        // SAFETY: the call succeeded.
        timer.events.insert(unsafe { *call.phEvent }, Event { has_timestamps, copies: 0 });
    }
}

unsafe fn counter_based_event_created(call: &zeEventCounterBasedCreate, timer: &mut Timer) {
    // SAFETY: the call succeeded.
    let (event, flags) = unsafe { (*call.phEvent, (*call.desc).flags) };
    timer.events.insert(event, Event { has_timestamps: counts_time(flags), copies: 0 });
}

fn forget_event(event: ze_event_handle_t) {
    collect_until(PATIENCE, |timer| timer.copies(event) == 0);
    with_timer(|timer| timer.events.remove(&event));
}

/// The host may see its event signalled a moment before the device has copied the timestamps.
fn before_host_reset(&zeEventHostReset { hEvent: event }: &zeEventHostReset) {
    let outstanding = with_timer(|timer| timer.copies(event));
    if outstanding > 0 && is_signalled(event) {
        collect_until(PATIENCE, |timer| timer.copies(event) < outstanding);
        with_timer(Timer::collect_all);
    }
}

fn before_device_reset(
    &zeCommandListAppendEventReset { hCommandList: list, hEvent: event }: &zeCommandListAppendEventReset,
) {
    let none = ze_event_handle_t::NULL;
    if let Some(slot) = with_timer(|timer| timer.rescue(list, event)) {
        _ = slot.append_copy(list, event, none).and_then(|()| barrier(list, none));
    }
}

/// When the program learns that work has ended, so do we.
fn waits(builder: Builder) -> Builder {
    fn collect<F>(_: &F, timer: &mut Timer) {
        timer.collect_all();
    }
    builder
        .after(collect::<zeEventHostSynchronize>)
        .after(collect::<zeEventQueryStatus>)
        .after(collect::<zeFenceHostSynchronize>)
        .after(collect::<zeFenceQueryStatus>)
        .after(collect::<zeCommandQueueSynchronize>)
        .after(collect::<zeCommandListHostSynchronize>)
        .after(collect::<zeDeviceSynchronize>)
}
