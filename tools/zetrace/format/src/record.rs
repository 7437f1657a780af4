//! The records in a chunk. The recorder shares this module, and it is no part of the stable API.

use crate::layout::{LARGEST_CALL, integer};

/// The first four bytes of a record. They are written last, so a record is whole or absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A call begins: its time, its thread and depth, and its arguments, packed.
    Call {
        /// The function's place in the schema.
        function: u16,
    },
    /// As [`Self::Call`], with a [`ShortTime`] in the place of the time.
    ShortCall {
        /// The function's place in the schema: not the last that a `u16` can name.
        function: u16,
    },
    /// The memory behind one of the call's pointers.
    Block {
        /// Where that pointer is stored, counted from the call's tag.
        pointer: u16,
        /// Whether there was more than this.
        cut: bool,
    },
    /// The call returns: its time, its result and any code that it wrote. The blocks after it are outputs.
    Return,
    /// A time, the length of a note, and then, past the record's own length, that note.
    Note,
    /// Laid out as a note: a [remark](crate::remark), or what only a later release knows and a reader skips.
    Later {
        /// Which kind of record it is: not zero.
        kind: u16,
    },
}

impl Tag {
    /// Its own size, and the alignment of records.
    pub const SIZE: usize = 4;
    /// Where the time is, in all records but blocks.
    pub const TIME: usize = 4;
    /// Where a call's thread, a return's result and a note's length are.
    pub const AFTER_TIME: usize = 12;
    /// Where a call's arguments and a note's bytes are.
    pub const PAYLOAD: usize = 16;

    /// A call's depth lies in the bits of its thread from this one on. No thread's id reaches them.
    pub const DEPTH_SHIFT: u32 = 24;

    /// The bit of a call's thread that says that the driver was never reached. No thread's id has it.
    pub const INJECTED: u32 = 1 << 23;

    /// The bit of a short call's thread that says that it has returned its function's usual "not yet", and not zero.
    pub const NOT_YET: u32 = 1 << 22;

    const CUT: u16 = 1 << 15;

    /// The word for a record of `length` bytes, counting the tag and no padding.
    #[inline(always)]
    pub const fn encode(self, length: usize) -> u32 {
        let (kind, detail) = match self {
            Self::Call { function } => (0, function),
            Self::Block { pointer, cut } => (1, pointer | if cut { Self::CUT } else { 0 }),
            Self::Return => (2, 0),
            Self::ShortCall { function } => (2, function + 1),
            Self::Note => (3, 0),
            Self::Later { kind } => (3, kind),
        };
        length as u32 | kind << 14 | (detail as u32) << 16
    }

    /// The pointer's place and the length, if the word is a block's tag.
    #[inline(always)]
    pub(crate) fn as_block(word: u32) -> Option<(usize, usize)> {
        let length = word as usize % LARGEST_CALL;
        let is_block = (word >> 14) & 3 == 1 && length >= Self::SIZE;
        if is_block { Some((((word >> 16) as u16 & !Self::CUT).into(), length)) } else { None }
    }

    #[inline(always)]
    pub(crate) fn decode(word: u32) -> Option<(Self, usize)> {
        let (length, detail) = (word as usize % LARGEST_CALL, (word >> 16) as u16);
        let (tag, shortest) = match ((word >> 14) & 3, detail) {
            (0, function) => (Self::Call { function }, Self::PAYLOAD),
            (1, _) => {
                (Self::Block { pointer: detail & !Self::CUT, cut: detail & Self::CUT != 0 }, Self::SIZE)
            }
            (2, 0) => (Self::Return, Self::AFTER_TIME),
            (2, number) => (Self::ShortCall { function: number - 1 }, Self::PAYLOAD),
            (_, 0) => (Self::Note, Self::PAYLOAD),
            (_, kind) => (Self::Later { kind }, Self::PAYLOAD),
        };
        if length >= shortest { Some((tag, length)) } else { None }
    }
}

