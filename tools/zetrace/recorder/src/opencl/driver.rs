//! Timing's own calls. Any loader can make a call on any object, so they go through the first one that was seen.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use cl_tracing::rt::{self, Function, Library};
use cl_tracing::*;

const NEEDED: [&CStr; 7] = [
    clGetDeviceInfo::NAME,
    clGetEventInfo::NAME,
    clGetEventProfilingInfo::NAME,
    clGetImageInfo::NAME,
    clGetKernelInfo::NAME,
    clReleaseEvent::NAME,
    clRetainEvent::NAME,
];
/// Relaxed, no partner: each is set before its loader passes on a call.
static ADDRESSES: [AtomicPtr<c_void>; NEEDED.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// # Safety
/// `address` is that of the function of this name.
pub(super) unsafe fn remember(name: &CStr, address: *mut c_void) {
    if let Some(place) = NEEDED.iter().position(|needed| *needed == name)
        && ADDRESSES[place].compare_exchange(ptr::null_mut(), address, Relaxed, Relaxed).is_ok()
        && let Some(file) = Library::file_of(address)
    {
        Library::keep_if_loaded(file);
    }
}

/// # Safety
/// The arguments keep the function's contract.
pub(super) unsafe fn call<F: Function<Output = cl_error>>(call: F) -> Result<(), cl_error> {
    let place = NEEDED.iter().position(|needed| *needed == F::NAME).ok_or(F::UNSUPPORTED)?;
    // SAFETY: the address is that of this function, and the caller vouches for the arguments.
    match unsafe { call.forward(rt::restore(ADDRESSES[place].load(Relaxed).cast()).ok_or(F::UNSUPPORTED)?) } {
        CL_SUCCESS => Ok(()),
        error => Err(error),
    }
}

/// `query` gets the size and the place of the answer.
///
/// # Safety
/// The query's handle is live, and it is answered with a `T`.
unsafe fn ask<T: Default, F: Function<Output = cl_error>>(
    query: impl FnOnce(usize, *mut c_void) -> F,
) -> Result<T, cl_error> {
    let mut answer = T::default();
    // SAFETY: the caller's contract.
    unsafe { call(query(size_of::<T>(), (&raw mut answer).cast())) }?;
    Ok(answer)
}

/// # Safety
/// The driver can tell whether the event is live, and the query is answered with a `T`.
pub(super) unsafe fn event_info<T: Default>(
    event: cl_event,
    param_name: cl_event_info,
) -> Result<T, cl_error> {
    let param_value_size_ret = ptr::null_mut();
    // SAFETY: the caller's contract.
    unsafe {
        ask(|param_value_size, param_value| clGetEventInfo {
            event,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        })
    }
}

/// # Safety
/// The event is live.
pub(super) unsafe fn timestamp(event: cl_event, param_name: cl_profiling_info) -> Result<u64, cl_error> {
    let param_value_size_ret = ptr::null_mut();
    // SAFETY: the caller's contract, and a timestamp has 64 bits.
    unsafe {
        ask(|param_value_size, param_value| clGetEventProfilingInfo {
            event,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        })
    }
}

/// # Safety
/// The image is live.
pub(super) unsafe fn pixel_size(image: cl_mem) -> Result<usize, cl_error> {
    let (param_name, param_value_size_ret) = (CL_IMAGE_ELEMENT_SIZE, ptr::null_mut());
    // SAFETY: the caller's contract, and this query is answered with a size.
    unsafe {
        ask(|param_value_size, param_value| clGetImageInfo {
            image,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        })
    }
}

/// # Safety
/// The kernel is live.
pub(super) unsafe fn kernel_name(kernel: cl_kernel) -> Result<Vec<u8>, cl_error> {
    let query = |param_value_size, param_value, param_value_size_ret| clGetKernelInfo {
        kernel,
        param_name: CL_KERNEL_FUNCTION_NAME,
        param_value_size,
        param_value,
        param_value_size_ret,
    };
    let mut size = 0;
    // SAFETY: the caller vouches for the kernel, and the name has the room that is claimed.
    unsafe {
        call(query(0, ptr::null_mut(), &raw mut size))?;
        let mut name = vec![0u8; size];
        call(query(size, name.as_mut_ptr().cast(), ptr::null_mut()))?;
        name.pop_if(|last| *last == 0);
        Ok(name)
    }
}

/// Empty if the driver does not tell.
///
/// # Safety
/// The device is live.
pub(super) unsafe fn device_name(device: cl_device_id) -> Vec<u8> {
    let mut name = [0u8; 256];
    let (param_value_size, param_value) = (name.len(), name.as_mut_ptr().cast());
    let (param_name, param_value_size_ret) = (CL_DEVICE_NAME, ptr::null_mut());
    // SAFETY: the caller vouches for the device, and the name has the room that is claimed.
    _ = unsafe {
        call(clGetDeviceInfo { device, param_name, param_value_size, param_value, param_value_size_ret })
    };
    name.into_iter().take_while(|&byte| byte != 0).collect()
}
