//! Says which device and engine a queue is on.

use ze_tracing::rt::Function;
use ze_tracing::*;
use zetrace_format::note::Queue;
use zetrace_format::remark::Remark;
use zetrace_level_zero::{call, text};

use super::tables::Hooks;
use super::{device, stream};
use crate::timing;
use crate::timing::hook::{Hook, Next};
use crate::write::thread::peek;

const MOST_GROUPS: usize = 16;

struct NewQueue;

pub fn register(all: &mut Hooks) {
    all.add::<zeCommandQueueCreate, NewQueue>();
    all.add::<zeCommandListCreateImmediate, NewQueue>();
}

impl Hook<zeCommandQueueCreate> for NewQueue {
    unsafe fn around(call: zeCommandQueueCreate, next: Next<'_, zeCommandQueueCreate>) -> ze_result_t {
        let result = next(call);
        if result == ZE_RESULT_SUCCESS
            && let Some(desc) = peek(call.desc)
        {
            // SAFETY: the driver has made a queue on this device, and has written its handle.
            unsafe {
                let queue = Queue::Queue((*call.phCommandQueue).0.addr() as u64);
                add(zeCommandQueueCreate::NAME, queue, call.hContext, call.hDevice, &desc);
            }
        }
        result
    }
}

impl Hook<zeCommandListCreateImmediate> for NewQueue {
    unsafe fn around(
        call: zeCommandListCreateImmediate,
        next: Next<'_, zeCommandListCreateImmediate>,
    ) -> ze_result_t {
        let result = next(call);
        if result == ZE_RESULT_SUCCESS
            && let Some(desc) = peek(call.altdesc)
        {
            // SAFETY: the driver has made a list on this device, and has written its handle.
            unsafe {
                let queue = Queue::Immediate((*call.phCommandList).0.addr() as u64);
                add(zeCommandListCreateImmediate::NAME, queue, call.hContext, call.hDevice, &desc);
            }
        }
        result
    }
}

/// # Safety
/// The device is live.
unsafe fn add(
    function: &std::ffi::CStr,
    queue: Queue,
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    desc: &ze_command_queue_desc_t,
) {
    if timing::is_wanted() {
        device::add_queue(queue, context, device, desc);
    }
    let Some(stream) = stream().filter(|it| timing::is_wanted() || it.current_call(function).is_some())
    else {
        return;
    };
    let mut properties =
        ze_device_properties_t { stype: ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, ..Default::default() };
    let stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    let mut groups = [ze_command_queue_group_properties_t { stype, ..Default::default() }; MOST_GROUPS];
    // SAFETY: the caller vouches for the device, and there is the room that is claimed.
    unsafe {
        _ = call(zeDeviceGetProperties { hDevice: device, pDeviceProperties: &raw mut properties });
        _ = call(zeDeviceGetCommandQueueGroupProperties {
            hDevice: device,
            pCount: &mut (MOST_GROUPS as u32),
            pCommandQueueGroupProperties: groups.as_mut_ptr(),
        });
    }
    let kind = match groups.get(desc.ordinal as usize).map(|group| group.flags) {
        Some(flags) if flags.contains(ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) => "compute",
        Some(flags) if flags.contains(ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY) => "copy",
        _ => "engine",
    };
    let (device, engine) = (&text(&properties.name), &format!("{kind} {}.{}", desc.ordinal, desc.index));
    stream.sink.write_remark(&Remark::Queue { queue, device, engine });
}
