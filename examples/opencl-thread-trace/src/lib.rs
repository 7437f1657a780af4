//! An OpenCL layer that prints each call to AMD's thread-trace extension on standard error.
//!
//! Name the built library in `OPENCL_LAYERS`.

#![allow(non_snake_case, reason = "the ICD loader looks these names up")]

include!(concat!(env!("OUT_DIR"), "/layer.rs"));

use std::io::{Write, stderr};
use std::sync::Mutex;

use layer::tool::{Embedded, Tracer};
use layer::{API_VERSION, Api, c_void, cl_icd_dispatch, cl_int, fill_cl_icd_dispatch};

const CL_INVALID_VALUE: cl_int = -30;
const CL_LAYER_API_VERSION: u32 = 0x4240;
const CL_LAYER_API_VERSION_100: u32 = 100;

static TRACER: Mutex<Option<Tracer>> = Mutex::new(None);

fn set_tracer(tracer: Option<Tracer>) {
    if let Ok(mut current) = TRACER.lock() {
        *current = tracer;
    }
}

#[unsafe(no_mangle)]
extern "C" fn clGetLayerInfo(
    what: u32,
    size: usize,
    value: Option<&mut u32>,
    needed: Option<&mut usize>,
) -> cl_int {
    if what != CL_LAYER_API_VERSION || value.is_some() && size < size_of::<u32>() {
        return CL_INVALID_VALUE;
    }
    if let Some(value) = value {
        *value = CL_LAYER_API_VERSION_100;
    }
    if let Some(needed) = needed {
        *needed = size_of::<u32>();
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    count: u32,
    next: *const *const c_void,
    our_count: Option<&mut u32>,
    ours: Option<&mut *const *const c_void>,
) -> cl_int {
    let is_long_enough =
        !next.is_null() && count as usize * size_of::<usize>() >= size_of::<cl_icd_dispatch>();
    let (true, Some(our_count), Some(ours)) = (is_long_enough, our_count, ours) else {
        return CL_INVALID_VALUE;
    };
    let printer = Tracer::builder().on_all(
        Api,
        |_| (),
        |call, result, ()| {
            if call.name.ends_with("AMD") {
                _ = writeln!(stderr(), "{:?} = {result:?}", call.arguments);
            }
        },
    );
    set_tracer(printer.enable(Embedded).ok());
    // SAFETY: the loader's table has `count` entries, and so the copy holds all that we describe.
    unsafe {
        let table = std::slice::from_raw_parts(next, count as usize).to_vec().leak().as_mut_ptr();
        (*our_count, *ours) = (count, table);
        fill_cl_icd_dispatch(API_VERSION, table.cast())
    }
}

/// Newer loaders silently drop a layer that lacks this or `clDeinitLayer`.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    count: u32,
    next: *const *const c_void,
    our_count: Option<&mut u32>,
    ours: Option<&mut *const *const c_void>,
    _properties: *const c_void,
) -> cl_int {
    // SAFETY: the same contract.
    unsafe { clInitLayer(count, next, our_count, ours) }
}

#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> cl_int {
    set_tracer(None);
    0
}
