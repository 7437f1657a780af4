//! The recorder's allocator: a heap of its own, and a reserve for when that cannot grow.
//!
//! It is not the program's `malloc`, which a signal handler's call may have interrupted.
//!
//! Rust aborts when an allocation fails. So nothing allocates during a call before [`prepare`] has
//! succeeded, and whatever grows with the program stops growing while [`is_short`] is true.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use dlmalloc::Dlmalloc;
use linked_list_allocator::LockedHeap;
use memmap2::MmapMut;
use ze_tracing::rt::BlockedSignals;
use zetrace_format::loss::Cause;

use super::forks;
use super::local::Local;

/// Only address space, until it is used.
const RESERVE_SIZE: usize = 4 << 20;

/// Locked only while signals are blocked.
static RESERVE: LockedHeap = LockedHeap::empty();
/// The reserve's address, or zero. Relaxed, no partner: the reserve's lock orders all else.
static START: AtomicUsize = AtomicUsize::new(0);
/// The bytes that are taken from the reserve. Relaxed, no partner: it only counts.
static USED: AtomicUsize = AtomicUsize::new(0);

pub fn prepare() -> Result<(), Cause> {
    if START.load(Relaxed) != 0 {
        return Ok(());
    }
    let _signals = BlockedSignals::new();
    let mut reserve = RESERVE.lock();
    if START.load(Relaxed) == 0 {
        let start = ManuallyDrop::new(MmapMut::map_anon(RESERVE_SIZE)?).as_mut_ptr();
        // SAFETY: the memory is never unmapped and has no other user, and the heap was empty.
        unsafe { reserve.init(start, RESERVE_SIZE) };
        START.store(start.addr(), Relaxed);
    }
    Ok(())
}

/// For a job that takes megabytes, and stack that the system may have to map.
pub fn check_room() -> Result<(), Cause> {
    Ok(MmapMut::map_anon(RESERVE_SIZE).map(drop)?)
}

pub fn is_short() -> bool {
    USED.load(Relaxed) > RESERVE_SIZE / 2
}

struct Heap {
    /// Zero, or one more than the generation of the process whose thread is using the blocks.
    user: AtomicU64,
    blocks: UnsafeCell<Dlmalloc>,
}

// SAFETY: `user` is the lock of the blocks.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap = Heap { user: AtomicU64::new(0), blocks: UnsafeCell::new(Dlmalloc::new()) };

impl Heap {
    /// False in a child of `_Fork` that has inherited the lock, and with it a half-made change.
    fn lock(&self) -> bool {
        let own = forks::generation() + 1;
        loop {
            // Acquire, for the Release in `unlock`.
            match self.user.compare_exchange(0, own, Acquire, Relaxed) {
                Ok(_) => return true,
                Err(user) if user == own => std::thread::yield_now(),
                Err(_) => return false,
            }
        }
    }

    fn unlock(&self) {
        self.user.store(0, Release);
    }

    fn with<T>(&self, work: impl FnOnce(&mut Dlmalloc) -> T) -> Option<T> {
        let _signals = (!Local::get().is_aside.get()).then(BlockedSignals::new);
        if !self.lock() {
            return None;
        }
        // SAFETY: this thread has the lock, and no signal handler interrupts it.
        let result = work(unsafe { &mut *self.blocks.get() });
        self.unlock();
        Some(result)
    }
}

// SAFETY: each block goes back to the allocator that it came from.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        let block = self.with(|heap| unsafe { heap.malloc(layout.size(), layout.align()) });
        if let Some(block) = block.filter(|block| !block.is_null()) {
            return block;
        }
        let _signals = BlockedSignals::new();
        USED.fetch_add(layout.size(), Relaxed);
        RESERVE.lock().allocate_first_fit(layout).map_or(ptr::null_mut(), ptr::NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let start = START.load(Relaxed);
        // SAFETY: the block's address tells which allocator gave it out with this layout.
        unsafe {
            if start == 0 || !(start..start + RESERVE_SIZE).contains(&block.addr()) {
                self.with(|heap| heap.free(block, layout.size(), layout.align()));
                return;
            }
            let _signals = BlockedSignals::new();
            RESERVE.dealloc(block, layout);
        }
        USED.fetch_sub(layout.size(), Relaxed);
    }
}

thread_local! {
    static DURING_FORK: Cell<Option<ManuallyDrop<BlockedSignals>>> = const { Cell::new(None) };
    static HAS_HEAP: Cell<bool> = const { Cell::new(false) };
}

/// Takes both locks, so that the child inherits no half-made change.
pub extern "C" fn before_fork() {
    DURING_FORK.set(Some(ManuallyDrop::new(BlockedSignals::new())));
    HAS_HEAP.set(HEAP.lock());
    std::mem::forget(RESERVE.lock());
}

pub extern "C" fn after_fork() {
    drop(unlock_after_fork());
}

/// Signals stay blocked while the result lives.
pub fn unlock_after_fork() -> Option<BlockedSignals> {
    // SAFETY: `before_fork` took the lock on this thread.
    unsafe { RESERVE.force_unlock() };
    if HAS_HEAP.take() {
        HEAP.unlock();
    }
    DURING_FORK.take().map(ManuallyDrop::into_inner)
}
