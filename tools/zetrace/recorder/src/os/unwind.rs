//! Asks the unwinder about this thread's stack. It may follow a fiber's last frame into nothing, so its faults are caught.

use std::ffi::{c_int, c_void};

use ze_tracing::rt::stack::{self, Holder};

use super::guard::guarded_aside;
use super::recover::attempt;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: *mut c_int) -> usize;
}

/// Takes a return address and whether a signal has interrupted that frame, and says whether to go on.
type Visit<'a> = &'a mut dyn FnMut(usize, bool) -> bool;

/// `visit` neither allocates nor locks.
fn walk(mut visit: Visit<'_>) {
    unsafe extern "C" fn each(frame: *mut c_void, visit: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 4;
        let mut was_interrupted = 0;
        // SAFETY: the unwinder passes a frame, and our pointer.
        let goes_on = unsafe {
            let address = _Unwind_GetIPInfo(frame, &raw mut was_interrupted);
            (*visit.cast::<Visit<'_>>())(address, was_interrupted != 0)
        };
        if goes_on { GO_ON } else { STOP }
    }
    // SAFETY: `each` takes a pointer to a `Visit`, and the unwinder holds nothing while it reads the stack.
    guarded_aside(|_, _| unsafe { attempt(&mut || _ = _Unwind_Backtrace(each, (&raw mut visit).cast())) });
}

/// Whether a signal has interrupted one of this thread's frames.
pub fn is_in_signal_handler() -> bool {
    let mut is_found = false;
    walk(&mut |_, was_interrupted| {
        is_found = was_interrupted;
        !is_found
    });
    is_found
}

/// Innermost first.
pub fn return_addresses(most: usize, is_left_out: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut addresses = Vec::with_capacity(most);
    walk(&mut |address, _| {
        if !is_left_out(address) {
            addresses.push(address);
        }
        addresses.len() < most
    });
    addresses
}

pub fn holder_of(address: usize) -> Holder {
    let mut holder = Holder::Unknown;
    // SAFETY: the unwinder holds nothing while it reads the stack.
    guarded_aside(|_, _| unsafe { attempt(&mut || holder = stack::holder_of(address)) });
    holder
}
