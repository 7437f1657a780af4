//! Each thread's recursion guard, and its hold on a hazard slot.

use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::hazard::Slot;
use crate::process::REGISTRY;
use crate::{home, sys};

/// What calls keep for their thread, in its home or else in `HOMELESS`.
pub(crate) struct Thread {
    inside: Cell<bool>,
    slot: Cell<Option<&'static Slot>>,
}

/// Whether `thread_ends` will be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    NotAsked,
    Watched,
    /// There is no key, or `thread_ends` has run and may not get another turn.
    Unwatched,
}

// These have no destructor, so calls from `atexit` and from other destructors still find them.
thread_local! {
    static HOMELESS: Thread = const { Thread::new() };
    static END: Cell<End> = const { Cell::new(End::NotAsked) };
}

const NO_KEY: c_uint = c_uint::MAX;

/// The pthread key whose destructor hands a thread's slot and home on.
static END_KEY: AtomicU32 = AtomicU32::new(NO_KEY);

impl Thread {
    pub const fn new() -> Self {
        Self { inside: Cell::new(false), slot: Cell::new(None) }
    }

    /// `Thread` is not `Sync`, so the reference cannot leave this thread.
    #[inline(always)]
    fn current() -> &'static Self {
        home::find().unwrap_or_else(Self::away_from_home)
    }

    /// A thread tries for a home once, before it has any state that would have to move.
    #[cold]
    #[inline(never)]
    fn away_from_home() -> &'static Self {
        if END.get() == End::NotAsked
            && watch_end()
            && let Some(home) = home::move_in()
        {
            return home;
        }
        // SAFETY: the value has no destructor, and the reference stays on this thread.
        unsafe { &*HOMELESS.with(ptr::from_ref) }
    }

    pub fn clear(&self) {
        self.inside.set(false);
        self.slot.set(None);
    }

    fn release_slot(&self) {
        if let Some(slot) = self.slot.take() {
            // SAFETY: both callers run after the thread's last use of the slot.
            unsafe { slot.release() };
        }
    }
}

pub(crate) fn create_end_key() {
    let mut key = NO_KEY;
    if sys::pthread_key_create(&mut key, thread_ends) == 0 {
        // Release, for the Acquire in `watch_end`.
        END_KEY.store(key, Release);
    }
}

/// Asks for `thread_ends` to be called, and says whether it will be.
fn watch_end() -> bool {
    // Acquire, for the Release in `create_end_key`.
    let key = END_KEY.load(Acquire);
    let not_null = ptr::dangling();
    // SAFETY: the key was created, and is never deleted.
    let watched = key != NO_KEY && unsafe { sys::pthread_setspecific(key, not_null) } == 0;
    END.set(if watched { End::Watched } else { End::Unwatched });
    watched
}

/// Also ends a call that the thread left without unwinding it.
extern "C" fn thread_ends(_: *mut c_void) {
    END.set(End::Unwatched);
    let thread = Thread::current();
    thread.release_slot();
    thread.clear();
    // SAFETY: the thread's calls are over, and later ones start afresh.
    unsafe { home::move_out() };
}

pub(crate) fn is_inside_call() -> bool {
    Thread::current().inside.get()
}

pub(crate) fn owns(slot: &Slot) -> bool {
    Thread::current().slot.get().is_some_and(|own| ptr::eq(own, slot))
}

/// The recursion guard. A thread has one at most, and its other calls go untraced meanwhile.
pub(crate) struct Entered {
    thread: &'static Thread,
}

impl Entered {
    #[inline(always)]
    pub fn outermost() -> Option<Self> {
        let thread = Thread::current();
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
        Lease { slot, borrower: (END.get() != End::Watched).then_some(thread) }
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
