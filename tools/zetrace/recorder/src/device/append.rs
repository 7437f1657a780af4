//! Puts a probe around each kernel, copy and fill as it is appended.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ze_tracing::rt::Function;
use ze_tracing::tool::Builder;
use ze_tracing::*;
use zetrace_driver::{Outcome, call, fill, list};
use zetrace_format::note::{Command, Memory};

use super::probe::Meter;
use super::timer::Nature;
use super::untimed::Untimed;
use super::work::{Source, Subject, Work};
use super::{counters, with_timer};

/// The arguments that all appends share, and that a prologue may change.
struct Common<'call> {
    list: ze_command_list_handle_t,
    signal: &'call mut ze_event_handle_t,
    wait_count: &'call mut u32,
    waits: &'call mut *mut ze_event_handle_t,
}

/// An append between its prologue and its epilogue.
struct Appending {
    nature: Nature,
    work: Work,
    /// The program's event, if ours took its place.
    displaced: Option<ze_event_handle_t>,
    began: u64,
}

pub fn subscribe(mut builder: Builder) -> Builder {
    /// Times functions whose arguments have the same names.
    macro_rules! time {
        ($($function:ident),+ => |$call:pat_param, $context:pat_param| $subject:expr) => {$(
            // SAFETY: the params belong to a call in progress, whose pointers are null or valid. Its
            // signal becomes an event of the same context, and its waits are dropped only once appended.
            builder = unsafe {
                builder.rewrite::<$function, _, _, _>(
                    |params| {
                        let $call = $function::read(params);
                        let common = Common {
                            list: *params.phCommandList,
                            signal: &mut *params.phSignalEvent,
                            wait_count: &mut *params.pnumWaitEvents,
                            waits: &mut *params.pphWaitEvents,
                        };
                        before(common, |$context| $subject)
                    },
                    |call, result, appending| after(call.hCommandList, result, appending),
                )
            };
        )+};
    }
    time!(zeCommandListAppendLaunchKernel, zeCommandListAppendLaunchCooperativeKernel
        => |call, _| kernel(call.hKernel, call.pLaunchFuncArgs.as_ref()));
    time!(zeCommandListAppendLaunchKernelWithParameters => |call, _| kernel(call.hKernel, call.pGroupCounts.as_ref()));
    time!(zeCommandListAppendLaunchKernelWithArguments => |call, _| kernel(call.hKernel, Some(&call.groupCounts)));
    time!(zeCommandListAppendLaunchKernelIndirect => |call, _| kernel(call.hKernel, None));
    time!(zeCommandListAppendMemoryCopy, zeCommandListAppendMemoryCopyWithParameters
        => |call, context| copy(memory(context, call.srcptr), memory(context, call.dstptr), Some(call.size as u64)));
    time!(zeCommandListAppendMemoryCopyFromContext => |call, context| {
        copy(memory(call.hContextSrc, call.srcptr), memory(context, call.dstptr), Some(call.size as u64))
    });
    time!(zeCommandListAppendMemoryCopyRegion => |call, context| {
        copy(memory(context, call.srcptr), memory(context, call.dstptr), call.srcRegion.as_ref().map(volume))
    });
    time!(zeCommandListAppendMemoryFill, zeCommandListAppendMemoryFillWithParameters
        => |call, context| Subject::Transfer(Command::Fill { to: memory(context, call.ptr), bytes: call.size as u64 }));
    time!(zeCommandListAppendImageCopy, zeCommandListAppendImageCopyRegion
        => |_, _| copy(Memory::Image, Memory::Image, None));
    time!(zeCommandListAppendImageCopyToMemory, zeCommandListAppendImageCopyToMemoryExt
        => |call, context| copy(Memory::Image, memory(context, call.dstptr), None));
    time!(zeCommandListAppendImageCopyFromMemory, zeCommandListAppendImageCopyFromMemoryExt
        => |call, context| copy(memory(context, call.srcptr), Memory::Image, None));
    builder
}

fn kernel(kernel: ze_kernel_handle_t, groups: Option<&ze_group_count_t>) -> Subject {
    let ask = || {
        // SAFETY: the kernel is live.
        let name = (!kernel.is_null()).then(|| unsafe {
            list(|size, name| zeKernelGetName { hKernel: kernel, pSize: size, pName: name })
        });
        name.into_iter().flatten().flatten().map(|byte| byte as u8).take_while(|&byte| byte != 0).collect()
    };
    let name = with_timer(|timer| Arc::clone(timer.kernel_names.entry(kernel).or_insert_with(ask)));
    Subject::Kernel {
        name,
        groups: groups.map(|count| [count.groupCountX, count.groupCountY, count.groupCountZ]),
    }
}

