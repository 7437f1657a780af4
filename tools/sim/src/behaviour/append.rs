//! Appending commands to lists.

use std::ffi::c_void;

use ze_tracing::*;

use super::arguments::*;
use super::device::{COPY_ONLY, LARGEST_PATTERN};
use super::module::check_group_size;
use super::queue::{contents, run};
use super::{Behaviours, alike};
use crate::model::command::{Action, Block, Command, HostFunction, Launch};
use crate::model::{ListState, Model, model};
use crate::refusal::{Answer, Refusal};

/// Where a command goes, and the events around it.
#[derive(Clone, Copy)]
pub struct Append<'call> {
    pub list: ze_command_list_handle_t,
    pub signal: ze_event_handle_t,
    pub waits: &'call [ze_event_handle_t],
}

/// The [`Append`] of a call that names its arguments in the usual way.
macro_rules! append {
    ($call:ident) => {
        append!($call, hCommandList)
    };
    ($call:ident, $list:ident) => {
        Append {
            list: $call.$list,
            signal: $call.hSignalEvent,
            waits: array($call.phWaitEvents, $call.numWaitEvents as usize)?,
        }
    };
}

pub fn register(all: &mut Behaviours) {
    all.on(signal).on(wait).on(reset).on(write_clock).on(copy_timestamps).on(host_function).on(copy_region);

    alike!(all: zeCommandListAppendLaunchKernel, zeCommandListAppendLaunchCooperativeKernel
        => |call| append!(call).launch(call.hKernel, input(call.pLaunchFuncArgs)?, None));
    alike!(all: zeCommandListAppendLaunchKernelWithParameters
        => |call| append!(call).launch(call.hKernel, input(call.pGroupCounts)?, None));
    alike!(all: zeCommandListAppendLaunchKernelWithArguments
        => |call| append!(call).launch(call.hKernel, &call.groupCounts, Some(call.groupSizes)));
    alike!(all: zeCommandListAppendLaunchKernelIndirect
        => |call| append!(call).launch(call.hKernel, input(call.pLaunchArgumentsBuffer)?, None));
    alike!(
        all:
        zeCommandListAppendMemoryCopy,
        zeCommandListAppendMemoryCopyWithParameters,
        zeCommandListAppendMemoryCopyFromContext,
        zexCommandListAppendMemoryCopyWithParameters
        => |call| append!(call).copy(call.dstptr, call.srcptr, call.size));
    alike!(all: zeCommandListAppendMemoryFill, zeCommandListAppendMemoryFillWithParameters
        => |call| append!(call).fill(call.ptr, call.size, array(call.pattern.cast(), call.pattern_size)?));
    alike!(all: zexCommandListAppendMemoryFillWithParameters => |call| {
        let waits = array(call.phWaitEvents, call.numWaitEvents as usize)?;
        Append { list: call.hCommandList, signal: call.hEvent, waits }
            .fill(call.ptr, call.size, array(call.pattern.cast(), call.patternSize)?)
    });
    alike!(all: zexCommandListAppendWriteToMemory => |call| Append::to(call.hCommandList)
        .action(|model| Ok(Action::Store(model.memory.range(call.ptr, size_of::<u64>())?, call.data))));
    alike!(all: zeCommandListAppendGraphExt, zeCommandListAppendGraphExp => |call| append!(call).graph(call.hGraph));
    alike!(all: zeCommandListImmediateAppendCommandListsExp, zeCommandListImmediateAppendCommandListsWithParameters
        => |call| append!(call, hCommandListImmediate)
            .lists(array(call.phCommandLists, call.numCommandLists as usize)?));
    // These only keep their place in the list, and their events.
    alike!(
        all:
        zeCommandListAppendBarrier,
        zeCommandListAppendMemoryRangesBarrier,
        zeCommandListAppendLaunchMultipleKernelsIndirect,
        zeCommandListAppendImageCopy,
        zeCommandListAppendImageCopyRegion,
        zeCommandListAppendImageCopyToMemory,
        zeCommandListAppendImageCopyToMemoryExt,
        zeCommandListAppendImageCopyFromMemory,
        zeCommandListAppendImageCopyFromMemoryExt,
        zeCommandListAppendSignalExternalSemaphoreExt,
        zeCommandListAppendWaitExternalSemaphoreExt,
        zeRTASBuilderCommandListAppendCopyExt,
        zexCommandListAppendVariableLaunchKernel
        => |call| append!(call).action(|_| Ok(Action::Barrier)));
    alike!(all: zexCommandListAppendCustomOperation => |call| {
        let waits = array(call.phWaitEvents, call.numWaitEvents as usize)?;
        Append { list: call.hCommandList, signal: call.hEvent, waits }.action(|_| Ok(Action::Barrier))
    });
    // The model cannot watch memory, and to go on at once would be wrong.
    alike!(all: zexCommandListAppendWaitOnMemory, zexCommandListAppendWaitOnMemory64
        => |_call| Err(Refusal::Status(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)));
}

