//! Each thread's recursion guard, and its hold on a hazard slot.

use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::hazard::Slot;
use crate::process::REGISTRY;
use crate::sys;

/// Has no destructor, so calls from `atexit` and from other destructors still find it.
struct Thread {
    inside: Cell<bool>,
    /// `thread_ends` has run, and may not get another turn.
    ending: Cell<bool>,
    slot: Cell<Option<&'static Slot>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { inside: Cell::new(false), ending: Cell::new(false), slot: Cell::new(None) }
    };
}

const NO_KEY: c_uint = c_uint::MAX;

/// The pthread key whose destructor hands a thread's slot on.
static END_KEY: AtomicU32 = AtomicU32::new(NO_KEY);

impl Thread {
    fn release_slot(&self) {
        if let Some(slot) = self.slot.take() {
            // SAFETY: both callers run after the thread's last use of the slot.
            unsafe { slot.release() };
        }
    }

    /// Asks for `thread_ends` to be called, and says whether it will be.
    fn watch_end(&self) -> bool {
        // Acquire, for the Release in `create_end_key`.
        let key = END_KEY.load(Acquire);
        let not_null = ptr::dangling();
        // SAFETY: the key was created, and is never deleted.
        !self.ending.get() && key != NO_KEY && unsafe { sys::pthread_setspecific(key, not_null) } == 0
    }
}

pub(crate) fn create_end_key() {
    let mut key = NO_KEY;
    if sys::pthread_key_create(&mut key, thread_ends) == 0 {
        // Release, for the Acquire in `Thread::watch_end`.
        END_KEY.store(key, Release);
    }
}

/// Also ends a call that the thread left without unwinding it.
extern "C" fn thread_ends(_: *mut c_void) {
    THREAD.with(|thread| {
        thread.ending.set(true);
        thread.release_slot();
        thread.inside.set(false);
    });
}

pub(crate) fn is_inside_call() -> bool {
    THREAD.with(|thread| thread.inside.get())
}

pub(crate) fn owns(slot: &Slot) -> bool {
    THREAD.with(|thread| thread.slot.get()).is_some_and(|own| ptr::eq(own, slot))
}

/// The recursion guard. A thread has one at most, and its other calls go untraced meanwhile.
pub(crate) struct Entered {
    /// `Thread` is not `Sync`, so the guard cannot leave its thread.
    thread: &'static Thread,
}

impl Entered {
    #[inline(always)]
    pub fn outermost() -> Option<Self> {
        // SAFETY: the value has no destructor, and the reference stays on this thread.
        let thread = unsafe { &*THREAD.with(ptr::from_ref) };
        if thread.inside.get() {
            return None;
        }
        thread.inside.set(true);
        Some(Self { thread })
    }

    /// The slot that an earlier call left with the thread.
    #[inline(always)]
    pub fn slot(&self) -> Option<&'static Slot> {
        self.thread.slot.get()
    }

    /// A slot in any case. The thread keeps it if its end will be noticed.
    pub fn lease(&self) -> Lease {
        let thread = self.thread;
        if let Some(slot) = self.slot() {
            return Lease { slot, borrower: None };
        }
        let slot = REGISTRY.slots.claim();
        thread.slot.set(Some(slot));
        Lease { slot, borrower: (!thread.watch_end()).then_some(thread) }
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        self.thread.inside.set(false);
    }
}

/// The use of a slot for one call.
pub(crate) struct Lease {
    pub slot: &'static Slot,
    /// Set when the slot goes back right after the call.
    borrower: Option<&'static Thread>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(thread) = self.borrower {
            thread.release_slot();
        }
    }
}
