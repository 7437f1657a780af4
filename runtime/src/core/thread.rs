//! Each thread's recursion guard, and its hold on a hazard slot.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use super::hazard::{HazardSlot, HazardSlots};
use super::thread_table::{Entry, ThreadTable};
use crate::os::threads::Key;

/// What calls keep for their thread, in `TABLE` or else in `FALLBACK`.
struct Thread {
    inside: Cell<bool>,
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
        Self { inside: Cell::new(false), slot: Cell::new(None) }
    }

    /// `Thread` is not `Sync`, so the reference cannot leave this thread.
    #[inline(always)]
    fn current() -> &'static Self {
        TABLE.find().unwrap_or_else(Self::claim_or_fall_back)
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
    END.create(thread_ends);
}

/// Also ends a call that the thread left without unwinding it.
extern "C" fn thread_ends(end: *mut c_void) {
    // The C library clears the value before each round of destructors.
    End::Unwatched.set();
    if end.addr() == End::Watched as usize {
        let thread = Thread::current();
        thread.release_slot();
        thread.clear();
        // SAFETY: the thread's calls are over, and later ones use `FALLBACK`.
        unsafe { TABLE.release() };
    }
}

pub(crate) fn is_inside_call() -> bool {
    Thread::current().inside.get()
}

/// Whether this thread has a call whose prologues have run, and whose end is still to be reported.
pub(crate) fn has_parked_call() -> bool {
    Thread::current().slot.get().is_some_and(HazardSlot::is_parked)
}

/// Frees what other threads hold.
///
/// # Safety
/// No other thread exists.
pub(crate) unsafe fn forget_others(slots: &HazardSlots) {
    let own = Thread::current().slot.get();
    for slot in slots.iter() {
        if !own.is_some_and(|own| ptr::eq(own, slot)) {
            // SAFETY: the slot's thread is gone.
            unsafe { slot.release() };
        }
    }
    // SAFETY: the caller vouches that the other threads are gone.
    unsafe { TABLE.release_others(Thread::clear) };
}

/// The recursion guard. A thread has one at most, and its other calls go untraced meanwhile.
pub(crate) struct Entered {
    thread: &'static Thread,
}

impl Entered {
    #[inline(always)]
    pub fn outermost() -> Option<Self> {
        Self::outermost_of(Thread::current())
    }

    /// Also `None` for a thread that has no entry in the table.
    #[inline(always)]
    pub fn outermost_in_table() -> Option<Self> {
        Self::outermost_of(TABLE.find()?)
    }

    #[inline(always)]
    fn outermost_of(thread: &'static Thread) -> Option<Self> {
        if thread.inside.get() {
            return None;
        }
        thread.inside.set(true);
        Some(Self { thread })
    }

    /// The slot that an earlier call left with the thread.
    #[inline(always)]
    pub fn slot(&self) -> Option<&'static HazardSlot> {
        self.thread.slot.get()
    }

    /// A slot in any case. The thread keeps it if its end will be noticed.
    #[inline(always)]
    pub fn lease(&self, slots: &'static HazardSlots) -> Lease {
        match self.slot() {
            Some(slot) => Lease { slot, borrower: None },
            None => self.claim(slots),
        }
    }

    #[cold]
    fn claim(&self, slots: &'static HazardSlots) -> Lease {
        let thread = self.thread;
        let slot = slots.claim();
        thread.slot.set(Some(slot));
        Lease { slot, borrower: if End::get() == End::Watched { None } else { Some(thread) } }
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
    pub slot: &'static HazardSlot,
    /// Set when the slot goes back right after the call.
    borrower: Option<&'static Thread>,
}

impl Drop for Lease {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(thread) = self.borrower {
            thread.release_slot();
        }
    }
}
