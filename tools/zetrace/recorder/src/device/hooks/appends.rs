//! The functions that put commands on a list, and those that execute lists.

use std::ffi::c_void;
use std::ptr;

use ze_tracing::rt::Function;
use ze_tracing::*;
use zetrace_format::note::{Command, Memory};
use zetrace_level_zero::fill;

use super::{Hooks, around};
use crate::device::append::{Append, Purpose};
use crate::device::engine::EngineId;
use crate::device::execute::Execution;
use crate::device::untimed::Untimed;
use crate::thread::peek;

/// Hooks appends that signal the event in the argument `$signal`.
macro_rules! appends {
    ($all:ident: $($function:ident),+ ; $signal:ident => |$call:ident| $purpose:expr) => {$(
        around!($all: $function => |$call, timing, driver| {
            let append =
                Append { function: $function::NAME, list: $call.hCommandList, signal: $call.$signal, purpose: $purpose };
            timing.append(append, &mut |signal| driver($function { $signal: signal, ..$call }))
        });
    )+};
    ($all:ident: $($function:ident),+ => |$call:ident| $purpose:expr) => {
        appends!($all: $($function),+ ; hSignalEvent => |$call| $purpose)
    };
}

macro_rules! kernel {
    ($call:ident, $groups:expr) => {
        Purpose::Kernel {
            kernel: $call.hKernel,
            groups: $groups,
            waits: ($call.numWaitEvents, $call.phWaitEvents),
        }
    };
}

pub fn register(all: &mut Hooks) {
    kernels(all);
    transfers(all);
    others(all);
    executions(all);
}

fn kernels(all: &mut Hooks) {
    appends!(all: zeCommandListAppendLaunchKernel, zeCommandListAppendLaunchCooperativeKernel
        => |call| kernel!(call, peek(call.pLaunchFuncArgs)));
    appends!(all: zeCommandListAppendLaunchKernelWithParameters => |call| kernel!(call, peek(call.pGroupCounts)));
    appends!(all: zeCommandListAppendLaunchKernelWithArguments => |call| kernel!(call, Some(call.groupCounts)));
    appends!(all: zeCommandListAppendLaunchKernelIndirect => |call| kernel!(call, None));
    appends!(all: zeCommandListAppendLaunchMultipleKernelsIndirect => |call| Purpose::Untimed(Untimed::SeveralKernels));
    appends!(all: zexCommandListAppendVariableLaunchKernel => |call| Purpose::Untimed(Untimed::Changeable));
    appends!(all: zeCommandListAppendGraphExt, zeCommandListAppendGraphExp => |call| Purpose::Untimed(Untimed::Graph));
}

fn transfers(all: &mut Hooks) {
    appends!(all:
    zeCommandListAppendMemoryCopy,
    zeCommandListAppendMemoryCopyWithParameters,
    zexCommandListAppendMemoryCopyWithParameters
    => |call| Purpose::Transfer(&|context| {
        copy(memory(context, call.srcptr), memory(context, call.dstptr), Some(call.size as u64))
    }));
    appends!(all: zeCommandListAppendMemoryCopyFromContext => |call| Purpose::Transfer(&|context| {
        copy(memory(call.hContextSrc, call.srcptr), memory(context, call.dstptr), Some(call.size as u64))
    }));
    appends!(all: zeCommandListAppendMemoryCopyRegion => |call| Purpose::Transfer(&|context| {
        copy(memory(context, call.srcptr), memory(context, call.dstptr), peek(call.srcRegion).map(volume))
    }));
    appends!(all: zeCommandListAppendMemoryFill, zeCommandListAppendMemoryFillWithParameters
        => |call| Purpose::Transfer(&|context| Command::Fill { to: memory(context, call.ptr), bytes: call.size as u64 }));
    appends!(all: zexCommandListAppendMemoryFillWithParameters; hEvent
        => |call| Purpose::Transfer(&|context| Command::Fill { to: memory(context, call.ptr), bytes: call.size as u64 }));
    appends!(all: zeCommandListAppendImageCopy, zeCommandListAppendImageCopyRegion
        => |call| Purpose::Transfer(&|_| copy(Memory::Image, Memory::Image, None)));
    appends!(all: zeCommandListAppendImageCopyToMemory, zeCommandListAppendImageCopyToMemoryExt
        => |call| Purpose::Transfer(&|context| copy(Memory::Image, memory(context, call.dstptr), None)));
    appends!(all: zeCommandListAppendImageCopyFromMemory, zeCommandListAppendImageCopyFromMemoryExt
        => |call| Purpose::Transfer(&|context| copy(memory(context, call.srcptr), Memory::Image, None)));
}

/// These are not timed, but matter for the events that they signal or reset.
fn others(all: &mut Hooks) {
    appends!(all: zeCommandListAppendBarrier
        => |call| if call.numWaitEvents == 0 { Purpose::Barrier } else { Purpose::Signal });
    appends!(all:
        zeCommandListAppendHostFunction,
        zeCommandListAppendMemoryRangesBarrier,
        zeCommandListAppendQueryKernelTimestamps,
        zeCommandListAppendSignalExternalSemaphoreExt,
        zeCommandListAppendWaitExternalSemaphoreExt,
        zeCommandListAppendWriteGlobalTimestamp,
        zeRTASBuilderCommandListAppendCopyExt,
        zetCommandListAppendMetricQueryEnd,
        zexCommandListAppendWaitOnMemory,
        zexCommandListAppendWaitOnMemory64
        => |call| Purpose::Signal);
    appends!(all: zeCommandListAppendSignalEvent, zexCommandListAppendCustomOperation; hEvent => |call| Purpose::Signal);
    appends!(all: zeCommandListAppendEventReset; hEvent => |call| Purpose::Reset);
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

fn copy(from: Memory, to: Memory, bytes: Option<u64>) -> Command<'static> {
    Command::Copy { from, to, bytes }
}

/// A depth of zero marks a flat region.
fn volume(region: ze_copy_region_t) -> u64 {
    (u64::from(region.width) * u64::from(region.height)).saturating_mul(region.depth.max(1).into())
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
