//! The first page of a file, whose counters take no descriptor, memory or disk space to change.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;

use zetrace_format::layout::{LossSlot, PAGE};

use crate::os::mapping::{InChildren, Mapping};

/// To be used by a guarded thread, or right after [`Self::if_writable`].
pub struct HeaderPage(Mapping);

/// A [`LossSlot`]: its key, and its count.
pub type SharedLossSlot = [AtomicU64; 2];

impl HeaderPage {
    /// The file has at least a page.
    pub fn map(file: &File, in_children: InChildren) -> io::Result<Self> {
        Mapping::new(file, 0, PAGE as usize, in_children).map(Self)
    }

    /// `None` if a change would not reach the file.
    pub fn if_writable(&self) -> Option<&Self> {
        Some(self).filter(|_| self.0.populate(0..PAGE as usize))
    }

    /// `offset` is that of a `u64` of the header.
    pub fn counter(&self, offset: usize) -> &AtomicU64 {
        &self.words()[offset / size_of::<u64>()]
    }

    pub fn loss_slots(&self) -> &[SharedLossSlot] {
        self.words()[LossSlot::OFFSET / size_of::<u64>()..].as_chunks().0
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the page is mapped and aligned, and we only access it atomically.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), PAGE as usize / size_of::<u64>()) }
    }
}
