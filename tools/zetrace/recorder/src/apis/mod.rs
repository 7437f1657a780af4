//! What is particular to one API: how its loader comes to take a layer, and how its device is timed.

pub mod children;
pub mod itt;
pub mod level_zero;
mod lists;
mod opencl;
pub mod presence;
pub mod variables;
mod xpti;

use std::ffi::{CStr, c_void};

use crate::capture::stream::Stream;
use crate::timing;
use crate::write::run::RunSettings;

pub fn is_timed(api: &str) -> bool {
    timing::is_wanted() && [level_zero::NAME, opencl::NAME].contains(&api)
}

pub fn prepare(run: &RunSettings) {
    presence::look_at_libraries(run);
    opencl::check_loaders();
}

/// Nothing calls us when a loader leaves our layer out, so this runs at exit.
pub fn finish(run: &RunSettings) {
    presence::look_at_libraries(run);
    level_zero::loader::check_layers();
    level_zero::gaps::check_imports();
    opencl::check_loaders();
    xpti::check_dispatcher();
}

/// In a forked child: the work in flight is the parent's.
pub fn forget() {
    level_zero::forget();
    opencl::forget();
}

/// The function that a layer is to call in place of `address`.
///
/// # Safety
/// `address` is that of the function of this name.
pub unsafe fn interpose(stream: &Stream, name: &CStr, address: *mut c_void) -> *mut c_void {
    // SAFETY: the caller's contract.
    if stream.sink.api == opencl::NAME { unsafe { opencl::interpose(name, address) } } else { address }
}
