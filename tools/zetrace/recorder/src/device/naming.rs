//! Says which device and engine a queue is on.

use ze_tracing::*;
use zetrace_format::note::Queue;
use zetrace_format::remark::Remark;
use zetrace_level_zero::{call, text};

use crate::stream::LEVEL_ZERO;

const MOST_GROUPS: usize = 16;

/// # Safety
/// The device is live.
pub(super) unsafe fn name_queue(queue: Queue, device: ze_device_handle_t, desc: &ze_command_queue_desc_t) {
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
    LEVEL_ZERO.write_remark(&Remark::Queue { queue, device, engine });
}
