//! Copies the memory behind a call's pointers, as far as the schema says that it has a meaning.

use std::slice;

use zetrace_format::layout::{LARGEST_CALL, Record, Tag, integer};
use zetrace_format::schema::{Shape, TypeId, When};

use crate::chunk::Chunk;
use crate::peek::Peek;
use crate::plan::{Count, Link, Plans, Pointee};

const LONGEST_ARRAY: usize = 64;
const LONGEST_TEXT: usize = 1024;
const LARGEST_BLOCK: usize = 4096;
/// How many pointers deep: this also ends a chain that loops.
const DEEPEST: usize = 16;
/// The end of each side's room is for marking what did not fit.
const ROOM_FOR_MARKS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Inputs,
    Outputs,
}

/// Offsets count from the call's tag.
pub(crate) struct Capture<'a> {
    plans: &'a Plans,
    memory: Peek,
    chunk: &'a mut Chunk,
    call: *const u8,
    side: Side,
}

impl<'a> Capture<'a> {
    /// # Safety
    /// `call` is the last call in `chunk`, which had room for a whole one.
    #[inline(always)]
    pub unsafe fn new(
        plans: &'a Plans,
        memory: Peek,
        chunk: &'a mut Chunk,
        call: *const u8,
        side: Side,
    ) -> Self {
        Self { plans, memory, chunk, call, side }
    }

    #[inline(always)]
    pub fn arguments(mut self, links: &[Link]) {
        for link in links {
            self.follow(link, Tag::PAYLOAD, 0);
        }
    }

    /// The call's records so far.
    #[inline(always)]
    fn recorded(&self) -> &[u8] {
        // SAFETY: both pointers are in the chunk, and what lies between is written.
        unsafe { slice::from_raw_parts(self.call, self.chunk.cursor().offset_from_unsigned(self.call)) }
    }

    #[inline(always)]
    fn number(&self, offset: usize, size: usize) -> u64 {
        self.recorded().get(offset..offset + size).map_or(0, integer)
    }

    #[inline(always)]
    fn room(&self) -> usize {
        let limit = if self.side == Side::Inputs { LARGEST_CALL / 2 } else { LARGEST_CALL };
        limit.saturating_sub(self.recorded().len())
    }

    #[inline(always)]
    fn follow(&mut self, link: &Link, base: usize, depth: usize) {
        let address = self.number(base + link.offset, size_of::<usize>()) as *const u8;
        match link.target {
            _ if address.is_null() => {}
            Pointee::Plain { size } if depth == 0 => _ = self.block(base + link.offset, address, size, false),
            _ => _ = self.read(link, base, address, depth),
        }
    }

    fn read(&mut self, link: &Link, base: usize, address: *const u8, depth: usize) -> Option<()> {
        let pointer = base + link.offset;
        let room =
            if depth < DEEPEST { self.room().saturating_sub(ROOM_FOR_MARKS).min(LARGEST_BLOCK) } else { 0 };
        let (ty, size, count) = match link.target {
            Pointee::Plain { size } => return self.block(pointer, address, size, false).map(drop),
            Pointee::Text => {
                let length = self.memory.text_length(address, LONGEST_TEXT + 1)?;
                let kept = length.min(LONGEST_TEXT).min(room);
                return self.block(pointer, address, kept, kept < length).map(drop);
            }
            Pointee::Chain(chain) => {
                let ty = self.plans.schema[chain].link(&self.memory.read::<[u8; 4]>(address.cast())?);
                (ty, self.plans.schema[ty].size as usize, 1)
            }
            Pointee::Values { ty, size, count } => (ty, size, self.count(count, base)?),
        };
        let longest =
            if matches!(self.plans.schema[ty].is, Shape::Char) { LONGEST_TEXT } else { LONGEST_ARRAY };
        let mut kept = count.min(longest);
        if kept * size > room {
            kept = room / size;
        }
        let start = self.block(pointer, address, kept * size, kept < count)?;
        if !self.plans.links(ty).is_empty() {
            for index in 0..kept {
                self.members(ty, start + index * size, depth + 1);
            }
        }
        Some(())
    }

    fn members(&mut self, ty: TypeId, base: usize, depth: usize) {
        let other = if self.side == Side::Inputs { When::After } else { When::Before };
        for link in self.plans.links(ty).iter().filter(|link| link.when != other) {
            self.follow(link, base, depth);
        }
    }

    #[inline(always)]
    fn count(&self, count: Count, base: usize) -> Option<usize> {
        let count = match count {
            Count::Fixed(count) => count.into(),
            Count::At { offset, size } => self.number(base + offset, size),
            // A driver may answer with more than the array holds, so the lesser of before and after.
            Count::Behind { offset } => Record::all(self.recorded())
                .filter(|record| matches!(record.tag, Tag::Block { pointer, .. } if usize::from(pointer) == base + offset))
                .map(|record| integer(&record.bytes[Tag::SIZE..]))
                .min()?,
        };
        Some(count as usize)
    }

    /// Appends a block, and says where its bytes are.
    #[inline(always)]
    fn block(&mut self, pointer: usize, address: *const u8, length: usize, cut: bool) -> Option<usize> {
        if Tag::SIZE + length > self.room() {
            return None;
        }
        let start = self.recorded().len() + Tag::SIZE;
        // SAFETY: there is room for the block.
        unsafe {
            self.memory.copy(address, self.chunk.cursor().add(Tag::SIZE), length)?;
            self.chunk.commit(Tag::Block { pointer: pointer as u16, cut }, Tag::SIZE + length, 0);
        }
        Some(start)
    }
}
