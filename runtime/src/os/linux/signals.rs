//! Keeps signal handlers out of a short stretch of code.

use std::marker::PhantomData;
use std::ptr;

use super::sys::{self, SignalSet};

/// `SIGILL`, `SIGTRAP`, `SIGBUS`, `SIGFPE`, `SIGSEGV` and `SIGSYS`. If one is blocked, what causes it ends the process.
const FAULTS: u64 = (1 << 4 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 11 | 1 << 31) >> 1;

/// While it lives, no signal interrupts this thread. Signals wait, and none is lost.
pub struct BlockedSignals {
    previous: SignalSet,
    on_this_thread: PhantomData<*const ()>,
}

impl BlockedSignals {
    /// Blocks all but those that an instruction causes, and lets those through.
    #[allow(clippy::new_without_default, reason = "making one has an effect")]
    pub fn new() -> Self {
        let (mut all, mut previous): (SignalSet, _) = ([0; _], [0; _]);
        all[0] = !FAULTS;
        // SAFETY: both sets are valid. The C library keeps its own signals out of the mask.
        unsafe { sys::pthread_sigmask(sys::SIG_SETMASK, &raw const all, &raw mut previous) };
        Self { previous, on_this_thread: PhantomData }
    }

    /// Whether the thread had blocked this signal before.
    pub fn was_blocked(&self, signal: i32) -> bool {
        self.previous[0] >> (signal - 1) & 1 == 1
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is valid, and the place for the old one may be null.
        unsafe { sys::pthread_sigmask(sys::SIG_SETMASK, &raw const self.previous, ptr::null_mut()) };
    }
}
