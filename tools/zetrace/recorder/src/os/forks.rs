//! Notices that the process is a child, also of `_Fork` or `clone`, which run no handlers.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use once_cell::race::OnceRef;

/// A page that the kernel gives a child as zeroes.
#[repr(align(4096))]
struct Wiped {
    /// Release and Acquire, so that it is seen with all that the child has forgotten.
    generation: AtomicU64,
    /// Relaxed, no partner: it only picks one thread.
    is_claimed: AtomicBool,
}

static WIPED: Wiped = Wiped { generation: AtomicU64::new(0), is_claimed: AtomicBool::new(false) };
/// The generation of this process or of its nearest ancestor that has one. Relaxed: `is_claimed` picks its only user.
static LATEST: AtomicU64 = AtomicU64::new(0);
static FORGET: OnceRef<'static, fn()> = OnceRef::new();

/// Has a child run `forget` before it uses anything of the recorder's.
pub fn on_fork(forget: &'static fn()) {
    _ = FORGET.set(forget);
}

/// Greater in a child than in its parent. Zero until [`settle`].
#[inline(always)]
pub fn generation() -> u64 {
    WIPED.generation.load(Acquire)
}

/// Gives the process its generation. To be called aside.
pub(super) fn settle() -> u64 {
    if generation() == 0 && !WIPED.is_claimed.swap(true, Relaxed) {
        let parents = LATEST.fetch_add(1, Relaxed);
        if parents == 0 {
            // SAFETY: the page holds nothing else, and zeroes are valid in it. A kernel that refuses leaves it to `in_child`.
            unsafe {
                libc::madvise((&raw const WIPED).cast_mut().cast(), size_of::<Wiped>(), libc::MADV_WIPEONFORK)
            };
        } else if let Some(forget) = FORGET.get() {
            super::mapping::fill_holes();
            forget();
        }
        WIPED.generation.store(parents + 1, Release);
    }
    while generation() == 0 {
        std::thread::yield_now();
    }
    generation()
}

/// For the handler of `fork`: at once, since a signal handler may have forked in the middle of a record.
pub fn in_child() {
    if LATEST.load(Relaxed) > 0 {
        WIPED.generation.store(0, Relaxed);
        WIPED.is_claimed.store(false, Relaxed);
        settle();
    }
}
