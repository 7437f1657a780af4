//! The functions that put commands on a list, as their meanings describe them, and those that execute lists.

use std::ffi::{CStr, c_void};
use std::ptr;

use ze_tracing::rt::{Api, Function, Visitor};
use ze_tracing::*;
use zetrace_format::note::Memory;
use zetrace_format::schema::meaning::{Launches, Submits};
use zetrace_format::schema::{self, Operand, Schema};
use zetrace_format::untimed::Reason;
use zetrace_level_zero::fill;

use super::{Hooks, around};
use crate::apis::level_zero::device::append::{Append, Purpose};
use crate::apis::level_zero::device::execute::Execution;
use crate::apis::level_zero::device::ticket::EngineId;
use crate::apis::level_zero::device::untimed::Untimed;
use crate::apis::level_zero::device::{Timing, schema};
use crate::capture::live::LiveCall;
use crate::os::aside::Inside;
use crate::timing::hook::{ByMeaning, Follower};
use crate::timing::work::{self, Memories};
use crate::write::thread::peek;

/// Work whose time would say nothing, or around which nothing may be put.
const UNTIMED: [(&CStr, Reason); 3] = [
    (zexCommandListAppendVariableLaunchKernel::NAME, Reason::Changeable),
    (zeCommandListAppendGraphExt::NAME, Reason::Graph),
    (zeCommandListAppendGraphExp::NAME, Reason::Graph),
];

pub fn register(all: &mut Hooks) {
    struct Registrar<'a>(&'a mut Hooks);
    impl Visitor for Registrar<'_> {
        fn visit<F: Function>(&mut self) {
            if needs_hook(&schema().functions[F::INDEX]) {
                self.0.add::<F, ByMeaning<Appends>>();
            }
        }
    }
    executions(all);
    ze_tracing::Api::visit(&mut Registrar(all));
}

/// Besides work, any command that signals or resets an event matters: timestamps must not be read from that event later.
#[inline(never)]
fn needs_hook(function: &schema::Function) -> bool {
    let (meaning, queues) = (&function.meaning, &schema().rules().types.queues);
    let takes_queue = function.params.iter().any(|param| queues.contains(&schema()[param.ty].name));
    let is_of_note =
        |submits: &Submits| submits.signals.is_some() || meaning.resets.is_some() || meaning.is_work();
    meaning.submits.as_ref().is_some_and(is_of_note) || function.traits.lacks_meaning && takes_queue
}

struct Appends;

impl Follower for Appends {
    fn schema() -> &'static Schema {
        schema()
    }

    unsafe fn follow(name: &'static CStr, call: LiveCall<'static>, next: &mut dyn FnMut() -> u64) -> u64 {
        let Some(_inside) = Inside::enter() else { return next() };
        let meaning = &call.function.meaning;
        let Some(submits) = &meaning.submits else {
            Untimed::from(Reason::UnknownFunction).report();
            return next();
        };
        let event = submits.signals.as_ref().or(meaning.resets.as_ref());
        let describe = |context| work::transfer(&call, &Context(context));
        let holds =
            |condition: &Option<Operand>| condition.as_ref().and_then(|it| it.truth(&call)) == Some(true);
        let purpose = match (UNTIMED.iter().find(|it| it.0 == name), &meaning.launches) {
            (Some(&(_, reason)), _) => Purpose::Untimed(reason),
            // Without an event there is no place for timestamps.
            _ if meaning.is_work() && event.is_none_or(|it| it.parameter().is_none()) => {
                Purpose::Untimed(Reason::UnknownFunction)
            }
            (_, Some(launch)) => kernel(launch, submits, &call),
            _ if meaning.is_work() => Purpose::Transfer(&describe),
            _ if meaning.resets.is_some() => Purpose::Reset,
            _ if holds(&submits.follows_all_if) && holds(&submits.holds_later_if) => Purpose::Barrier,
            _ => Purpose::Signal,
        };
        let list = ze_command_list_handle_t(call.pointer(&submits.to).cast());
        let append =
            Append { function: name, list, signal: ze_event_handle_t(call.pointer(event).cast()), purpose };
        let result = Timing::get().append(append, &mut |signal| {
            if let Some(event) = event {
                // SAFETY: the parameter is an event, and the call is made below.
                unsafe { call.replace(event, signal.0.cast()) };
            }
            ze_result_t(next() as u32)
        });
        result.0.into()
    }
}

fn kernel(launch: &Launches, submits: &Submits, call: &LiveCall<'_>) -> Purpose<'static> {
    let Some(kernel) = launch.kernel.as_ref().filter(|kernel| !kernel.is_list()) else {
        return Purpose::Untimed(Reason::SeveralKernels);
    };
    let count = submits.after.as_ref().and_then(|after| call.count(after)).unwrap_or(0);
    Purpose::Kernel {
        kernel: ze_kernel_handle_t(call.pointer(kernel).cast()),
        groups: work::groups(launch, call),
        waits: (count as u32, call.pointer(&submits.after).cast()),
    }
}

fn executions(all: &mut Hooks) {
    around!(all: zeCommandQueueExecuteCommandLists => |call, timing, driver| {
        let execution = Execution {
            engine: EngineId::of_queue(call.hCommandQueue),
            lists: lists(call.phCommandLists, call.numCommandLists),
            fence: call.hFence,
            signal: ze_event_handle_t::NULL,
        };
        timing.execute(&execution, &mut || driver(call))
    });
    around!(all: zeCommandListImmediateAppendCommandListsExp, zeCommandListImmediateAppendCommandListsWithParameters
    => |call, timing, driver| {
        let execution = Execution {
            engine: EngineId::of_list(call.hCommandListImmediate),
            lists: lists(call.phCommandLists, call.numCommandLists),
            fence: ze_fence_handle_t::NULL,
            signal: call.hSignalEvent,
        };
        timing.execute(&execution, &mut || driver(call))
    });
}

fn lists(first: *const ze_command_list_handle_t, count: u32) -> Vec<ze_command_list_handle_t> {
    (0..count as usize).map_while(|index| peek(first.wrapping_add(index))).collect()
}

/// That of the list.
struct Context(ze_context_handle_t);

impl Memories for Context {
    fn kind_of(&self, pointer: *mut c_void, context: *mut c_void) -> Memory {
        memory(if context.is_null() { self.0 } else { ze_context_handle_t(context.cast()) }, pointer)
    }
}

fn memory(context: ze_context_handle_t, pointer: *const c_void) -> Memory {
    if context.is_null() || pointer.is_null() {
        return Memory::System;
    }
    let blank = ze_memory_allocation_properties_t {
        stype: ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES,
        ..Default::default()
    };
    let ask = |place| zeMemGetAllocProperties {
        hContext: context,
        ptr: pointer,
        pMemAllocProperties: place,
        phDevice: ptr::null_mut(),
    };
    // SAFETY: the context is live, and any pointer may be asked about.
    match unsafe { fill(blank, ask) }.map(|properties| properties.r#type) {
        Ok(ZE_MEMORY_TYPE_HOST) => Memory::Host,
        Ok(ZE_MEMORY_TYPE_DEVICE) => Memory::Device,
        Ok(ZE_MEMORY_TYPE_SHARED) => Memory::Shared,
        _ => Memory::System,
    }
}
