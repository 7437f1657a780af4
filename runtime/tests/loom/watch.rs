//! Loom does not see heap blocks come and go, so the allocator watches one for it.
//! A model's threads all run on the test's own, which is why thread-locals will do.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static WATCHED: Cell<usize> = const { Cell::new(0) };
    static FREED: Cell<bool> = const { Cell::new(false) };
}

pub fn start(address: usize) {
    WATCHED.set(address);
    FREED.set(false);
}

/// Whether this is the watched block, and its owner has freed it.
pub fn is_freed(address: usize) -> bool {
    WATCHED.get() == address && FREED.get()
}

struct Watching;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if block.addr() == WATCHED.get() {
            // Kept, so that a broken model can be reported without a real use after free.
            FREED.set(true);
        } else {
            // SAFETY: the caller's contract.
            unsafe { System.dealloc(block, layout) }
        }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;
