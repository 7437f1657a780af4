//! Calls whose arguments are worth decoding, or dangerous to.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{self, null, null_mut};

use ze_tracing::*;

use crate::behind;
use crate::driver::{TRACING, fresh, idle, numbered};

const VALIDATION: &str = "libze_validation_layer.so.1";
const CONTEXT: ze_context_handle_t = ze_context_handle_t(ptr::without_provenance_mut(0xc0));
const DEVICE: ze_device_handle_t = ze_device_handle_t(ptr::without_provenance_mut(0xd0));
const LIST: ze_command_list_handle_t = ze_command_list_handle_t(ptr::without_provenance_mut(0xe0));
const NO_EVENT: ze_event_handle_t = ze_event_handle_t::NULL;

/// Fails on a size of zero.
unsafe extern "C-unwind" fn allocate(
    _: ze_context_handle_t,
    _: *const ze_host_mem_alloc_desc_t,
    size: usize,
    _: usize,
    pointer: *mut *mut c_void,
) -> ze_result_t {
    if size == 0 {
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    }
    // SAFETY: the callers pass a place for it.
    unsafe { *pointer = fresh() };
    ZE_RESULT_SUCCESS
}

/// Fills the array, and then claims to have 100 devices.
unsafe extern "C-unwind" fn devices(
    _: ze_driver_handle_t,
    count: *mut u32,
    devices: *mut ze_device_handle_t,
) -> ze_result_t {
    // SAFETY: the callers pass an array of that length.
    unsafe {
        (0..*count as usize).for_each(|index| *devices.add(index) = ze_device_handle_t(numbered(index + 1)));
        *count = 100;
    }
    ZE_RESULT_SUCCESS
}

unsafe extern "C-unwind" fn name(_: ze_kernel_handle_t, size: *mut usize, name: *mut c_char) -> ze_result_t {
    // SAFETY: the caller has room for more than this.
    unsafe {
        name.copy_from(c"saxpy".as_ptr(), 6);
        *size = 6;
    }
    ZE_RESULT_SUCCESS
}

unsafe extern "C-unwind" fn temperature(_: zes_temp_handle_t, degrees: *mut f64) -> ze_result_t {
    // SAFETY: the caller passes a place for it.
    unsafe { *degrees = 41.5 };
    ZE_RESULT_SUCCESS
}

fn memory() -> ze_mem_dditable_t {
    let table = ze_mem_dditable_t {
        pfnAllocHost: Some(allocate),
        pfnFree: idle::<zeMemFree>(),
        ..Default::default()
    };
    crate::driver::wrap(TRACING, c"zeGetMemProcAddrTable", table)
}

fn allocate_with(next: *const c_void, size: usize, pointer: *mut *mut c_void) {
    let flags = ZE_HOST_MEM_ALLOC_FLAG_BIAS_CACHED | ze_host_mem_alloc_flags_t(0x4000_0000);
    let desc = ze_host_mem_alloc_desc_t { stype: ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, pNext: next, flags };
    // SAFETY: the driver follows only `pointer`, and only if `size` is not zero.
    _ = unsafe { memory().pfnAllocHost.unwrap()(CONTEXT, &raw const desc, size, 8, pointer) };
}

fn create_kernel(name: *const c_char) {
    let create = behind!(
        TRACING,
        c"zeGetKernelProcAddrTable",
        ze_kernel_dditable_t.pfnCreate = idle::<zeKernelCreate>()
    );
    let desc =
        ze_kernel_desc_t { stype: ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: name, ..Default::default() };
    // SAFETY: the pointers are valid.
    _ = unsafe { create(ze_module_handle_t::NULL, &raw const desc, &mut ze_kernel_handle_t::default()) };
}

fn lists() -> ze_command_list_dditable_t {
    let table = ze_command_list_dditable_t {
        pfnAppendWaitOnEvents: idle::<zeCommandListAppendWaitOnEvents>(),
        pfnAppendWriteGlobalTimestamp: idle::<zeCommandListAppendWriteGlobalTimestamp>(),
        pfnAppendLaunchKernelIndirect: idle::<zeCommandListAppendLaunchKernelIndirect>(),
        ..Default::default()
    };
    crate::driver::wrap(TRACING, c"zeGetCommandListProcAddrTable", table)
}

fn wait_on(count: usize) {
    let mut events: Vec<_> = (1..=count).map(|number| ze_event_handle_t(numbered(number))).collect();
    // SAFETY: the array is that long.
    _ = unsafe { lists().pfnAppendWaitOnEvents.unwrap()(LIST, count as u32, events.as_mut_ptr()) };
}

