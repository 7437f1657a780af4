//! Mapped parts of files, which can neither kill the program nor be written by its children.
//!
//! A write to a mapped file raises `SIGBUS` if the file was cut, or if a copy-on-write file system has no room for the
//! page. The handler then puts private memory in the mapping's place, and its owner finds it broken.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{io, iter, ptr};

use memmap2::{Advice, MmapOptions, MmapRaw};

use super::local::Local;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InChildren {
    Shared,
    Absent,
}

/// Never freed, so that a signal handler may walk the list. But for `start`, its atomics are Relaxed and have no partner.
#[derive(Default)]
struct Entry {
    /// Release and Acquire, so that the rest is seen with it.
    start: AtomicUsize,
    length: AtomicUsize,
    is_shared: AtomicBool,
    is_broken: AtomicBool,
    older: Option<&'static Entry>,
}

const VACANT: usize = 0;
/// In the place of a start: the entry is being filled, or was a parent's.
const RESERVED: usize = usize::MAX;

static NEWEST: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

fn entries() -> impl Iterator<Item = &'static Entry> {
    // Acquire, for the exchange in `claim`.
    // SAFETY: an entry is never freed.
    iter::successors(unsafe { NEWEST.load(Acquire).as_ref() }, |entry| entry.older)
}

impl Entry {
    fn claim() -> &'static Self {
        let is_won = |entry: &&Self| {
            entry.start.load(Relaxed) == VACANT
                && entry.start.compare_exchange(VACANT, RESERVED, Acquire, Relaxed).is_ok()
        };
        if let Some(vacant) = entries().find(is_won) {
            return vacant;
        }
        let fresh = Box::leak(Box::new(Self { start: RESERVED.into(), ..Self::default() }));
        loop {
            fresh.older = entries().next();
            let older = fresh.older.map_or(ptr::null(), ptr::from_ref).cast_mut();
            // Release, for the load in `entries`.
            if NEWEST.compare_exchange(older, fresh, AcqRel, Acquire).is_ok() {
                return fresh;
            }
        }
    }

    fn addresses(&self) -> Range<usize> {
        match self.start.load(Acquire) {
            VACANT | RESERVED => 0..0,
            start => start..start + self.length.load(Relaxed),
        }
    }

    fn map_private_memory(&self, fixed: i32) -> bool {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | fixed);
        let (start, length) = (ptr::without_provenance_mut(self.addresses().start), self.addresses().len());
        // SAFETY: these addresses are ours, or the flag keeps what is there.
        unsafe { libc::mmap(start, length, access, flags, -1, 0) == start }
    }
}

pub struct Mapping {
    map: ManuallyDrop<MmapRaw>,
    entry: &'static Entry,
}

impl Mapping {
    pub fn new(file: &File, offset: u64, length: usize, in_children: InChildren) -> io::Result<Self> {
        let map = MmapOptions::new().offset(offset).len(length).map_raw(file)?;
        if in_children == InChildren::Absent {
            map.advise(Advice::DontFork)?;
        }
        let entry = Entry::claim();
        entry.length.store(length, Relaxed);
        entry.is_shared.store(in_children == InChildren::Shared, Relaxed);
        entry.is_broken.store(false, Relaxed);
        entry.start.store(map.as_ptr().addr(), Release);
        Ok(Self { map: ManuallyDrop::new(map), entry })
    }

    /// Whether what is written here no longer reaches the file.
    pub fn is_broken(&self) -> bool {
        self.entry.is_broken.load(Relaxed)
    }

    /// Faults a part in at once. False if to touch it would raise `SIGBUS`; an old kernel cannot tell.
    pub fn populate(&self, part: Range<usize>) -> bool {
        let outcome = self.map.advise_range(Advice::PopulateWrite, part.start, part.len());
        !self.is_broken()
            && !outcome.is_err_and(|error| matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ENOMEM)))
    }
}

impl Deref for Mapping {
    type Target = MmapRaw;

    #[inline(always)]
    fn deref(&self) -> &MmapRaw {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // In a child, the addresses of a parent's mapping may be the program's by now.
        if self.entry.start.compare_exchange(self.map.as_ptr().addr(), VACANT, Release, Relaxed).is_ok() {
            // SAFETY: nothing uses the map after this.
            unsafe { ManuallyDrop::drop(&mut self.map) };
        }
    }
}

/// For the handler of faults. Whether the address was in a mapping, and can be written now.
pub(super) fn replace(address: usize) -> bool {
    let Some(entry) = entries().find(|entry| entry.addresses().contains(&address)) else { return false };
    entry.is_broken.store(true, Relaxed);
    // Has the thread look at its chunks when it has written its record.
    Local::get().state.store(ptr::null_mut(), Relaxed);
    entry.map_private_memory(libc::MAP_FIXED)
}

/// In a child: what the forking thread still writes for its parent goes nowhere.
pub(super) fn fill_holes() {
    for entry in entries().filter(|entry| !entry.is_shared.load(Relaxed) && !entry.addresses().is_empty()) {
        entry.map_private_memory(libc::MAP_FIXED_NOREPLACE);
        entry.start.store(RESERVED, Relaxed);
    }
}
