//! Knows what kind of memory a pointer leads to.

use std::collections::BTreeMap;

use zetrace_format::note::Memory;
use zetrace_format::schema::meaning::MemoryKind;

/// Each allocation's end and kind, by its start.
#[derive(Default)]
pub struct Allocations(BTreeMap<u64, (u64, Memory)>);

impl Allocations {
    pub fn add(&mut self, start: u64, bytes: u64, kind: MemoryKind) -> Option<()> {
        let kind = match kind {
            MemoryKind::Device => Memory::Device,
            MemoryKind::Host => Memory::Host,
            MemoryKind::Shared => Memory::Shared,
            MemoryKind::View => return None,
        };
        self.0.insert(start, (start.saturating_add(bytes), kind)).map(drop)
    }

    pub fn remove(&mut self, start: u64) -> Option<()> {
        self.0.remove(&start).map(drop)
    }

    pub fn kind_of(&self, pointer: u64) -> Option<Memory> {
        let (_, &(end, kind)) = self.0.range(..=pointer).next_back()?;
        if pointer < end { Some(kind) } else { None }
    }
}
