//! Keeps signal handlers out of a short stretch of code.

use std::marker::PhantomData;
use std::ptr;

use super::sys::{self, SignalSet};

/// While it lives, this thread runs no signal handler. Signals wait, and none is lost.
pub struct BlockedSignals {
    previous: SignalSet,
    on_this_thread: PhantomData<*const ()>,
}

impl BlockedSignals {
    /// Blocks them all.
    #[allow(clippy::new_without_default, reason = "making one has an effect")]
    pub fn new() -> Self {
        let (all, mut previous) = ([!0; _], [0; _]);
        // SAFETY: both sets are valid. The C library keeps its own signals out of the mask.
        unsafe { sys::pthread_sigmask(sys::SIG_SETMASK, &raw const all, &raw mut previous) };
        Self { previous, on_this_thread: PhantomData }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is valid, and the place for the old one may be null.
        unsafe { sys::pthread_sigmask(sys::SIG_SETMASK, &raw const self.previous, ptr::null_mut()) };
    }
}
