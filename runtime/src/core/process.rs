//! The process's one registry, and what keeps it sound across `fork` and while the process exits.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::error::Error;
use super::registry::{Registry, State};
use super::sync::MutexGuard;
use super::thread;
use crate::os::threads::{Once, are_others_killed, around_fork};
use crate::os::{fences, stay_loaded};

/// Calls use this directly. Whatever takes its lock goes through [`registry`].
pub(crate) static REGISTRY: Registry = Registry::new();

/// Fails only if the process exits, and a thread has died in the registry. No callback runs from then on.
pub(crate) fn registry() -> Result<&'static Registry, Error> {
    static ONCE: Once = Once::new();
    extern "C" fn prepare() {
        thread::create_end_key();
        fences::prepare();
        around_fork(Some(before_fork), Some(after_fork), Some(after_fork_in_child));
    }
    stay_loaded();
    ONCE.call(prepare);
    if are_others_killed() {
        if REGISTRY.stop_if_abandoned() {
            return Err(Error::Unsupported);
        }
        // SAFETY: no other thread exists.
        unsafe { thread::forget_others(&REGISTRY.slots) };
    }
    Ok(&REGISTRY)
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
