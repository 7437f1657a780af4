//! Each thread's hold on a hazard slot.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use super::hazard::{HazardSlot, HazardSlots};
use super::thread_table::{Entry, ThreadTable};
use crate::os::threads::{Key, identity, task};

/// What calls keep for their thread, in `TABLE` or else in `FALLBACK`.
struct Thread {
    slot: Cell<Option<&'static HazardSlot>>,
}

static TABLE: ThreadTable<Thread> = ThreadTable::new([const { Entry(Thread::new()) }; _]);

thread_local! {
    /// Has no destructor, so calls from `atexit` and from other destructors still find it.
    static FALLBACK: Thread = const { Thread::new() };
}

/// Whether `thread_ends` will be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    NotAsked = 0,
    Watched = 1,
    /// There is no key, or the thread is ending.
    Unwatched = 2,
}

/// Holds each thread's `End`. Its destructor hands a thread's slot and entry on.
static END: Key = Key::new();

impl End {
    fn get() -> Self {
        match END.get() {
            Some(0) => Self::NotAsked,
            Some(1) => Self::Watched,
            _ => Self::Unwatched,
        }
    }

    /// Says whether the value was stored.
    fn set(self) -> bool {
        END.set(self as usize)
    }
}

impl Thread {
    const fn new() -> Self {
        Self { slot: Cell::new(None) }
    }

    /// `Thread` is not `Sync`, so the reference cannot leave this thread.
    #[inline(always)]
    fn current() -> &'static Self {
        TABLE.find(identity()).unwrap_or_else(Self::claim_or_fall_back)
    }

    /// A thread tries for an entry once, before it has any state that would have to move.
    #[cold]
    #[inline(never)]
    fn claim_or_fall_back() -> &'static Self {
        if End::get() == End::NotAsked
            && End::Watched.set()
            && let Some(entry) = TABLE.claim()
        {
            return entry;
        }
        // SAFETY: the value has no destructor, and the reference stays on this thread.
        unsafe { &*FALLBACK.with(ptr::from_ref) }
    }

    fn clear(&self) {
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
    END.create(thread_ends);
}

/// Also ends a call that the thread left without unwinding it.
extern "C" fn thread_ends(end: *mut c_void) {
    // The C library clears the value before each round of destructors.
    End::Unwatched.set();
    if end.addr() == End::Watched as usize {
        let thread = Thread::current();
        thread.release_slot();
        // SAFETY: the thread's calls are over, and later ones use `FALLBACK`.
        unsafe { TABLE.release() };
    }
}

/// The slot that an earlier call left with this thread.
#[inline(always)]
pub(super) fn slot() -> Option<&'static HazardSlot> {
    Thread::current().slot.get()
}

/// As [`slot`], and also `None` for a thread that has no entry in the table. `identity` is this thread's.
#[inline(always)]
pub(super) fn slot_in_table(identity: usize) -> Option<&'static HazardSlot> {
    TABLE.find(identity)?.slot.get()
}

/// Frees what other threads hold.
///
/// # Safety
/// No other thread exists.
pub(crate) unsafe fn forget_others(slots: &HazardSlots) {
    let own = Thread::current().slot.get();
    for slot in slots.iter() {
        if own.is_some_and(|own| ptr::eq(own, slot)) {
            slot.introduce(task() as usize);
        } else {
            // SAFETY: the slot's thread is gone.
            unsafe { slot.release() };
        }
    }
    // SAFETY: the caller vouches that the other threads are gone.
    unsafe { TABLE.release_others(Thread::clear) };
}

/// The use of a slot for one call. The thread keeps the slot if the thread's end will be noticed.
pub(super) struct Lease {
    pub slot: &'static HazardSlot,
    is_borrowed: bool,
}

impl Lease {
    #[inline(always)]
    pub fn new(slots: &'static HazardSlots) -> Self {
        slot().map_or_else(|| Self::claim(slots), |slot| Self { slot, is_borrowed: false })
    }

    #[cold]
    fn claim(slots: &'static HazardSlots) -> Self {
        let slot = slots.claim();
        slot.introduce(task() as usize);
        Thread::current().slot.set(Some(slot));
        Self { slot, is_borrowed: End::get() != End::Watched }
    }

    /// Out of line, since the call may have come back on another thread.
    #[cold]
    #[inline(never)]
    fn give_back(&self) {
        if slot().is_some_and(|own| ptr::eq(own, self.slot) && own.call().is_none()) {
            Thread::current().release_slot();
        }
    }
}

impl Drop for Lease {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_borrowed {
            self.give_back();
        }
    }
}
