//! A pair of fences of which a call pays next to nothing, since the kernel interrupts every thread for the other.
//!
//! Where the kernel or a sandbox refuses `membarrier`, both are ordinary fences.

use std::ffi::{c_int, c_long};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence, fence};
use std::time::{Duration, Instant};

use super::errno::KeptErrno;
use super::sys;

const MEMBARRIER: c_long = if cfg!(target_arch = "x86_64") { 324 } else { 283 };
const PRIVATE_EXPEDITED: c_int = 1 << 3;
const REGISTER_PRIVATE_EXPEDITED: c_int = 1 << 4;
/// Far longer than a store takes to leave its core, and longer than a tick of the kernel's timer, which drains it.
const SETTLING: Duration = Duration::from_millis(20);

/// Relaxed, no partner: it is set before any tracer exists, and `heavy` waits after clearing it.
static KERNEL_HELPS: AtomicBool = AtomicBool::new(false);

fn membarrier(command: c_int) -> bool {
    let _errno = KeptErrno::new();
    // SAFETY: it takes no pointer.
    unsafe { sys::syscall(MEMBARRIER, command, 0, 0) == 0 }
}

/// Comes before the first tracer is made.
pub(crate) fn prepare() {
    let is_known = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    KERNEL_HELPS.store(is_known && membarrier(REGISTER_PRIVATE_EXPEDITED), Relaxed);
}

/// Orders this thread's accesses, as seen by a thread that runs [`heavy`].
#[inline(always)]
pub(crate) fn light() {
    compiler_fence(SeqCst);
    if !KERNEL_HELPS.load(Relaxed) {
        std::hint::cold_path();
        fence(SeqCst);
    }
}

/// The partner of [`light`]. Callers take turns.
pub(crate) fn heavy() {
    fence(SeqCst);
    // Not every kernel lets a forked child inherit the registration.
    let interrupt_all = || membarrier(PRIVATE_EXPEDITED);
    if KERNEL_HELPS.load(Relaxed)
        && !(interrupt_all() || membarrier(REGISTER_PRIVATE_EXPEDITED) && interrupt_all())
    {
        // The program has entered a sandbox since. Calls fence from now on, and those that did not get time to be seen.
        KERNEL_HELPS.store(false, Relaxed);
        fence(SeqCst);
        let began = Instant::now();
        while began.elapsed() < SETTLING {
            std::thread::park_timeout(SETTLING);
        }
    }
}
