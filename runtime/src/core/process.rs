//! The process's one registry, and what keeps it sound across `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::registry::{Registry, State};
use super::sync::MutexGuard;
use super::thread;
use crate::os::fences;
use crate::os::threads::{Once, around_fork};

/// Calls use this directly. Whatever takes its lock goes through [`registry`].
pub(crate) static REGISTRY: Registry = Registry::new();

pub(crate) fn registry() -> &'static Registry {
    static ONCE: Once = Once::new();
    extern "C" fn prepare() {
        thread::create_end_key();
        fences::prepare();
        around_fork(Some(before_fork), Some(after_fork), Some(after_fork_in_child));
    }
    ONCE.call(prepare);
    &REGISTRY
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
