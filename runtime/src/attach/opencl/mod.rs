//! The layer interface of OpenCL's loaders.

mod provisional;

use std::ffi::c_void;

pub use self::provisional::{Provisional, wrap_found};
use crate::core::layer::Layer;
use crate::os::{Library, aside};

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = -30;
const INFO_API_VERSION: u32 = 0x4240;
const INFO_NAME: u32 = 0x4241;
const API_VERSION_100: u32 = 100;

/// `clGetLayerInfo`
///
/// # Safety
/// `value` is null or has room for `room` bytes.
pub unsafe fn layer_info(what: u32, room: usize, value: *mut c_void, size: Option<&mut usize>) -> i32 {
    let version = API_VERSION_100.to_ne_bytes();
    let answer = match what {
        INFO_API_VERSION => &version[..],
        INFO_NAME => c"layergen".to_bytes_with_nul(),
        _ => return INVALID_VALUE,
    };
    if !value.is_null() {
        if room < answer.len() {
            return INVALID_VALUE;
        }
        // SAFETY: the caller vouches for the room.
        unsafe { value.cast::<u8>().copy_from_nonoverlapping(answer.as_ptr(), answer.len()) };
    }
    if let Some(size) = size {
        *size = answer.len();
    }
    SUCCESS
}

/// `clInitLayer`. Each loader of a process gets a table of its own, which leads back to that loader.
///
/// # Safety
/// `next` is null or a dispatch table of `count` slots.
pub unsafe fn init_layer(
    layer: &Layer,
    count: u32,
    next: *const *mut c_void,
    own_count: Option<&mut u32>,
    own: Option<&mut *const *mut c_void>,
) -> i32 {
    let (false, Some(own_count), Some(own)) = (next.is_null(), own_count, own) else { return INVALID_VALUE };
    // A loader closes its layers at exit, while other threads may still be inside.
    aside(|_| Library::keep_own());
    // SAFETY: the caller vouches for the table, and the copy has as many slots.
    unsafe {
        let table = std::slice::from_raw_parts(next, count as usize).to_vec().leak();
        aside(|_| provisional::remember(table));
        layer.wrap_table(table.as_mut_ptr(), &layer.slots[..layer.slots.len().min(table.len())]);
        (*own_count, *own) = (count, table.as_ptr());
    }
    SUCCESS
}

/// Exports what OpenCL's loaders look for in a layer.
#[doc(hidden)]
#[macro_export]
macro_rules! opencl_layer {
    ($layer:path) => {
        const _: () = {
            use ::std::ffi::c_void;

            use $crate::attach::opencl;

            #[unsafe(export_name = "clGetLayerInfo")]
            unsafe extern "C" fn info(
                what: u32,
                room: usize,
                value: *mut c_void,
                size: Option<&mut usize>,
            ) -> i32 {
                // SAFETY: the loader keeps this function's contract.
                unsafe { opencl::layer_info(what, room, value, size) }
            }

            #[unsafe(export_name = "clInitLayer")]
            unsafe extern "C" fn init(
                count: u32,
                next: *const *mut c_void,
                own_count: Option<&mut u32>,
                own: Option<&mut *const *mut c_void>,
            ) -> i32 {
                // SAFETY: the loader keeps this function's contract.
                unsafe { opencl::init_layer(&$layer, count, next, own_count, own) }
            }

            /// Newer loaders silently drop a layer that lacks this.
            #[unsafe(export_name = "clInitLayerWithProperties")]
            unsafe extern "C" fn init_with_properties(
                count: u32,
                next: *const *mut c_void,
                own_count: Option<&mut u32>,
                own: Option<&mut *const *mut c_void>,
                _properties: *const c_void,
            ) -> i32 {
                // SAFETY: the loader keeps this function's contract.
                unsafe { opencl::init_layer(&$layer, count, next, own_count, own) }
            }

            #[unsafe(export_name = "clDeinitLayer")]
            extern "C" fn deinit() -> i32 {
                0
            }
        };
    };
}
