//! Finding a thread's state without a thread-local.
//!
//! In a library opened with `dlopen`, each use of a thread-local is a call into
//! the dynamic linker, and the faster TLS model can make `dlopen` fail. So a
//! thread's identity is hashed to a home in a static table. A thread whose home
//! is taken just uses its thread-local.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::thread::Thread;

const HOMES: usize = 256;
const VACANT: usize = 0;

/// Two cache lines wide, like a hazard slot.
#[repr(align(128))]
struct Home(Thread);

// SAFETY: only a home's owner uses it.
unsafe impl Sync for Home {}

struct Street {
    /// Apart from the homes, so that a look at another thread's entry never meets its writes.
    owners: [AtomicUsize; HOMES],
    homes: [Home; HOMES],
}

static STREET: Street =
    Street { owners: [const { AtomicUsize::new(VACANT) }; _], homes: [const { Home(Thread::new()) }; _] };

/// What `pthread_self` returns: not zero, and unique among live threads.
#[inline(always)]
fn identity() -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the psABI keeps the thread pointer in the first word of the `fs` segment.
    unsafe {
        let pointer;
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        pointer
    }
    #[cfg(not(target_arch = "x86_64"))]
    crate::sys::pthread_self()
}

/// This thread's entry and home, whoever owns them now.
#[inline(always)]
fn address() -> (&'static AtomicUsize, &'static Thread) {
    // Fibonacci hashing, which spreads evenly spaced stacks evenly.
    let at = ((identity() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HOMES.ilog2())) as usize;
    (&STREET.owners[at], &STREET.homes[at].0)
}

/// This thread's home, if it has moved in.
#[inline(always)]
pub(crate) fn find() -> Option<&'static Thread> {
    let (owner, home) = address();
    // Relaxed, no partner: no other live thread writes this thread's identity, or overwrites it.
    (owner.load(Relaxed) == identity()).then_some(home)
}

/// Takes this thread's home, if it is vacant.
pub(crate) fn move_in() -> Option<&'static Thread> {
    let (owner, home) = address();
    // Acquire, for the Release in `move_out`.
    owner.compare_exchange(VACANT, identity(), Acquire, Relaxed).is_ok().then_some(home)
}

/// Leaves this thread's home, if it has one.
///
/// # Safety
/// The thread has cleared it, and makes no more use of what `find` and `move_in` gave it.
pub(crate) unsafe fn move_out() {
    if find().is_some() {
        // Release, for the Acquire in `move_in`.
        address().0.store(VACANT, Release);
    }
}

/// Empties the other threads' homes.
///
/// # Safety
/// No other thread exists.
pub(crate) unsafe fn evict_others() {
    for (owner, Home(home)) in STREET.owners.iter().zip(&STREET.homes) {
        // Relaxed, no partner: there is no other thread.
        if ![VACANT, identity()].contains(&owner.load(Relaxed)) {
            home.clear();
            owner.store(VACANT, Relaxed);
        }
    }
}
