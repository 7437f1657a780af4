//! Hazard slots: how a call tells the registry which list it is using.
//!
//! A call stores the list's address in its thread's slot, fences, and checks
//! that the list is still published. The registry unpublishes a list, fences,
//! and reads the slots. The two fences are totally ordered, so either the call
//! sees that the list is gone or the registry sees the announcement.

use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::site::{Site, Subscribers};
use super::sync::{AtomicBool, AtomicPtr, SLOTS_PER_BLOCK, constructor, heavy_fence, light_fence, repeat};

/// One thread's announcement. Two cache lines wide, since x86 fetches lines in pairs.
#[repr(align(128))]
pub(crate) struct HazardSlot {
    announced: AtomicPtr<Subscribers>,
    /// Set while the call runs no callback, and may never come back to us. See `split`.
    parked: AtomicBool,
    taken: AtomicBool,
}

impl HazardSlot {
    constructor! {
        fn new() -> Self {
            let announced = AtomicPtr::new(ptr::null_mut());
            Self { announced, parked: AtomicBool::new(false), taken: AtomicBool::new(false) }
        }
    }

    /// Keeps `guess` alive, if it is still the site's list.
    ///
    /// # Safety
    /// This thread claimed the slot, and holds no other `Protected` of it.
    #[inline(always)]
    pub unsafe fn try_protect(&self, site: &Site, guess: NonNull<Subscribers>) -> Option<Protected<'_>> {
        // Release, for the Acquire in `HazardSlots::announced`, which may miss the
        // null in between and must still see the previous call as finished.
        self.announced.store(guess.as_ptr(), Release);
        // Partner: the fence in `HazardSlots::announced`.
        light_fence();
        // Acquire, for the Release in `State::edit_list`: shows the list's contents.
        let list = site.subscribers.load(Acquire);
        let protected = Protected { slot: self, list };
        (list == guess.as_ptr()).then_some(protected)
    }

    /// Keeps the site's current list alive, if it has one.
    ///
    /// # Safety
    /// As for [`Self::try_protect`].
    #[inline]
    pub unsafe fn protect(&self, site: &Site) -> Option<Protected<'_>> {
        loop {
            // SAFETY: the caller's contract.
            if let Some(protected) = unsafe { self.try_protect(site, site.peek()?) } {
                return Some(protected);
            }
        }
    }

    #[inline(always)]
    fn withdraw(&self) {
        // Release, for the Acquire in `HazardSlots::announced`: the callbacks have
        // finished before their list is freed or a destroy returns.
        self.announced.store(ptr::null_mut(), Release);
    }

    #[inline(always)]
    pub fn park(&self) {
        // Release, for the Acquire in `HazardSlots::announced`: the prologues have finished before a destroy returns.
        self.parked.store(true, Release);
    }

    /// Afterwards, either the call sees that a subscriber is revoked, or its destroy waits for the call.
    #[inline(always)]
    pub fn unpark(&self) {
        // Relaxed: the partner of the fence is that in `HazardSlots::announced`.
        self.parked.store(false, Relaxed);
        light_fence();
    }

    /// For the slot's own thread.
    pub fn is_parked(&self) -> bool {
        // Relaxed, no partner: only this thread writes it.
        self.parked.load(Relaxed)
    }

    /// Hands the slot on.
    ///
    /// # Safety
    /// Its thread makes no more use of it, or of a list that it protected.
    pub unsafe fn release(&self) {
        self.withdraw();
        // Release, for the Acquire in `HazardSlots::claim`, which also shows the first store.
        self.parked.store(false, Relaxed);
        self.taken.store(false, Release);
    }
}

/// A list that is not freed before this is dropped.
pub(crate) struct Protected<'slot> {
    slot: &'slot HazardSlot,
    list: *const Subscribers,
}

impl Deref for Protected<'_> {
    type Target = Subscribers;

    #[inline(always)]
    fn deref(&self) -> &Subscribers {
        // SAFETY: the list was still published after the slot announced it.
        unsafe { &*self.list }
    }
}

impl Drop for Protected<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.slot.withdraw();
    }
}

/// Every thread's slot. Blocks are added when all are taken, and never freed,
/// so memory follows the most threads that were alive at once.
pub(crate) struct HazardSlots {
    block: [HazardSlot; SLOTS_PER_BLOCK],
    more: AtomicPtr<HazardSlots>,
}

impl HazardSlots {
    constructor! {
        pub fn new() -> Self {
            Self { block: repeat![HazardSlot::new()], more: AtomicPtr::new(ptr::null_mut()) }
        }
    }

    /// Takes a free slot, without a lock.
    pub fn claim(&self) -> &HazardSlot {
        let mut slots = self;
        loop {
            // Relaxed, no partner: only spares busy slots a write.
            let untaken = slots.block.iter().filter(|slot| !slot.taken.load(Relaxed));
            for slot in untaken {
                // Acquire, for the Release in `HazardSlot::release`.
                if slot.taken.compare_exchange(false, true, Acquire, Relaxed).is_ok() {
                    return slot;
                }
            }
            slots = slots.next_block().unwrap_or_else(|| slots.grow());
        }
    }

    fn next_block(&self) -> Option<&Self> {
        // Acquire, for the exchange in `grow`.
        // SAFETY: a linked block is never freed.
        unsafe { self.more.load(Acquire).as_ref() }
    }

    #[cold]
    fn grow(&self) -> &Self {
        let fresh = Box::into_raw(Box::new(Self::new()));
        // Release for `next_block`; Acquire for the thread that won this same exchange.
        let linked = self.more.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire);
        if linked.is_err() {
            // SAFETY: `fresh` came from a box, and no other thread has seen it.
            drop(unsafe { Box::from_raw(fresh) });
        }
        // SAFETY: a linked block is never freed.
        unsafe { &*linked.err().unwrap_or(fresh) }
    }

    pub fn iter(&self) -> impl Iterator<Item = &HazardSlot> {
        std::iter::successors(Some(self), |slots| slots.next_block()).flat_map(|slots| &slots.block)
    }

    /// The lists that calls may be using. One that was unpublished earlier,
    /// and is not among them, is out of use for good.
    pub fn announced(&self, parked: Parked) -> Vec<NonNull<Subscribers>> {
        // Partners: the fences in `HazardSlot::try_protect` and `unpark`.
        heavy_fence();
        // Acquire, for the Release stores in `HazardSlot::park`, `try_protect` and `withdraw`.
        let slots = self.iter().filter(|slot| parked == Parked::Count || !slot.parked.load(Acquire));
        slots.filter_map(|slot| NonNull::new(slot.announced.load(Acquire))).collect()
    }
}

/// What to make of parked calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parked {
    Count,
    Skip,
}