/// A call's start and duration in one word, which spares most calls a return record.
///
/// The low bits are those of the start, whose high bits follow from the chunk's time. Above them stands the
/// duration plus one, if the call has no outputs and has returned zero or [`Tag::NOT_YET`]. Otherwise zeroes stand there.
#[derive(Clone, Copy)]
pub struct ShortTime(pub u64);

impl ShortTime {
    const START_BITS: u32 = 40;
    const START_MASK: u64 = (1 << Self::START_BITS) - 1;

    /// For a call that begins. `None` if its chunk was opened more than 18 minutes ago.
    #[inline]
    pub fn begun(start: u64, opened: u64) -> Option<Self> {
        if start.wrapping_sub(opened) <= Self::START_MASK {
            Some(Self(start & Self::START_MASK))
        } else {
            None
        }
    }

    /// For a call that has returned. `None` if it took more than 16 milliseconds.
    #[inline]
    pub fn returned(start: u64, duration: u64) -> Option<Self> {
        let fits = duration < u64::MAX >> Self::START_BITS;
        if fits { Some(Self(start & Self::START_MASK | (duration + 1) << Self::START_BITS)) } else { None }
    }

    #[inline]
    pub(crate) fn start(self, opened: u64) -> u64 {
        opened.saturating_add(self.0.wrapping_sub(opened) & Self::START_MASK)
    }

    #[inline]
    pub(crate) fn duration(self) -> Option<u64> {
        (self.0 >> Self::START_BITS).checked_sub(1)
    }
}

/// One record, within the bytes that it was found in.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// What it is.
    pub tag: Tag,
    /// Where it starts.
    pub offset: usize,
    /// All of it, from the tag on.
    pub bytes: &'a [u8],
}

impl<'a> Record<'a> {
    /// The record at `offset`, if there is a whole one.
    #[inline]
    pub fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        let bytes = bytes.get(offset..)?;
        let (tag, length) = Tag::decode(u32::from_le_bytes(*bytes.first_chunk()?))?;
        Some(Self { tag, offset, bytes: bytes.get(..length)? })
    }

    /// The records that follow one another from the start of `bytes`.
    #[inline]
    pub fn all(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::at(bytes, 0), move |record| Self::at(bytes, record.end()))
    }

    /// Where the next one starts.
    #[inline]
    pub fn end(&self) -> usize {
        self.offset + self.bytes.len().next_multiple_of(Tag::SIZE)
    }

    /// Of a record that is not a block.
    #[inline]
    pub(crate) fn time(&self) -> u64 {
        integer(&self.bytes[Tag::TIME..Tag::AFTER_TIME])
    }

    /// A call's thread, or a note's length.
    #[inline]
    pub(crate) fn after_time(&self) -> u32 {
        integer(&self.bytes[Tag::AFTER_TIME..Tag::PAYLOAD]) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::ShortTime;

    #[test]
    fn a_short_time_is_exact_up_to_its_limits() {
        let (longest_age, longest_call) = ((1 << 40) - 1, (1 << 24) - 2);
        for opened in [0, 12345, (1 << 40) - 1, 1 << 40, (7 << 40) - 5] {
            for start in [opened, opened + 5, opened + longest_age] {
                let begun = ShortTime::begun(start, opened).unwrap();
                assert_eq!((begun.start(opened), begun.duration()), (start, None));
                for duration in [0, 1, longest_call] {
                    let returned = ShortTime::returned(start, duration).unwrap();
                    assert_eq!((returned.start(opened), returned.duration()), (start, Some(duration)));
                    assert_eq!(returned.0 as u32, begun.0 as u32, "a return changes only the upper half");
                }
                assert!(ShortTime::returned(start, longest_call + 1).is_none());
            }
            assert!(ShortTime::begun(opened + longest_age + 1, opened).is_none());
            assert!(ShortTime::begun(opened, opened + 1).is_none());
        }
    }
}
