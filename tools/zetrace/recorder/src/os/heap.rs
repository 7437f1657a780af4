//! The recorder's allocator: the program's `malloc`, and a reserve for when that fails.
//!
//! Rust aborts when an allocation fails. So nothing allocates during a call before [`prepare`] has
//! succeeded, and whatever grows with the program stops growing while [`is_short`] is true.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use linked_list_allocator::LockedHeap;
use memmap2::MmapMut;
use ze_tracing::rt::BlockedSignals;
use zetrace_format::loss::Cause;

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

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: each block goes back to the allocator that it came from.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        let block = unsafe { System.alloc(layout) };
        if !block.is_null() {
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
                return System.dealloc(block, layout);
            }
            let _signals = BlockedSignals::new();
            RESERVE.dealloc(block, layout);
        }
        USED.fetch_sub(layout.size(), Relaxed);
    }
}

thread_local! {
    static DURING_FORK: Cell<Option<ManuallyDrop<BlockedSignals>>> = const { Cell::new(None) };
}

/// Takes the reserve's lock, so that the child inherits no half-made change.
pub extern "C" fn before_fork() {
    DURING_FORK.set(Some(ManuallyDrop::new(BlockedSignals::new())));
    std::mem::forget(RESERVE.lock());
}

pub extern "C" fn after_fork() {
    // SAFETY: `before_fork` took the lock on this thread.
    unsafe { RESERVE.force_unlock() };
    drop(DURING_FORK.take().map(ManuallyDrop::into_inner));
}
