//! The first page of a file, whose counters take no descriptor, memory or disk space to change.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};
use zetrace_format::layout::{LossSlot, PAGE};

use super::chunk::Mapping;

pub struct HeaderPage(MmapRaw);

/// A [`LossSlot`]: its key, and its count.
pub type SharedLossSlot = [AtomicU64; 2];

impl HeaderPage {
    /// The file has at least a page.
    pub fn map(file: &File) -> io::Result<Self> {
        MmapOptions::new().len(PAGE as usize).map_raw(file).map(Self)
    }

    /// `offset` is that of a `u64` of the header.
    pub fn counter(&self, offset: usize) -> &AtomicU64 {
        &self.words()[offset / size_of::<u64>()]
    }

    pub fn loss_slots(&self) -> &[SharedLossSlot] {
        self.words()[LossSlot::OFFSET / size_of::<u64>()..].as_chunks().0
    }

    pub fn mapping(&self) -> Mapping {
        Mapping::of(&self.0)
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the page is mapped and aligned, and we only access it atomically.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), PAGE as usize / size_of::<u64>()) }
    }
}
