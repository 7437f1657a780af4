//! Keeps the layer's own work out of `GetLastError`, and out of the `errno` of the C runtime that it links.

use std::ffi::c_int;

use super::sys;

/// This thread's two error codes, which come back when this is dropped.
pub struct KeptErrno(u32, c_int);

impl KeptErrno {
    /// Keeps the present ones.
    #[allow(clippy::new_without_default, reason = "making one has an effect")]
    pub fn new() -> Self {
        // SAFETY: `errno` is this thread's own.
        Self(sys::GetLastError(), unsafe { *sys::_errno() })
    }

    /// Runs the program's own call, which sees the kept values and leaves the next ones.
    pub fn around<T>(&mut self, call: impl FnOnce() -> T) -> T {
        drop(Self(self.0, self.1));
        let result = call();
        // To drop the earlier values would bring them back.
        std::mem::forget(std::mem::replace(self, Self::new()));
        result
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { *sys::_errno() = self.1 };
        sys::SetLastError(self.0);
    }
}