/// Puts a value just before a page that faults.
fn at_edge<T>(value: T) -> *mut T {
    const SIZE: usize = 1 << 16;
    // SAFETY: the first half of the mapping is writable.
    unsafe {
        let pages =
            libc::mmap(null_mut(), 2 * SIZE, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        assert_eq!(libc::mprotect(pages, SIZE, libc::PROT_READ | libc::PROT_WRITE), 0);
        let place = pages.byte_add(SIZE).cast::<T>().sub(1);
        place.write(value);
        place
    }
}

fn faulting<T>() -> *mut T {
    at_edge(()).cast()
}

pub fn decode() {
    let relaxed = ze_relaxed_allocation_limits_exp_desc_t {
        stype: ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
        pNext: null(),
        flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
    };
    allocate_with((&raw const relaxed).cast(), 4096, &mut null_mut());
    allocate_with(null(), 0, &mut null_mut());
    create_kernel(c"a\"b\\c\n\x1b[2J\xff".as_ptr());
    wait_on(3);
    let get_name =
        behind!(TRACING, c"zeGetKernelProcAddrTable", ze_kernel_dditable_t.pfnGetName = Some(name));
    let get_state = behind!(
        VALIDATION,
        c"zesGetTemperatureProcAddrTable",
        zes_temperature_dditable_t.pfnGetState = Some(temperature)
    );
    // SAFETY: the pointers are valid.
    unsafe {
        _ = get_name(ze_kernel_handle_t::NULL, &mut 32, [0; 32].as_mut_ptr());
        _ = get_state(zes_temp_handle_t(DEVICE.0), &mut 0.0);
    }
}

pub fn hazards() {
    allocate_with(null(), 0, faulting());
    let unknown = at_edge(ze_base_desc_t { stype: ze_structure_type_t(0x7abc), pNext: null() });
    allocate_with(unknown.cast(), 1, &mut null_mut());
    allocate_with(faulting(), 1, &mut null_mut());
    // SAFETY: `unknown` is writable, and the driver follows no pointer that faults.
    unsafe {
        (*unknown).pNext = unknown.cast();
        allocate_with(unknown.cast(), 1, &mut null_mut());
        let get = behind!(TRACING, c"zeGetDeviceProcAddrTable", ze_device_dditable_t.pfnGet = Some(devices));
        _ = get(ze_driver_handle_t::NULL, &mut 2, at_edge([DEVICE; 2]).cast());
        _ = lists().pfnAppendWriteGlobalTimestamp.unwrap()(LIST, faulting(), NO_EVENT, 0, faulting());
        _ = lists().pfnAppendLaunchKernelIndirect.unwrap()(
            LIST,
            ze_kernel_handle_t::NULL,
            faulting(),
            NO_EVENT,
            0,
            null_mut(),
        );
    }
    create_kernel(at_edge(*b"edge\0").cast());
    create_kernel(CString::new([b'x'; 5000]).unwrap().as_ptr());
    wait_on(1000);
}

pub fn chains() {
    // Intel's descriptor for synchronized dispatch, which is shorter than the spec's struct of this `stype`.
    let vendors = ze_host_mem_alloc_desc_t { stype: ze_structure_type_t(0x20020), ..Default::default() };
    allocate_with((&raw const vendors).cast(), 1, &mut null_mut());

    let cooperative = ze_command_list_append_launch_kernel_param_cooperative_desc_t {
        stype: ZE_STRUCTURE_TYPE_COMMAND_LIST_APPEND_PARAM_COOPERATIVE_DESC,
        pNext: null(),
        isCooperative: 1,
    };
    let launch = behind!(
        TRACING,
        c"zeGetCommandListProcAddrTable",
        ze_command_list_dditable_t.pfnAppendLaunchKernelWithParameters =
            idle::<zeCommandListAppendLaunchKernelWithParameters>()
    );
    for next in [(&raw const cooperative).cast(), faulting::<c_void>().cast_const()] {
        // SAFETY: the driver follows no pointer.
        _ = unsafe { launch(LIST, ze_kernel_handle_t::NULL, faulting(), next, NO_EVENT, 1, faulting()) };
    }
}

pub fn leaks() {
    let mut pointers = [null_mut(); 3];
    for (pointer, size) in pointers.iter_mut().zip([111, 222, 333]) {
        allocate_with(null(), size, pointer);
    }
    allocate_with(null(), 0, &mut numbered(0x77));
    for pointer in [pointers[0], pointers[2]] {
        // SAFETY: the driver does not follow it.
        _ = unsafe { memory().pfnFree.unwrap()(CONTEXT, pointer) };
    }
}
