//! Asks the unwinder about this thread's stack.

use std::ffi::{c_int, c_void};
use std::ptr;

use super::sys;
pub use crate::os::common::{Holder, own_code};

/// What seems a larger frame is a jump from one stack to another.
const LARGEST_FRAME: usize = 1 << 16;

/// This takes microseconds, and kilobytes of stack.
#[cold]
pub fn holder_of(address: usize) -> Holder {
    struct Search {
        address: usize,
        /// The code and the lowest address of the frame that was seen last.
        latest: Option<(usize, usize)>,
        found: Holder,
    }
    unsafe extern "C" fn visit(frame: *mut c_void, search: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and our pointer.
        unsafe {
            let search = &mut *search.cast::<Search>();
            // Here this is the frame's lowest address, so the frame before it ends there.
            let lowest = sys::_Unwind_GetCFA(frame);
            if let Some((code, start)) = search.latest.replace((sys::_Unwind_GetRegionStart(frame), lowest))
                && lowest.wrapping_sub(start) <= LARGEST_FRAME
                && (start..lowest).contains(&search.address)
            {
                search.found = Holder::Function { code, frame: start..lowest };
                return sys::URC_NORMAL_STOP;
            }
            search.found =
                if is_outermost(sys::_Unwind_GetIP(frame)) { Holder::Nothing } else { Holder::Unknown };
        }
        sys::URC_NO_REASON
    }
    let mut search = Search { address, latest: None, found: Holder::Unknown };
    // SAFETY: `visit` takes a pointer to a `Search`.
    unsafe { sys::_Unwind_Backtrace(visit, (&raw mut search).cast()) };
    search.found
}

/// A thread's first function returns nowhere. A fiber's returns to the very start of a function, which no call does.
fn is_outermost(return_address: usize) -> bool {
    return_address == 0 || function_at(return_address) == return_address
}

/// Where the function that has an instruction at this address starts, or zero.
pub fn function_at(code: usize) -> usize {
    // SAFETY: the address is only compared. The unwinder takes it for one behind a call.
    unsafe { sys::_Unwind_FindEnclosingFunction(ptr::without_provenance_mut(code + 1)) }.addr()
}
