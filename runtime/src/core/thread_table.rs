//! Finding a thread's state without a thread-local.
//!
//! In a library opened with `dlopen`, each use of a thread-local is a call into
//! the dynamic linker, and the faster TLS model can make `dlopen` fail. So a
//! thread's identity is hashed to an entry of a static table.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::os::threads::{identity, spread};

const ENTRIES: usize = 256;
const VACANT: usize = 0;

/// Two cache lines wide, like a hazard slot.
#[repr(align(128))]
pub(crate) struct Entry<T>(pub T);

pub(crate) struct ThreadTable<T> {
    /// Apart from the entries, so that a look at another thread's owner never meets that thread's writes.
    owners: [AtomicUsize; ENTRIES],
    entries: [Entry<T>; ENTRIES],
}

// SAFETY: only an entry's owner uses the entry.
unsafe impl<T: Send> Sync for ThreadTable<T> {}

impl<T> ThreadTable<T> {
    pub const fn new(entries: [Entry<T>; ENTRIES]) -> Self {
        Self { owners: [const { AtomicUsize::new(VACANT) }; _], entries }
    }

    /// The owner and the entry that a thread hashes to.
    #[inline(always)]
    fn locate(&self, thread: usize) -> (&AtomicUsize, &T) {
        let at = spread(thread, ENTRIES);
        (&self.owners[at], &self.entries[at].0)
    }

    /// The entry of this thread, which has that identity, if the thread has claimed one.
    #[inline(always)]
    pub fn find(&self, thread: usize) -> Option<&T> {
        let (owner, entry) = self.locate(thread);
        // Relaxed, no partner: no other live thread writes this thread's identity, or overwrites it.
        if owner.load(Relaxed) == thread { Some(entry) } else { None }
    }

    /// Takes this thread's entry, unless another thread has it.
    pub fn claim(&self) -> Option<&T> {
        let (owner, entry) = self.locate(identity());
        // Acquire, for the Release in `release`.
        owner.compare_exchange(VACANT, identity(), Acquire, Relaxed).ok()?;
        Some(entry)
    }

    /// Gives up this thread's entry, if the thread has one.
    ///
    /// # Safety
    /// The thread makes no more use of what `find` and `claim` gave it.
    pub unsafe fn release(&self) {
        if self.find(identity()).is_some() {
            // Release, for the Acquire in `claim`.
            self.locate(identity()).0.store(VACANT, Release);
        }
    }

    /// Clears and frees the other threads' entries.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn release_others(&self, clear: fn(&T)) {
        for (owner, Entry(entry)) in self.owners.iter().zip(&self.entries) {
            // Relaxed, no partner: there is no other thread.
            if ![VACANT, identity()].contains(&owner.load(Relaxed)) {
                clear(entry);
                owner.store(VACANT, Relaxed);
            }
        }
    }
}
