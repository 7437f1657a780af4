//! What is particular to one API: how its loader comes to take a layer, and how its device is timed.

pub mod itt;
pub mod level_zero;
mod opencl;

use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::api::BUILT_IN;
use zetrace_format::layout::RunHeader;

use crate::capture::stream::Stream;
use crate::os::libraries;
use crate::timing;
use crate::write::run::RunSettings;

pub fn is_timed(api: &str) -> bool {
    timing::is_wanted() && [level_zero::NAME, opencl::NAME].contains(&api)
}

pub fn prepare(run: &RunSettings) {
    look_at_libraries(run);
    level_zero::loader::prepare();
}

pub fn finish(run: &RunSettings) {
    look_at_libraries(run);
    level_zero::loader::check_layers();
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

/// Notices the APIs whose calls do not reach the trace. Nothing calls us when a loader leaves our layer out.
fn look_at_libraries(run: &RunSettings) {
    for (bit, api) in BUILT_IN.iter().enumerate() {
        if let Some(header) = &run.header
            && Stream::named(api.name).is_none()
            && api.libraries.iter().any(|name| libraries::is_loaded(name))
        {
            // Relaxed, no partner: it guards no data.
            header.counter(offset_of!(RunHeader, unrecorded_apis)).fetch_or(1 << bit, Relaxed);
        }
    }
    opencl::check_loaders();
}