impl Append<'_> {
    pub fn to(list: ze_command_list_handle_t) -> Self {
        Self { list, signal: ze_event_handle_t::NULL, waits: &[] }
    }

    pub fn action(self, make: impl FnOnce(&Model) -> Answer<Action>) -> Answer {
        self.commands(|model| Ok(vec![make(model)?.into()]))
    }

    /// Appends the waits, and then commands of which the last has no signal of its own.
    pub fn commands(self, make: impl FnOnce(&Model) -> Answer<Vec<Command>>) -> Answer {
        let mut model = model();
        let list = model.lists.get(self.list)?;
        let signal = Some(self.signal).filter(|event| !event.is_null());
        self.waits.iter().try_for_each(|&event| model.events.get(event).map(drop))?;
        if let Some(event) = signal {
            model.events.get(event)?.check_signal_from(list)?;
        }
        let (capture, counts) = (list.capture, list.in_order && list.is_immediate());
        let mut commands = make(&model)?;
        if let (Some(last), Some(event)) = (commands.last_mut(), signal) {
            last.signal = signal;
            model.events.get_mut(event)?.attach(&last.action, counts);
        }
        commands.splice(..0, self.waits.iter().map(|&event| Action::Wait(event).into()));
        if let Some(graph) = capture {
            model.graphs.get_mut(graph)?.append(&mut commands);
            return Ok(());
        }
        match &mut model.lists.get_mut(self.list)?.state {
            &mut ListState::Immediate(engine) => return run(model, engine, commands),
            ListState::Open(recorded) => recorded.append(&mut commands),
            ListState::Closed(_) => return Err(Refusal::argument("an append to a closed list")),
        }
        Ok(())
    }

    fn launch(
        self,
        kernel: ze_kernel_handle_t,
        count: &ze_group_count_t,
        size: Option<ze_group_size_t>,
    ) -> Answer {
        self.action(|model| {
            Refusal::argument("a kernel on a list that only copies")
                .unless(model.lists.get(self.list)?.ordinal != COPY_ONLY)?;
            let kernel = model.kernels.get(kernel)?;
            let size =
                size.map_or(kernel.group_size, |size| [size.groupSizeX, size.groupSizeY, size.groupSizeZ]);
            Ok(Action::Launch(Launch {
                name: kernel.name.clone(),
                groups: [count.groupCountX, count.groupCountY, count.groupCountZ],
                group_size: check_group_size(size)?,
            }))
        })
    }

    fn copy(self, to: *mut c_void, from: *const c_void, size: usize) -> Answer {
        self.action(|model| {
            let block = |start| {
                model.memory.range(start, size).map(|range| Block { range, pitch: 0, slice_pitch: 0 })
            };
            Ok(Action::Copy { to: block(to.cast_const())?, from: block(from)?, extent: [size, 1, 1] })
        })
    }

    fn fill(self, to: *mut c_void, size: usize, pattern: &[u8]) -> Answer {
        Refusal::size("a pattern that is too long, or whose size is no power of two")
            .unless(pattern.len().is_power_of_two() && pattern.len() <= LARGEST_PATTERN)?;
        self.action(|model| Ok(Action::Fill { to: model.memory.range(to, size)?, pattern: pattern.to_vec() }))
    }

    fn graph(self, graph: ze_executable_graph_handle_t) -> Answer {
        self.commands(|model| {
            let mut commands = model.executable_graphs.get(graph)?.clone();
            commands.push(Action::Barrier.into());
            Ok(commands)
        })
    }

    fn lists(self, lists: &[ze_command_list_handle_t]) -> Answer {
        self.commands(|model| {
            let list = model.lists.get(self.list)?;
            Refusal::argument("lists were appended to a list that is not immediate")
                .unless(list.is_immediate())?;
            let mut commands = contents(model, lists, list.context, list.ordinal)?;
            commands.push(Action::Barrier.into());
            Ok(commands)
        })
    }
}

