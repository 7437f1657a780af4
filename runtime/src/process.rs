//! The process's one registry, and what keeps it sound across `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicI32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::extension::Hooks;
use crate::registry::{Registry, State};
use crate::{home, sys, thread};

/// Calls use this directly. Whatever takes its lock goes through [`registry`].
pub(crate) static REGISTRY: Registry = Registry::new();
static HOOKS: Mutex<Hooks> = Mutex::new(Hooks::new());

pub(crate) fn registry() -> &'static Registry {
    prepare();
    &REGISTRY
}

pub(crate) fn hooks() -> MutexGuard<'static, Hooks> {
    prepare();
    lock_hooks()
}

fn lock_hooks() -> MutexGuard<'static, Hooks> {
    HOOKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn prepare() {
    static ONCE: AtomicI32 = AtomicI32::new(0);
    extern "C" fn install() {
        thread::create_end_key();
        sys::pthread_atfork(before_fork, after_fork, after_fork_in_child);
    }
    // std's `Once` would hang in a child forked halfway through; this one starts again.
    // SAFETY: the control word starts as `PTHREAD_ONCE_INIT`, and has no other user.
    unsafe { sys::pthread_once(ONCE.as_ptr(), install) };
}

type Locks = (MutexGuard<'static, Hooks>, MutexGuard<'static, State>);

thread_local! {
    /// Held across a fork, so that the child inherits no half-made change.
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    // Already held if `install` started again and registered these handlers twice.
    let held = HELD.take().unwrap_or_else(|| ManuallyDrop::new((lock_hooks(), REGISTRY.lock())));
    HELD.set(Some(held));
}

extern "C" fn after_fork() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    for slot in REGISTRY.slots.iter().filter(|slot| !thread::owns(slot)) {
        // SAFETY: no other thread exists in the child.
        unsafe { slot.release() };
    }
    // SAFETY: as above.
    unsafe { home::evict_others() };
    after_fork();
}
