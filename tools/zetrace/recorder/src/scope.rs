//! Keeps the recorder's slow paths from showing in the program.

use std::ffi::c_int;

const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// While it lives, the thread cannot be cancelled. When it ends, `errno` is as the program left it.
pub(crate) struct Scope {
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
