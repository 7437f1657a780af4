//! Finding the driver and its device, for the core API and for sysman.

use std::ptr::without_provenance_mut;

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use crate::refusal::{Answer, Refusal};

pub const DRIVER: ze_driver_handle_t = ze_driver_handle_t(without_provenance_mut(0x5000_1000));
pub const DEVICE: ze_device_handle_t = ze_device_handle_t(without_provenance_mut(0x5000_2000));

pub fn register(all: &mut Behaviours) {
    all.on(init).on(init_drivers).on(drivers).on(devices).on(sysman_drivers).on(sysman_devices);
    all.on(api_version).on(properties).on(extensions).on(last_error).on(version_text);
}

pub fn check_driver(driver: ze_driver_handle_t) -> Answer {
    Refusal::Violation(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "an unknown driver").unless(driver == DRIVER)
}

pub fn check_device(device: ze_device_handle_t) -> Answer {
    Refusal::Violation(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "an unknown device").unless(device == DEVICE)
}

fn init(call: zeInit) -> Answer {
    Refusal::Status(ZE_RESULT_ERROR_UNINITIALIZED).unless(call.flags != ZE_INIT_FLAG_VPU_ONLY)
}

unsafe fn init_drivers(call: zeInitDrivers) -> Answer {
    let wanted = input(call.desc)?.flags.contains(ZE_INIT_DRIVER_TYPE_FLAG_GPU);
    enumerate(call.pCount, call.phDrivers, wanted.then_some(DRIVER))
}

unsafe fn drivers(call: zeDriverGet) -> Answer {
    enumerate(call.pCount, call.phDrivers, [DRIVER])
}

unsafe fn devices(call: zeDeviceGet) -> Answer {
    check_driver(call.hDriver)?;
    enumerate(call.pCount, call.phDevices, [DEVICE])
}

unsafe fn sysman_drivers(call: zesDriverGet) -> Answer {
    enumerate(call.pCount, call.phDrivers.cast(), [DRIVER])
}

unsafe fn sysman_devices(call: zesDeviceGet) -> Answer {
    enumerate(call.pCount, call.phDevices.cast(), [DEVICE])
}

unsafe fn api_version(call: zeDriverGetApiVersion) -> Answer {
    check_driver(call.hDriver)?;
    put(call.version, ZE_API_VERSION_CURRENT)
}

unsafe fn properties(call: zeDriverGetProperties) -> Answer {
    check_driver(call.hDriver)?;
    let properties = output(call.pDriverProperties)?;
    properties.uuid.id = *b"ze_sim driver\0\0\0";
    // Read as 1.6.40000. Clients avoid features in drivers that look old.
    properties.driverVersion = 0x0106_0000 | 40_000;
    Ok(())
}

unsafe fn version_text(call: zeIntelGetDriverVersionString) -> Answer {
    check_driver(call.hDriver)?;
    give_bytes(call.pVersionSize, call.pDriverVersion.cast(), b"1.6.40000")
}

unsafe fn extensions(call: zeDriverGetExtensionProperties) -> Answer {
    check_driver(call.hDriver)?;
    let names = [
        ZE_GLOBAL_OFFSET_EXP_NAME,
        ZE_MODULE_PROGRAM_EXP_NAME,
        ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME,
        ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME,
    ];
    let describe = |name: &std::ffi::CStr| ze_driver_extension_properties_t {
        name: text(name.to_bytes()),
        version: ZE_API_VERSION_1_0.0,
    };
    enumerate(call.pCount, call.pExtensionProperties, names.map(describe))
}

unsafe fn last_error(call: zeDriverGetLastErrorDescription) -> Answer {
    put(call.ppString, c"".as_ptr())
}
