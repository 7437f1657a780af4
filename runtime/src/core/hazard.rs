//! Hazard slots: how a call tells the registry which list it is using.
//!
//! A call stores the list's address in its thread's slot, fences, and checks
//! that the list is still published. The registry unpublishes a list, fences,
//! and reads the slots. The two fences are totally ordered, so either the call
//! sees that the list is gone or the registry sees the announcement.
//!
//! A call may never come back, as after a `longjmp`, or come back late and on another thread, as a fiber's does.
//! So each call has a *turn* at its slot, which can be taken from it. The call uses its list only while it has the turn.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::error::Error;
use super::site::{Site, Subscribers};
use super::sync::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, SLOTS_PER_BLOCK, constructor, has_left, heavy_fence,
    light_fence, repeat,
};

/// In a turn's number: a destroy has asked the call to stop, and is going to look at it again.
const DOUBTED: usize = 1;
/// The call will not use its list again.
const LEFT: usize = 2;
const FLAGS: usize = DOUBTED | LEFT;

/// A result that a prologue has given, followed by zeroes.
pub(crate) type Answer = [usize; 8];

/// How a call stands to its slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    /// A frame of ours stands around it, and has its turn's number.
    Wrapped,
    /// It is running the callbacks of a call that someone else reports. See `split`.
    Reported,
    /// It is between those reports.
    Parked,
}

/// Where a call is on its thread's stack.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub address: usize,
    /// In the code of the function whose frame that is. Zero if unknown.
    pub code: usize,
}

/// One thread's announcement. Two cache lines wide, since x86 fetches lines in pairs.
#[repr(align(128))]
pub(crate) struct HazardSlot {
    announced: AtomicPtr<Subscribers>,
    turn: AtomicUsize,
    /// The [`Frame`] of the call, or zero between calls. Relaxed: `turn` orders another thread's look at it.
    frame: AtomicUsize,
    /// Relaxed, no partner: only the slot's thread uses it.
    code: AtomicUsize,
    /// The kernel's id of the thread. Relaxed: as `frame`.
    task: AtomicUsize,
    /// The last turn whose call was answered, and its [`Answer`]. Relaxed, no partner: only the slot's thread uses them.
    answered: AtomicUsize,
    answer: [AtomicUsize; 8],
    manner: AtomicU8,
    taken: AtomicBool,
}

impl HazardSlot {
    constructor! {
        fn new() -> Self {
            Self {
                announced: AtomicPtr::new(ptr::null_mut()),
                turn: AtomicUsize::new(0),
                frame: AtomicUsize::new(0),
                code: AtomicUsize::new(0),
                task: AtomicUsize::new(0),
                answered: AtomicUsize::new(0),
                answer: repeat![AtomicUsize::new(0)],
                manner: AtomicU8::new(Manner::Wrapped as u8),
                taken: AtomicBool::new(false),
            }
        }
    }

    /// For a thread that has claimed the slot, or has got another id.
    pub fn introduce(&self, task: usize) {
        self.task.store(task, Relaxed);
        if self.turn.load(Relaxed) == 0 {
            // Far from what a stack tends to hold.
            self.turn.store(0x7ace << (usize::BITS - 17), Relaxed);
        }
    }

    /// The call that began last, unless it is known to be over. For the slot's own thread.
    #[inline(always)]
    pub fn call(&self) -> Option<Frame> {
        let frame = Frame { address: self.frame.load(Relaxed), code: self.code.load(Relaxed) };
        Some(frame).filter(|frame| frame.address != 0 && self.turn.load(Relaxed) & LEFT == 0)
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.frame.load(Relaxed) == 0
    }

    /// The number of the turn that begins next.
    #[inline(always)]
    pub fn next_turn(&self) -> usize {
        // Relaxed, no partner: other threads change only the flags.
        (self.turn.load(Relaxed) | FLAGS).wrapping_add(1)
    }

    /// # Safety
    /// This thread claimed the slot, which is idle, and `turn` is the next.
    #[inline(always)]
    pub unsafe fn begin(&self, turn: usize, frame: Frame) {
        self.frame.store(frame.address, Relaxed);
        self.code.store(frame.code, Relaxed);
        // Release, for the Acquire in `give_up_if_left`.
        self.turn.store(turn, Release);
    }

