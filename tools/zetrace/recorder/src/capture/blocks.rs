//! Copies the memory behind a call's pointers, as far as the schema says that it has a meaning.

use std::slice;

use zetrace_format::layout::{LARGEST_CALL, integer};
use zetrace_format::loss::Lost;
use zetrace_format::record::{Record, Tag};
use zetrace_format::schema::{TypeId, When};

use super::link::{Count, LONGEST_ARRAY, LONGEST_TEXT, Link, Number, Pointee, Values};
use super::plan::{FunctionPlan, Plans};
use crate::os::aside::aside;
use crate::os::peek::Peek;
use crate::write::chunk::Chunk;
use crate::write::sink::Sink;

const LARGEST_BLOCK: usize = 4096;
/// How many pointers deep: this also ends a chain that loops.
const DEEPEST: usize = 16;
/// Deeper than this, reading takes too much of the program's stack.
const DEEPEST_IN_PLACE: usize = 3;
/// The end of each side's room is for marking what did not fit.
const ROOM_FOR_MARKS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Inputs,
    Outputs,
}

/// Offsets count from the call's tag.
struct Capture<'a> {
    plans: &'a Plans,
    memory: Peek,
    chunk: &'a mut Chunk,
    call: *const u8,
    /// Where its blocks start. Its own tag may be still to come.
    first_block: usize,
    side: Side,
    /// What must be left of the chunk's room.
    spare: usize,
    /// Whether a block was left out because only a part of the chunk is reserved.
    is_cramped: bool,
}

/// The last call in a chunk, which had the capacity for a whole one.
pub struct LastCall<'a> {
    pub sink: &'a Sink,
    pub plans: &'a Plans,
    pub plan: &'a FunctionPlan,
    pub memory: Peek,
    pub chunk: &'a mut Chunk,
    pub record: *mut u8,
    /// Of that record.
    pub length: usize,
}

impl LastCall<'_> {
    /// Appends the blocks of one side. `returned_text` is the offset of a result that points to text.
    /// If the file cannot grow for them, the call is taken back and counted as lost.
    ///
    /// # Safety
    /// `record` is indeed the last call in `chunk`.
    #[inline(always)]
    pub unsafe fn capture(self, side: Side, returned_text: Option<usize>) -> Option<()> {
        let flat = if side == Side::Inputs { &self.plan.flat_inputs } else { &self.plan.flat_outputs };
        // SAFETY: the caller's contract, and the room suffices.
        unsafe {
            match flat {
                Some(links) if self.chunk.room() >= LARGEST_CALL => {
                    for link in links {
                        link.capture(self.record, self.chunk, self.memory);
                    }
                    Some(())
                }
                _ => self.capture_any(side, returned_text),
            }
        }
    }

    #[inline(never)]
    unsafe fn capture_any(mut self, side: Side, returned_text: Option<usize>) -> Option<()> {
        let first_block = self.chunk.cursor();
        if self.try_capture(side, returned_text) {
            return Some(());
        }
        if let Err(cause) = aside(|| self.sink.reserve_rest(self.chunk)) {
            // SAFETY: the caller of `capture` vouches for the record.
            unsafe { self.chunk.take_back(self.record) };
            self.sink.count_loss(Lost::Calls, cause);
            return None;
        }
        // SAFETY: the cursor stood there.
        unsafe { self.chunk.take_back(first_block) };
        self.try_capture(side, returned_text);
        Some(())
    }

    #[inline(always)]
    fn try_capture(&mut self, side: Side, returned_text: Option<usize>) -> bool {
        let Self { plans, plan, memory, record, length, .. } = *self;
        let first_block = length.next_multiple_of(Tag::SIZE);
        // The inputs leave room for the return record.
        let (links, spare) =
            if side == Side::Inputs { (&plan.inputs, plan.return_room) } else { (&plan.outputs, 0) };
        let mut capture = Capture {
            plans,
            memory,
            chunk: self.chunk,
            call: record,
            first_block,
            side,
            spare,
            is_cramped: false,
        };
        if let Some(offset) = returned_text {
            capture.follow(&Link::TEXT, offset, 0);
        }
        for link in links {
            capture.follow(link, Tag::PAYLOAD, 0);
        }
        !capture.is_cramped
    }
}

