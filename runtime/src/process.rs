//! The process's one registry, and what keeps it sound across `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicI32;

use crate::registry::{Registry, State};
use crate::sync::MutexGuard;
use crate::{fences, sys, thread};

/// Calls use this directly. Whatever takes its lock goes through [`registry`].
pub(crate) static REGISTRY: Registry = Registry::new();

pub(crate) fn registry() -> &'static Registry {
    static ONCE: Once = Once::new();
    extern "C" fn prepare() {
        thread::create_end_key();
        fences::prepare();
        sys::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork_in_child));
    }
    ONCE.call(prepare);
    &REGISTRY
}

/// std's `Once` would hang in a child that was forked halfway through. This one starts again.
pub(crate) struct Once(AtomicI32);

impl Once {
    pub const fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    pub fn call(&self, function: extern "C" fn()) {
        // SAFETY: the control word starts as `PTHREAD_ONCE_INIT`, and has no other user.
        unsafe { sys::pthread_once(self.0.as_ptr(), function) };
    }
}

thread_local! {
    /// Held across a fork, so that the child inherits no half-made change.
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, State>>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    // Already held if `prepare` started again and registered these handlers twice.
    let held = HELD.take().unwrap_or_else(|| ManuallyDrop::new(REGISTRY.lock()));
    HELD.set(Some(held));
}

extern "C" fn after_fork() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    // SAFETY: no other thread exists in the child.
    unsafe { thread::forget_others(&REGISTRY.slots) };
    after_fork();
}
