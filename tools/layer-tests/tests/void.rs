//! The callback of a function that returns nothing has no parameter for a result.

use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use cl_tracing::rt::{Function, Phase, control, erase};
use cl_tracing::tool::{Embedded, Tracer};
use cl_tracing::*;

static SEEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

extern "C-unwind" fn free(_: cl_context, _: *mut c_void) {}

unsafe extern "C-unwind" fn callback(_: *mut c_void, user_data: *mut c_void, instance: *mut *mut c_void) {
    // SAFETY: the layer passes a place for the instance data.
    let earlier = unsafe { instance.replace(ptr::without_provenance_mut(2)) };
    SEEN.lock().unwrap().extend([user_data.addr(), earlier.addr()]);
}

#[test]
fn callbacks_in_c_and_closures_get_their_own_data() {
    let mut table = cl_icd_dispatch { clSVMFree: Some(free), ..Default::default() };
    let mut tracer = ptr::null_mut();
    // SAFETY: the table is whole, the callback has this function's type, and the driver follows no pointer.
    unsafe {
        fill_cl_icd_dispatch(API_VERSION, &mut table);
        control::create(Some(ptr::without_provenance_mut(1)), &mut tracer).unwrap();
        for phase in [Phase::Prologue, Phase::Epilogue] {
            let callback = erase(callback as unsafe extern "C-unwind" fn(_, _, _));
            control::register(tracer, clSVMFree::site(), phase as u32, Some(callback)).unwrap();
        }
        control::set_enabled(tracer, true).unwrap();
        let _closures = Tracer::builder()
            .on(
                |call: &clSVMFree| call.svm_pointer.addr(),
                |_, (), address| SEEN.lock().unwrap().push(address),
            )
            .enable(Embedded)
            .unwrap();
        table.clSVMFree.unwrap()(cl_context::NULL, ptr::without_provenance_mut(3));
    }
    assert_eq!(*SEEN.lock().unwrap(), [1, 0, 1, 2, 3]);
}
