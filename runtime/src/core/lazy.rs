//! A value that is made on first use, without a lock that a forked child could inherit.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Threads that come together each make a value, and one of those is kept for good.
pub(crate) struct Lazy<T>(AtomicPtr<T>);

impl<T: Sync> Lazy<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        // Acquire, for the exchange in `get_or_make`.
        // SAFETY: the box is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub fn get_or_make(&self, make: impl FnOnce() -> T) -> &T {
        if let Some(value) = self.get() {
            return value;
        }
        let fresh = Box::into_raw(Box::new(make()));
        // Release for `get`; Acquire for the thread that won this same exchange.
        let kept = self.0.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        // SAFETY: the box is never freed.
        unsafe { &*kept }
    }
}
