//! A simulated Level Zero driver: one GPU that keeps time, moves memory and
//! refuses what the spec forbids. Its kernels take time but compute nothing.
//!
//! Every function exists. Those in [`behaviour`] act on the [`model`]; the rest
//! succeed if fresh handles and empty lists are all that they would have to write.

#![cfg(target_os = "linux")]

mod behaviour;
mod clock;
#[path = "../../../generated/sim/exports.rs"]
#[rustfmt::skip]
mod exports;
mod journal;
mod model;
mod refusal;
mod settings;

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use ze_tracing::rt;

/// The handler behind every slot.
struct Sim;

/// What a function does when it has no behaviour of its own.
trait Plain: rt::Function {
    /// # Safety
    /// The arguments keep the function's contract.
    unsafe fn answer(self) -> Self::Output;
}

impl<F: Plain> rt::Handler<F> for Sim {
    unsafe fn handle(call: F) -> F::Output {
        // SAFETY: the caller vouches for the arguments.
        unsafe { behaviour::perform(call).unwrap_or_else(|| call.answer()) }
    }
}

/// `F`, if that is its name.
fn named<F: Plain>(name: &CStr) -> Option<rt::RawFn> {
    // SAFETY: an entry is a function pointer.
    (F::NAME == name).then(|| unsafe { rt::erase(F::entry::<Sim>()) })
}

/// A handle that points at nothing and is never used again, so that a stale one is noticed.
fn fresh_handle() -> *mut c_void {
    static NEXT: AtomicUsize = AtomicUsize::new(0x5100_0000);
    // Relaxed: only uniqueness matters.
    ptr::without_provenance_mut(NEXT.fetch_add(0x10, Ordering::Relaxed))
}

/// Says that an enumeration is empty.
///
/// # Safety
/// `count` is null or writable.
unsafe fn report_none<N: Default>(count: *mut N) {
    // SAFETY: the caller vouches for `count`.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = N::default();
    }
}

/// # Safety
/// `place` is null or writable.
unsafe fn hand_out(place: *mut *mut c_void) {
    // SAFETY: the caller's contract.
    if let Some(place) = unsafe { place.as_mut() } {
        *place = fresh_handle();
    }
}
