//! The recorder's own calls. Any loader can make a call on any object, so they go through the first one that was seen.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use cl_tracing::rt::{self, Function, Library};
use cl_tracing::*;

const NEEDED: [&CStr; 9] = [
    clGetDeviceInfo::NAME,
    clGetEventInfo::NAME,
    clGetEventProfilingInfo::NAME,
    clGetImageInfo::NAME,
    clGetKernelArgInfo::NAME,
    clGetKernelInfo::NAME,
    clReleaseEvent::NAME,
    clRetainEvent::NAME,
    clSetEventCallback::NAME,
];
/// Relaxed, no partner: each is set before its loader passes on a call.
static ADDRESSES: [AtomicPtr<c_void>; NEEDED.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// # Safety
/// `address` is that of the function of this name.
pub unsafe fn remember(name: &CStr, address: *mut c_void) {
    if let Some(place) = NEEDED.iter().position(|needed| *needed == name)
        && ADDRESSES[place].compare_exchange(ptr::null_mut(), address, Relaxed, Relaxed).is_ok()
        && let Some(file) = Library::file_of(address)
    {
        Library::keep_if_loaded(file);
    }
}

/// # Safety
/// The arguments keep the function's contract.
pub unsafe fn call<F: Function<Output = cl_error>>(call: F) -> Result<(), cl_error> {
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
pub unsafe fn event_info<T: Default>(event: cl_event, param_name: cl_event_info) -> Result<T, cl_error> {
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
pub unsafe fn timestamp(event: cl_event, param_name: cl_profiling_info) -> Result<u64, cl_error> {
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
pub unsafe fn pixel_size(image: cl_mem) -> Result<usize, cl_error> {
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

/// `query` gets the size of the room, the room, and the place for the size of the answer.
///
/// # Safety
/// The query's handle is live.
unsafe fn text<F: Function<Output = cl_error>>(
    query: impl Fn(usize, *mut c_void, *mut usize) -> F,
) -> Result<Vec<u8>, cl_error> {
    let mut size = 0;
    // SAFETY: the caller's contract, and the text has the room that is claimed.
    unsafe {
        call(query(0, ptr::null_mut(), &raw mut size))?;
        let mut text = vec![0u8; size];
        call(query(size, text.as_mut_ptr().cast(), ptr::null_mut()))?;
        Ok(text.into_iter().take_while(|&byte| byte != 0).collect())
    }
}

/// # Safety
/// The kernel is live.
pub unsafe fn kernel_name(kernel: cl_kernel) -> Result<Vec<u8>, cl_error> {
    let param_name = CL_KERNEL_FUNCTION_NAME;
    // SAFETY: the caller's contract.
    unsafe {
        text(|param_value_size, param_value, param_value_size_ret| clGetKernelInfo {
            kernel,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        })
    }
}

pub struct Declared {
    pub name: Vec<u8>,
    pub ty: Vec<u8>,
    pub is_local: bool,
}

/// Some drivers keep these only for a program that is built with `-cl-kernel-arg-info`.
///
/// # Safety
/// The kernel is live.
pub unsafe fn kernel_parameters(kernel: cl_kernel) -> Result<Vec<Declared>, cl_error> {
    let (param_name, param_value_size_ret) = (CL_KERNEL_NUM_ARGS, ptr::null_mut());
    let count = |param_value_size, param_value| clGetKernelInfo {
        kernel,
        param_name,
        param_value_size,
        param_value,
        param_value_size_ret,
    };
    let mut all = Vec::new();
    // SAFETY: the caller's contract, and each query is answered with the type that it is given.
    unsafe {
        for arg_index in 0..ask::<cl_uint, _>(count)? {
            let about = |param_name| {
                move |param_value_size, param_value, param_value_size_ret| clGetKernelArgInfo {
                    kernel,
                    arg_index,
                    param_name,
                    param_value_size,
                    param_value,
                    param_value_size_ret,
                }
            };
            let space: cl_kernel_arg_address_qualifier =
                ask(|size, place| about(CL_KERNEL_ARG_ADDRESS_QUALIFIER)(size, place, ptr::null_mut()))?;
            let (name, ty) =
                (text(about(CL_KERNEL_ARG_NAME)).unwrap_or_default(), text(about(CL_KERNEL_ARG_TYPE_NAME))?);
            all.push(Declared { name, ty, is_local: space == CL_KERNEL_ARG_ADDRESS_LOCAL });
        }
    }
    Ok(all)
}

/// # Safety
/// The device is live.
pub unsafe fn device_name(device: cl_device_id) -> Result<Vec<u8>, cl_error> {
    let param_name = CL_DEVICE_NAME;
    // SAFETY: the caller's contract.
    unsafe {
        text(|param_value_size, param_value, param_value_size_ret| clGetDeviceInfo {
            device,
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
        })
    }
}
