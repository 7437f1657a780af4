//! Keeps the layer's own work out of `errno`.

use std::ffi::c_int;

use super::sys;

/// A value of this thread's `errno`, which comes back when this is dropped.
pub struct KeptErrno(c_int);

impl KeptErrno {
    /// Keeps the present one.
    #[allow(clippy::new_without_default, reason = "making one has an effect")]
    pub fn new() -> Self {
        // SAFETY: `errno` is this thread's own.
        Self(unsafe { *sys::__errno_location() })
    }

    /// Runs the program's own call, which sees the kept value and leaves the next one.
    pub fn around<T>(&mut self, call: impl FnOnce() -> T) -> T {
        drop(Self(self.0));
        let result = call();
        // SAFETY: as in `new`.
        self.0 = unsafe { *sys::__errno_location() };
        result
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { *sys::__errno_location() = self.0 };
    }
}
