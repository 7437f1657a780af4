//! Asks the unwinder about this thread's stack.

use std::ffi::{c_int, c_void};

use super::sys;

/// The function whose frame holds an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    /// Where its code starts, and where its frame does.
    Function { code: usize, frame: usize },
    /// The address is below the stack pointer.
    Nothing,
    /// The unwinder ends before it gets that far.
    Unknown,
}

/// This takes microseconds.
#[cold]
pub(crate) fn holder_of(address: usize) -> Holder {
    struct Search {
        address: usize,
        latest: Holder,
        is_past: bool,
    }
    unsafe extern "C" fn visit(frame: *mut c_void, search: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and our pointer.
        unsafe {
            let search = &mut *search.cast::<Search>();
            // Here this is the frame's lowest address, so the frame before it ends there.
            let lowest = sys::_Unwind_GetCFA(frame);
            search.is_past = lowest > search.address;
            if search.is_past {
                return sys::URC_NORMAL_STOP;
            }
            search.latest = Holder::Function { code: sys::_Unwind_GetRegionStart(frame), frame: lowest };
        }
        sys::URC_NO_REASON
    }
    let mut search = Search { address, latest: Holder::Nothing, is_past: false };
    // SAFETY: `visit` takes a pointer to a `Search`.
    unsafe { sys::_Unwind_Backtrace(visit, (&raw mut search).cast()) };
    if search.is_past { search.latest } else { Holder::Unknown }
}