fn copy(from: Memory, to: Memory, bytes: Option<u64>) -> Subject {
    Subject::Transfer(Command::Copy { from, to, bytes })
}

/// A depth of zero marks a flat region.
fn volume(region: &ze_copy_region_t) -> u64 {
    (u64::from(region.width) * u64::from(region.height)).saturating_mul(region.depth.max(1).into())
}

fn memory(context: ze_context_handle_t, pointer: *const c_void) -> Memory {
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

// These two append without the lock: on a synchronous list, an append may wait for another thread.

fn before(
    mut common: Common<'_>,
    subject: impl FnOnce(ze_context_handle_t) -> Subject,
) -> Result<Appending, Untimed> {
    let (nature, source, probe) = with_timer(|timer| timer.prepare(common.list, *common.signal))?;
    let subject = subject(nature.context);
    let complain =
        |error| counters::complain(&format!("the driver refused a query around some kernels ({error:?})"));
    let meter = (probe.meter.filter(|_| matches!(subject, Subject::Kernel { .. })))
        .filter(|&meter| begin_query(&mut common, meter).map_err(complain).is_ok());
    // The program cannot read timestamps from an event that has none, so only those are displaced.
    let displaced = (source == Source::Probe).then(|| std::mem::replace(common.signal, probe.event));
    let work = Work { subject, appended_by: crate::current_call(), probe, source, meter };
    Ok(Appending { nature, work, displaced: displaced.filter(|event| !event.is_null()), began: crate::now() })
}

fn after(list: ze_command_list_handle_t, result: ze_result_t, appending: Result<Appending, Untimed>) {
    let appended = result == ZE_RESULT_SUCCESS;
    let Appending { nature, mut work, displaced, began } = match appending {
        Ok(appending) => appending,
        Err(why) if appended => return with_timer(|timer| timer.add_untimed(list, why)),
        Err(_) => return,
    };
    let prepared = work.source;
    work.meter = work.meter.filter(|&meter| end_query(list, meter).is_ok());
    let followed = match (prepared, displaced) {
        _ if !appended => Err(result),
        (Source::Program(event), _) => {
            let ordered = if nature.in_order { Ok(()) } else { barrier(list, ze_event_handle_t::NULL) };
            ordered.and_then(|()| work.probe.slot.append_copy(list, event, work.probe.event))
        }
        (_, Some(event)) => barrier(list, event),
        (_, None) => Ok(()),
    };
    if followed.is_err() && (!appended || prepared != Source::Probe) {
        work.source = Source::Nowhere;
    }
    with_timer(|timer| {
        if appended && work.source == Source::Nowhere {
            timer.add_untimed(list, Untimed::Refused);
        }
        timer.add_work(list, work, prepared, began);
    });
}

/// Signals `signal`, unless it is null, once all that was appended before has ended.
pub fn barrier(list: ze_command_list_handle_t, signal: ze_event_handle_t) -> Outcome {
    // SAFETY: the handles are live.
    unsafe {
        call(zeCommandListAppendBarrier {
            hCommandList: list,
            hSignalEvent: signal,
            numWaitEvents: 0,
            phWaitEvents: ptr::null_mut(),
        })
    }
}

/// Moves the kernel's waits ahead of the query, which then counts the kernel alone.
fn begin_query(common: &mut Common<'_>, meter: Meter) -> Outcome {
    // SAFETY: the handles are live, and the waits are the program's own.
    unsafe {
        if *common.wait_count > 0 {
            call(zeCommandListAppendWaitOnEvents {
                hCommandList: common.list,
                numEvents: *common.wait_count,
                phEvents: *common.waits,
            })?;
            (*common.wait_count, *common.waits) = (0, ptr::null_mut());
        }
        call(zetCommandListAppendMetricQueryBegin { hCommandList: common.list, hMetricQuery: meter.query })
    }
}

fn end_query(list: ze_command_list_handle_t, meter: Meter) -> Outcome {
    // SAFETY: the handles are live.
    unsafe {
        call(zetCommandListAppendMetricQueryEnd {
            hCommandList: list,
            hMetricQuery: meter.query,
            hSignalEvent: meter.ended,
            numWaitEvents: 0,
            phWaitEvents: ptr::null_mut(),
        })
    }
}
