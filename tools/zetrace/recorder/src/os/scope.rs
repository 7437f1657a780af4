//! Keeps the recorder's slow paths from showing in the program.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
    pub fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: *mut c_int) -> usize;
}

/// Whether a signal has interrupted one of this thread's frames.
pub fn is_in_signal_handler() -> bool {
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    unsafe extern "C" fn visit(frame: *mut c_void, was_interrupted: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and our pointer to an integer.
        unsafe {
            _Unwind_GetIPInfo(frame, was_interrupted.cast());
            if *was_interrupted.cast::<c_int>() == 0 { GO_ON } else { STOP }
        }
    }
    let mut was_interrupted: c_int = 0;
    // SAFETY: `visit` takes a pointer to an integer.
    unsafe { _Unwind_Backtrace(visit, (&raw mut was_interrupted).cast()) };
    was_interrupted != 0
}

/// While it lives, the thread cannot be cancelled. When it ends, `errno` is as the program left it.
pub struct Scope {
    errno: c_int,
    cancel_state: c_int,
}

impl Scope {
    pub fn enter() -> Self {
        let mut scope = Self { errno: 0, cancel_state: CANCEL_DISABLE };
        scope.save();
        scope
    }

    /// Runs the program's own call, which may set `errno` and be cancelled as it would without us.
    pub fn outside<T>(&mut self, call: impl FnOnce() -> T) -> T {
        self.restore();
        let result = call();
        self.save();
        result
    }

    fn save(&mut self) {
        // SAFETY: `errno` is this thread's own, and `cancel_state` is writable.
        unsafe {
            self.errno = *libc::__errno_location();
            pthread_setcancelstate(CANCEL_DISABLE, &raw mut self.cancel_state);
        }
    }

    fn restore(&self) {
        // SAFETY: `errno` is this thread's own, and the place for the previous state may be null.
        unsafe {
            pthread_setcancelstate(self.cancel_state, std::ptr::null_mut());
            *libc::__errno_location() = self.errno;
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.restore();
    }
}

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Marks the thread as inside timing, which may hold a lock.
pub struct Inside(());

impl Inside {
    /// `None` in a signal handler or a host function that has interrupted timing.
    pub fn enter() -> Option<Self> {
        if IS_INSIDE.replace(true) { None } else { Some(Self(())) }
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
    }
}
