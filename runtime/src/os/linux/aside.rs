//! Keeps our own slow work from showing in the program, whose stack may be a fiber's of a few pages.

use std::ffi::c_int;
use std::ptr;

use super::errno::KeptErrno;
use super::signals::BlockedSignals;
use super::spare_stack::{SpareStack, run_at};
use super::sys;

/// Runs `work` on a stack of our own, where no signal handler runs and the thread cannot be cancelled.
/// Afterwards `errno` is as the program left it.
pub fn aside<T>(work: impl FnOnce(&mut Aside) -> T) -> T {
    let mut shield = Some(Shield::new());
    // Without memory for a stack, the program's own is the better chance.
    let Some(stack) = SpareStack::take() else { return work(&mut Aside { home: None, shield: &mut shield }) };
    // SAFETY: nothing else uses the spare stack.
    unsafe { run_at(stack.top(), |home| work(&mut Aside { home: Some(home), shield: &mut shield })) }
}

/// The way back to the program.
pub struct Aside<'a> {
    /// The program's stack is free below this address.
    home: Option<usize>,
    shield: &'a mut Option<Shield>,
}

impl Aside<'_> {
    /// Whether the program blocks this signal on this thread.
    pub fn program_blocks(&self, signal: c_int) -> bool {
        self.shield.as_ref().is_some_and(|shield| shield.signals.was_blocked(signal))
    }

    /// Runs the program's own call as it would run without us. The call may come back on another thread, or never.
    pub fn back<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let unshielded = |_| {
            *self.shield = None;
            let _again = ShieldAgain(self.shield);
            call()
        };
        match self.home {
            // SAFETY: our frames on that stack end there.
            Some(home) => unsafe { run_at(home, unshielded) },
            None => unshielded(0),
        }
    }
}

/// An exception passes through the spare stack too.
struct ShieldAgain<'a>(&'a mut Option<Shield>);

impl Drop for ShieldAgain<'_> {
    fn drop(&mut self) {
        *self.0 = Some(Shield::new());
    }
}

/// The fields drop in this order.
struct Shield {
    cancel_state: c_int,
    _errno: KeptErrno,
    signals: BlockedSignals,
}

impl Shield {
    fn new() -> Self {
        let (signals, _errno, mut cancel_state) = (BlockedSignals::new(), KeptErrno::new(), 0);
        // SAFETY: the place for the previous state is writable.
        unsafe { sys::pthread_setcancelstate(sys::PTHREAD_CANCEL_DISABLE, &raw mut cancel_state) };
        Self { cancel_state, _errno, signals }
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        // SAFETY: the place for the previous state may be null.
        unsafe { sys::pthread_setcancelstate(self.cancel_state, ptr::null_mut()) };
    }
}
