//! What the device says about itself.

use ze_tracing::*;

use super::arguments::*;
use super::driver::check_device;
use super::{Behaviours, alike};
use crate::clock;
use crate::model::memory::LARGEST_ALLOCATION;
use crate::model::metrics::LARGEST_GROUP;
use crate::refusal::Answer;
use crate::settings::SETTINGS;

const NAME: &str = "Simulated GPU";
pub const LARGEST_PATTERN: usize = 128;
/// The ordinal of the queue group that copies but runs no kernels.
pub const COPY_ONLY: u32 = 1;

pub fn register(all: &mut Behaviours) {
    all.on(properties).on(sysman_properties).on(compute).on(modules).on(queue_groups).on(memories);
    all.on(memory_access).on(caches).on(pci).on(sub_devices).on(root_device).on(timestamps);
    // The device has no images, no memory from other APIs, and no peer but itself.
    alike!(all: zeDeviceGetImageProperties
        => |call| output(call.pImageProperties).map(|place| describe!(place, ze_device_image_properties_t {})));
    alike!(all: zeDeviceGetExternalMemoryProperties => |call| output(call.pExternalMemoryProperties)
        .map(|place| describe!(place, ze_device_external_memory_properties_t {})));
    alike!(all: zeDeviceCanAccessPeer => |call| put(call.value, (call.hDevice == call.hPeerDevice).into()));
}

fn describe_device(properties: &mut ze_device_properties_t) {
    let in_hertz = properties.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 && !SETTINGS.old_timer;
    describe!(
        properties,
        ze_device_properties_t {
            r#type: ZE_DEVICE_TYPE_GPU,
            // SYCL takes no other vendor's device.
            vendorId: 0x8086,
            coreClockRate: 1000,
            maxMemAllocSize: LARGEST_ALLOCATION as u64,
            maxHardwareContexts: 1024,
            numThreadsPerEU: 8,
            physicalEUSimdWidth: 8,
            numEUsPerSubslice: 8,
            numSubslicesPerSlice: 4,
            numSlices: 1,
            timerResolution: if in_hertz { clock::frequency() } else { clock::SECOND / clock::frequency() },
            timestampValidBits: SETTINGS.timestamp_bits,
            kernelTimestampValidBits: SETTINGS.kernel_timestamp_bits,
            uuid: ze_device_uuid_t { id: *b"ze_sim device\0\0\0" },
            name: text(NAME),
        }
    );
}

unsafe fn properties(call: zeDeviceGetProperties) -> Answer {
    check_device(call.hDevice)?;
    output(call.pDeviceProperties).map(describe_device)
}

unsafe fn sysman_properties(call: zesDeviceGetProperties) -> Answer {
    let properties = output(call.pProperties)?;
    describe!(properties, zes_device_properties_t { core: properties.core, modelName: text(NAME) });
    describe_device(&mut properties.core);
    Ok(())
}

unsafe fn compute(call: zeDeviceGetComputeProperties) -> Answer {
    check_device(call.hDevice)?;
    describe!(
        output(call.pComputeProperties)?,
        ze_device_compute_properties_t {
            maxTotalGroupSize: LARGEST_GROUP,
            maxGroupSizeX: LARGEST_GROUP,
            maxGroupSizeY: LARGEST_GROUP,
            maxGroupSizeZ: LARGEST_GROUP,
            maxGroupCountX: u32::MAX,
            maxGroupCountY: u32::MAX,
            maxGroupCountZ: u32::MAX,
            maxSharedLocalMemory: 64 << 10,
            numSubGroupSizes: 3,
            subGroupSizes: [8, 16, 32, 0, 0, 0, 0, 0],
        }
    );
    Ok(())
}

unsafe fn modules(call: zeDeviceGetModuleProperties) -> Answer {
    check_device(call.hDevice)?;
    let ieee = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST;
    describe!(
        output(call.pModuleProperties)?,
        ze_device_module_properties_t {
            spirvVersionSupported: 0x0001_0004,
            flags: ZE_DEVICE_MODULE_FLAG_FP16
                | ZE_DEVICE_MODULE_FLAG_FP64
                | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
            fp16flags: ieee,
            fp32flags: ieee,
            fp64flags: ieee,
            maxArgumentsSize: 2048,
            printfBufferSize: 1 << 20,
        }
    );
    Ok(())
}

unsafe fn queue_groups(call: zeDeviceGetCommandQueueGroupProperties) -> Answer {
    check_device(call.hDevice)?;
    let copy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    let everything = copy
        | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
        | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS
        | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_METRICS;
    enumerate_with(call.pCount, call.pCommandQueueGroupProperties, [everything, copy], |group, flags| {
        (group.flags, group.maxMemoryFillPatternSize, group.numQueues) = (flags, LARGEST_PATTERN, 1);
    })
}

unsafe fn memories(call: zeDeviceGetMemoryProperties) -> Answer {
    check_device(call.hDevice)?;
    enumerate_with(call.pCount, call.pMemProperties, ["DDR"], |memory, name| {
        describe!(
            memory,
            ze_device_memory_properties_t {
                maxClockRate: 1000,
                maxBusWidth: 64,
                totalSize: 2 * LARGEST_ALLOCATION as u64,
                name: text(name),
            }
        );
    })
}

unsafe fn memory_access(call: zeDeviceGetMemoryAccessProperties) -> Answer {
    check_device(call.hDevice)?;
    let access = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    describe!(
        output(call.pMemAccessProperties)?,
        ze_device_memory_access_properties_t {
            hostAllocCapabilities: access,
            deviceAllocCapabilities: access,
            sharedSingleDeviceAllocCapabilities: access,
        }
    );
    Ok(())
}

unsafe fn caches(call: zeDeviceGetCacheProperties) -> Answer {
    check_device(call.hDevice)?;
    enumerate_with(call.pCount, call.pCacheProperties, [1 << 20], |cache, size| {
        describe!(cache, ze_device_cache_properties_t { cacheSize: size });
    })
}

unsafe fn pci(call: zeDevicePciGetPropertiesExt) -> Answer {
    check_device(call.hDevice)?;
    describe!(output(call.pPciProperties)?, ze_pci_ext_properties_t {});
    Ok(())
}

unsafe fn sub_devices(call: zeDeviceGetSubDevices) -> Answer {
    check_device(call.hDevice)?;
    put(call.pCount, 0)
}

unsafe fn root_device(call: zeDeviceGetRootDevice) -> Answer {
    check_device(call.hDevice)?;
    put(call.phRootDevice, ze_device_handle_t::NULL)
}

unsafe fn timestamps(call: zeDeviceGetGlobalTimestamps) -> Answer {
    check_device(call.hDevice)?;
    let now = clock::now();
    put(call.hostTimestamp, now)?;
    put(call.deviceTimestamp, clock::global_timestamp(now))
}