impl Capture<'_> {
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
        if !address.is_null() {
            self.read(link, base, address, depth);
        }
    }

    fn read(&mut self, link: &Link, base: usize, address: *const u8, depth: usize) -> Option<()> {
        if link.tag.is_some_and(|(selector, tag)| self.number(base + selector.offset, selector.size) != tag) {
            return None;
        }
        let pointer = base + link.offset;
        let (values, count) = match link.target {
            Pointee::Plain { size } => return self.block(pointer, address, size, false).map(drop),
            Pointee::Text { length, most } => {
                return self.text(pointer, length.and_then(|length| self.natural(length, base)), most, depth);
            }
            Pointee::Pairs { size } => return self.pairs(pointer, address, size, depth),
            Pointee::Chain(chain) => {
                let ty = self.plans.schema[chain].link(&self.memory.read::<[u8; 4]>(address.cast())?);
                let size = self.plans.schema[ty].size as usize;
                (Values { ty, size, count: Count::Fixed(1), most: 1, filled: None, lengths: None }, 1)
            }
            Pointee::Values(values) => (values, self.count(&values, base)?),
        };
        let Values { ty, size, most, lengths, .. } = values;
        let (mut kept, room) = (count.min(most), self.room_for_block(depth));
        if kept * size > room {
            kept = room / size;
        }
        let start = self.block(pointer, address, kept * size, kept < count)?;
        if let Some((lengths, width)) = lengths {
            for index in 0..kept {
                let length = self.blocks(base + lengths).next().and_then(|all| all.chunks(width).nth(index));
                let length = length.map(integer).filter(|&length| length > 0);
                self.text(
                    start + index * size,
                    length.map(|length| length as usize),
                    LONGEST_TEXT,
                    depth + 1,
                );
            }
        } else if !self.plans.links(ty).is_empty() {
            let mut read_members = || {
                for index in 0..kept {
                    self.members(ty, start + index * size, depth + 1);
                }
            };
            if depth == DEEPEST_IN_PLACE { aside(read_members) } else { read_members() }
        }
        Some(())
    }

    #[inline(always)]
    fn room_for_block(&self, depth: usize) -> usize {
        if depth < DEEPEST { self.room().saturating_sub(ROOM_FOR_MARKS).min(LARGEST_BLOCK) } else { 0 }
    }

    /// Up to a zero, and no more than `stated` bytes.
    fn text(&mut self, pointer: usize, stated: Option<usize>, most: usize, depth: usize) -> Option<()> {
        let address = self.number(pointer, size_of::<usize>()) as *const u8;
        let length = self.memory.text_length(address, stated.unwrap_or(usize::MAX).min(most + 1))?;
        let kept = length.min(most).min(self.room_for_block(depth));
        self.block(pointer, address, kept, kept < length).map(drop)
    }

    fn pairs(&mut self, pointer: usize, address: *const u8, size: usize, depth: usize) -> Option<()> {
        let most = LONGEST_ARRAY.min(self.room_for_block(depth) / size.max(1));
        for index in (0..most).step_by(2) {
            let mut key = [0; size_of::<u64>()];
            // SAFETY: no more is copied than the key has room for.
            unsafe {
                self.memory.copy(address.wrapping_add(index * size), key.as_mut_ptr(), size.min(key.len()))
            }?;
            if integer(&key) == 0 {
                return self.block(pointer, address, (index + 1) * size, false).map(drop);
            }
        }
        self.block(pointer, address, most * size, true).map(drop)
    }

    fn members(&mut self, ty: TypeId, base: usize, depth: usize) {
        let other = if self.side == Side::Inputs { When::After } else { When::Before };
        for link in self.plans.links(ty).iter().filter(|link| link.when != other) {
            self.follow(link, base, depth);
        }
    }

    #[inline(always)]
    fn count(&self, values: &Values, base: usize) -> Option<usize> {
        // A driver may answer with more than the array holds, so the lesser of before and after.
        let least = |offset| self.blocks(base + offset).map(|bytes| integer(bytes) as usize).min();
        let count = match values.count {
            Count::Fixed(count) => count as usize,
            Count::At(number) => self.natural(number, base)?,
            Count::Behind { offset } => least(offset)?,
        };
        Some(values.filled.and_then(least).map_or(count, |filled| count.min(filled)))
    }

    /// `None` if the number is negative.
    #[inline(always)]
    fn natural(&self, Number { offset, size, is_signed }: Number, base: usize) -> Option<usize> {
        let number = self.number(base + offset, size);
        if is_signed && number >> (8 * size.clamp(1, 8) - 1) != 0 { None } else { Some(number as usize) }
    }

    /// What has been read behind the pointer that is stored at `at`.
    fn blocks(&self, at: usize) -> impl Iterator<Item = &[u8]> {
        Record::all(&self.recorded()[self.first_block..])
            .filter(
                move |record| matches!(record.tag, Tag::Block { pointer, .. } if usize::from(pointer) == at),
            )
            .map(|record| &record.bytes[Tag::SIZE..])
    }

    /// Appends a block, and says where its bytes are.
    #[inline(always)]
    fn block(&mut self, pointer: usize, address: *const u8, length: usize, cut: bool) -> Option<usize> {
        if Tag::SIZE + length > self.room() {
            return None;
        }
        if Tag::SIZE + length + self.spare > self.chunk.room() {
            self.is_cramped = true;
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