fn signal(call: zeCommandListAppendSignalEvent) -> Answer {
    Append { signal: call.hEvent, ..Append::to(call.hCommandList) }
        .action(|model| model.events.get(call.hEvent).map(|_| Action::Barrier))
}

unsafe fn wait(call: zeCommandListAppendWaitOnEvents) -> Answer {
    Append { waits: array(call.phEvents, call.numEvents as usize)?, ..Append::to(call.hCommandList) }
        .action(|_| Ok(Action::Barrier))
}

fn reset(call: zeCommandListAppendEventReset) -> Answer {
    Append::to(call.hCommandList).action(|model| {
        model.events.get(call.hEvent)?.check_settable()?;
        Ok(Action::Reset(call.hEvent))
    })?;
    model().events.get_mut(call.hEvent)?.stays_plain = true;
    Ok(())
}

unsafe fn write_clock(call: zeCommandListAppendWriteGlobalTimestamp) -> Answer {
    append!(call)
        .action(|model| model.memory.range(call.dstptr.cast(), size_of::<u64>()).map(Action::WriteClock))
}

/// On Intel's driver this is a kernel, with a buffer of its own.
unsafe fn copy_timestamps(call: zeCommandListAppendQueryKernelTimestamps) -> Answer {
    const SIZE: usize = size_of::<ze_kernel_timestamp_result_t>();
    const BUFFER: usize = 64 << 10;
    let events = array(call.phEvents, call.numEvents as usize)?;
    let offsets = array(call.pOffsets, events.len()).ok();
    append!(call).commands(|model| {
        Refusal::argument("a timestamp query on a list that only copies, which crashes Intel's driver")
            .unless(model.lists.get(call.hCommandList)?.ordinal != COPY_ONLY)?;
        let copy = |(index, &event)| {
            model.events.get(event)?.check_timestamps()?;
            let offset = offsets.map_or(index * SIZE, |offsets: &[usize]| offsets[index]);
            let to = model.memory.device_range(call.dstptr.wrapping_byte_add(offset), SIZE)?;
            Ok(Action::CopyTimestamps(event, to).into())
        };
        events.iter().enumerate().map(copy).chain([Ok(Action::Barrier.into())]).collect()
    })?;
    // Not zeroes, so that the pages are really there.
    model().lists.get_mut(call.hCommandList)?.held_memory.push(vec![1; BUFFER].into());
    Ok(())
}

unsafe fn host_function(call: zeCommandListAppendHostFunction) -> Answer {
    let function = call.pfnHostFunction.ok_or(Refusal::NULL_POINTER)?;
    append!(call).action(|_| Ok(Action::Call(HostFunction { function, data: call.pUserData })))
}

unsafe fn copy_region(call: zeCommandListAppendMemoryCopyRegion) -> Answer {
    let sides = |region: &ze_copy_region_t| {
        [region.width, region.height, region.depth.max(1)].map(|side| side as usize)
    };
    let (target, source) = (input(call.dstRegion)?, input(call.srcRegion)?);
    let extent @ [width, height, depth] = sides(source);
    Refusal::argument("regions that are empty or differ in size")
        .unless(sides(target) == extent && width > 0 && height > 0)?;
    append!(call).action(|model| {
        let block = |base: *const c_void, region: &ze_copy_region_t, pitch: u32, slice_pitch: u32| {
            let (pitch, slice_pitch) =
                (pitch as usize, if region.depth == 0 { 0 } else { slice_pitch as usize });
            let offset = |x: usize, y: usize, z: usize| (x + y * pitch).saturating_add(z * slice_pitch);
            let origin = offset(region.originX as usize, region.originY as usize, region.originZ as usize);
            Refusal::NULL_POINTER.unless(!base.is_null())?;
            let range =
                model.memory.range(base.wrapping_byte_add(origin), offset(width, height - 1, depth - 1))?;
            Ok(Block { range, pitch, slice_pitch })
        };
        let to = block(call.dstptr, target, call.dstPitch, call.dstSlicePitch)?;
        Ok(Action::Copy { to, from: block(call.srcptr, source, call.srcPitch, call.srcSlicePitch)?, extent })
    })
}
