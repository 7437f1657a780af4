//! State that the threads of a process share, and that a forked child must not inherit.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Null or a leaked box. It takes no lock, which a `fork` could find taken.
pub struct PerProcess<T>(AtomicPtr<T>);

impl<T: 'static> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get(&self) -> Option<&'static T> {
        // Acquire, for the exchange in `get_or_make`.
        // SAFETY: the box is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// The loser of a race leaks its own.
    pub fn get_or_make(&self, make: impl FnOnce() -> T) -> &'static T {
        self.get().unwrap_or_else(|| {
            let fresh = Box::into_raw(Box::new(make()));
            // Release for the load in `get`; Acquire for the thread that won this same exchange.
            let winner =
                self.0.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).err().unwrap_or(fresh);
            // SAFETY: the box is never freed.
            unsafe { &*winner }
        })
    }

    /// In a forked child, whose parent's other threads may have held any lock in the state.
    pub fn forget(&self) {
        // Relaxed, no partner: the child has one thread.
        self.0.store(ptr::null_mut(), Relaxed);
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
