//! The recursion guard: a call that is made inside a traced call is not traced.
//!
//! A thread's last call may have been left by `longjmp`, or be waiting on another fiber. Then a new call is not inside
//! it, and takes its turn. The unwinder tells which it is, once for each way of nesting.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::hazard::{Answer, Frame, HazardSlot};
use super::site::{Site, Subscribers};
use super::thread;
use crate::os::aside;
use crate::os::stack::{Holder, function_at, holder_of, own_code};
use crate::os::threads::{identity, is_current, spread};

/// Hashes of an outer function, an inner one and the distance between their frames, which were seen to nest.
/// Relaxed, no partner: they guard no data.
static NESTINGS: [AtomicUsize; 512] = [const { AtomicUsize::new(0) }; _];

/// One call's turn at its thread's slot. Dropping it ends the turn.
pub(crate) struct Entered {
    pub(super) slot: &'static HazardSlot,
    turn: usize,
    thread: usize,
}

/// A place in the frame of a wrapped call, by which another thread sees that the frame is still there.
pub(crate) struct Mark(MaybeUninit<usize>);

impl Mark {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }
}

impl Entered {
    /// `None` if the thread has a call, or no slot in the table.
    #[inline(always)]
    pub fn if_idle(mark: &mut Mark) -> Option<Self> {
        let thread = identity();
        let Some(slot) = thread::slot_in_table(thread) else { return unusual() };
        if !slot.is_idle() {
            return unusual();
        }
        // SAFETY: the slot is this thread's, and idle.
        Some(unsafe { Self::wrapping(slot, thread, mark) })
    }

    /// # Safety
    /// The slot is that of this thread, which has this identity, and is idle.
    #[inline(always)]
    pub unsafe fn wrapping(slot: &'static HazardSlot, thread: usize, mark: &mut Mark) -> Self {
        // SAFETY: the mark is writable. The rest is the caller's contract.
        unsafe {
            let turn = slot.next_turn();
            mark.0.as_mut_ptr().write_volatile(turn);
            slot.begin(turn, Frame { address: mark.address(), code: own_code() });
            Self { slot, turn, thread }
        }
    }

    /// # Safety
    /// As for [`Self::wrapping`].
    #[inline(always)]
    pub unsafe fn at(slot: &'static HazardSlot, thread: usize, frame: Frame) -> Self {
        let turn = slot.next_turn();
        // SAFETY: the caller's contract.
        unsafe { slot.begin(turn, frame) };
        Self { slot, turn, thread }
    }

    /// For code that is out of line, so that the original can stay in registers.
    #[inline(always)]
    pub fn copy(&self) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self { ..*self })
    }

    /// The site's list, if it has one. The list may be used while the call [has its turn](Self::has_turn).
    #[inline(always)]
    pub fn protect(&self, site: &Site) -> Option<NonNull<Subscribers>> {
        // SAFETY: no code of the program's has run since the turn began.
        unsafe { self.slot.protect(site) }
    }

    /// What a prologue has given in place of the driver's result.
    ///
    /// # Safety
    /// `R` is the result type of the call.
    #[inline(always)]
    pub unsafe fn answer<R>(&self) -> Option<R> {
        let answer = self.slot.answer(self.turn, size_of::<R>().div_ceil(size_of::<usize>()))?;
        let mut result = MaybeUninit::<R>::zeroed();
        // SAFETY: both have these bytes, and whoever answered has vouched for them.
        unsafe {
            let size = size_of::<R>().min(size_of::<Answer>());
            result.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(answer.as_ptr().cast(), size);
            Some(result.assume_init())
        }
    }

    /// To be asked after any code that is not ours.
    #[inline(always)]
    pub fn has_turn(&self) -> bool {
        if !self.slot.has_turn(self.turn) {
            std::hint::cold_path();
            return false;
        }
        is_current(self.thread)
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if self.has_turn() { self.slot.end() } else { self.slot.disown(self.turn) }
    }
}

#[inline(always)]
fn unusual<T>() -> Option<T> {
    std::hint::cold_path();
    None
}

/// Whether what has its frame at `inner` is inside a call. If not, the slot is idle afterwards.
#[inline(always)]
pub(crate) fn is_nested(slot: &HazardSlot, site: *const Site, inner: usize) -> bool {
    !slot.is_idle() && is_nested_in_last(slot, site.addr(), inner)
}

#[inline(never)]
fn is_nested_in_last(slot: &HazardSlot, site: usize, inner: usize) -> bool {
    if let Some(outer) = slot.call() {
        let key = outer.code.rotate_left(16) ^ site.rotate_left(32) ^ outer.address.wrapping_sub(inner);
        let known = &NESTINGS[spread(key, NESTINGS.len())];
        if known.load(Relaxed) == key {
            return true;
        }
        if aside(|_| encloses(outer, inner)) {
            known.store(key, Relaxed);
            return true;
        }
    }
    slot.dismiss();
    false
}

#[cold]
fn encloses(outer: Frame, inner: usize) -> bool {
    match if outer.code == 0 { Holder::Unknown } else { holder_of(outer.address) } {
        Holder::Function { code, frame } if code == function_at(outer.code) => !frame.contains(&inner),
        Holder::Function { .. } => holder_of(outer.address + 8).is_passage(),
        Holder::Nothing => false,
        // A callback that calls what it traces must not go on for ever.
        Holder::Unknown => inner < outer.address,
    }
}

pub(crate) fn is_inside_call() -> bool {
    let here = Mark::new();
    thread::slot().is_some_and(|slot| is_nested(slot, ptr::null(), here.address()))
}