    /// Keeps `guess` alive during this turn, if it is still the site's list.
    ///
    /// # Safety
    /// This thread has the turn.
    #[inline(always)]
    pub unsafe fn try_protect(
        &self,
        site: &Site,
        guess: NonNull<Subscribers>,
    ) -> Option<NonNull<Subscribers>> {
        // Release, for the Acquire in `HazardSlots::announced`, which may miss the
        // null in between and must still see the previous call as finished.
        self.announced.store(guess.as_ptr(), Release);
        // Partner: the fence in `State::reclaim`.
        light_fence();
        // Acquire, for the Release in `State::edit_list`: shows the list's contents.
        let list = site.subscribers.load(Acquire);
        if list != guess.as_ptr() {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: it equals `guess`, but may be a later list at the same address.
        Some(unsafe { NonNull::new_unchecked(list) })
    }

    /// Keeps the site's current list alive during this turn, if it has one.
    ///
    /// # Safety
    /// As for [`Self::try_protect`].
    #[inline]
    pub unsafe fn protect(&self, site: &Site) -> Option<NonNull<Subscribers>> {
        while let Some(guess) = site.peek() {
            // SAFETY: the caller's contract.
            if let Some(list) = unsafe { self.try_protect(site, guess) } {
                return Some(list);
            }
        }
        self.withdraw();
        None
    }

    /// Whether the call may run one more callback, if it is on the slot's thread.
    #[inline(always)]
    pub fn has_turn(&self, turn: usize) -> bool {
        // Relaxed: a destroy doubts a call, fences, and only then sees whether the thread is still outside the call.
        self.turn.load(Relaxed) == turn
    }

    /// Has the call in progress return this, and never reach its driver. For the slot's own thread.
    pub fn set_answer(&self, answer: Answer) -> Result<(), Error> {
        self.call().ok_or(Error::InvalidArgument)?;
        if !self.is(Manner::Wrapped) {
            return Err(Error::Unsupported);
        }
        let turn = self.turn.load(Relaxed) & !FLAGS;
        if self.answered.swap(turn, Relaxed) == turn {
            return Err(Error::InUse);
        }
        for (place, word) in self.answer.iter().zip(answer) {
            place.store(word, Relaxed);
        }
        Ok(())
    }

    /// The first words of what a prologue has answered in this turn.
    #[inline(always)]
    pub fn answer(&self, turn: usize, words: usize) -> Option<Answer> {
        if self.answered.load(Relaxed) != turn {
            return None;
        }
        std::hint::cold_path();
        Some(std::array::from_fn(move |at| if at < words { self.answer[at].load(Relaxed) } else { 0 }))
    }

    /// Ends the call that began last, whether or not it goes on. For the slot's own thread.
    #[inline(always)]
    pub fn end(&self) {
        self.withdraw();
        self.frame.store(0, Relaxed);
    }

    /// As [`Self::end`], and the call will find that it has lost its turn.
    pub fn dismiss(&self) {
        // Relaxed, no partner: the call comes back on this thread, or else never looks.
        self.turn.store(self.next_turn(), Relaxed);
        self.manner.store(Manner::Wrapped as u8, Relaxed);
        self.end();
    }

    /// Ends a call that has lost its turn, or its thread.
    #[cold]
    #[inline(never)]
    pub fn disown(&self, turn: usize) {
        // Release, for the Acquire in `HazardSlots::announced`: its callbacks have finished.
        _ = self.turn.fetch_update(Release, Relaxed, |now| Some(now | LEFT).filter(|_| now & !FLAGS == turn));
    }

    /// One of two steps towards giving up on a call whose thread is seen to be elsewhere.
    fn give_up_if_left(&self) {
        // Acquire, for the Release in `begin`.
        let turn = self.turn.load(Acquire);
        if self.is(Manner::Wrapped)
            && has_left(self.task.load(Relaxed), self.frame.load(Relaxed), turn & !FLAGS)
        {
            let flag = if turn & DOUBTED == 0 { DOUBTED } else { LEFT };
            // Relaxed: see `has_turn`.
            _ = self.turn.compare_exchange(turn, turn | flag, Relaxed, Relaxed);
            heavy_fence();
        }
    }

    #[inline(always)]
    fn withdraw(&self) {
        // Release, for the Acquire in `HazardSlots::announced`: the callbacks have
        // finished before their list is freed or a destroy returns.
        self.announced.store(ptr::null_mut(), Release);
    }

    /// After it leaves `Parked`, either the call sees that a subscriber is revoked, or its destroy waits for the call.
    #[inline(always)]
    pub fn set_manner(&self, manner: Manner) {
        // Release, for the Acquire in `is`: the prologues have finished before a destroy returns.
        self.manner.store(manner as u8, Release);
        if manner == Manner::Reported {
            // Partner: the fence in `State::revoke`.
            light_fence();
        }
    }

    #[inline(always)]
    pub fn is(&self, manner: Manner) -> bool {
        // Acquire, for the Release in `set_manner`.
        self.manner.load(Acquire) == manner as u8
    }

    /// Hands the slot on.
    ///
    /// # Safety
    /// Its thread makes no more use of it.
    pub unsafe fn release(&self) {
        self.dismiss();
        // Release, for the Acquire in `HazardSlots::claim`.
        self.taken.store(false, Release);
    }

    fn list(&self) -> Option<NonNull<Subscribers>> {
        // Acquire, for the Release stores in `disown`, `try_protect` and `withdraw`.
        NonNull::new(self.announced.load(Acquire)).filter(|_| self.turn.load(Acquire) & LEFT == 0)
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

    /// The lists that calls may be using. One that was unpublished before a heavy fence,
    /// and is not among them, is out of use for good.
    pub fn announced(&self, parked: Parked) -> Vec<NonNull<Subscribers>> {
        let slots = self.iter().filter(|slot| parked == Parked::Count || !slot.is(Manner::Parked));
        slots.filter_map(HazardSlot::list).collect()
    }

    /// Follows [`Self::announced`], for the calls that use one of these lists.
    pub fn give_up_on_left_calls(&self, lists: &[NonNull<Subscribers>]) {
        for slot in self.iter().filter(|slot| slot.list().is_some_and(|list| lists.contains(&list))) {
            slot.give_up_if_left();
        }
    }
}

/// What to make of parked calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parked {
    Count,
    Skip,
}
