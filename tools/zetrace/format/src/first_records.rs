//! The four kinds of record in version 1. Programs match on all of them, so this list cannot grow.

use crate::record;

/// The first four bytes of a record of version 1. For the records of any version, use [`Trace`](crate::Trace).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A call begins: its time, its thread and its arguments, packed.
    Call {
        /// The function's place in the schema.
        function: u16,
    },
    /// The memory behind one of the call's pointers.
    Block {
        /// Where that pointer is stored, counted from the call's tag.
        pointer: u16,
        /// Whether there was more than this.
        cut: bool,
    },
    /// The call returns: its time and its result. The blocks after it are outputs.
    Return,
    /// A time, the length of a note, and then, past the record's own length, that note.
    Note,
}

impl Tag {
    /// Its own size, and the alignment of records.
    pub const SIZE: usize = record::Tag::SIZE;
    /// Where the time is, in all records but blocks.
    pub const TIME: usize = record::Tag::TIME;
    /// Where a call's thread, a return's result and a note's length are.
    pub const AFTER_TIME: usize = record::Tag::AFTER_TIME;
    /// Where a call's arguments and a note's bytes are.
    pub const PAYLOAD: usize = record::Tag::PAYLOAD;

    /// The word for a record of `length` bytes, counting the tag and no padding.
    pub const fn encode(self, length: usize) -> u32 {
        let tag = match self {
            Self::Call { function } => record::Tag::Call { function },
            Self::Block { pointer, cut } => record::Tag::Block { pointer, cut },
            Self::Return => record::Tag::Return,
            Self::Note => record::Tag::Note,
        };
        tag.encode(length)
    }
}

/// One record of version 1, within the bytes that it was found in.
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
    /// The record at `offset`, if there is a whole one of a kind that version 1 has.
    pub fn at(bytes: &'a [u8], offset: usize) -> Option<Self> {
        let found = record::Record::at(bytes, offset)?;
        let tag = match found.tag {
            record::Tag::Call { function } => Tag::Call { function },
            record::Tag::Block { pointer, cut } => Tag::Block { pointer, cut },
            record::Tag::Return => Tag::Return,
            record::Tag::Note => Tag::Note,
            record::Tag::ShortCall { .. } | record::Tag::Later { .. } => return None,
        };
        Some(Self { tag, offset, bytes: found.bytes })
    }

    /// The records that follow one another from the start of `bytes`.
    pub fn all(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::at(bytes, 0), move |record| Self::at(bytes, record.end()))
    }

    /// Where the next one starts.
    pub fn end(&self) -> usize {
        self.offset + self.bytes.len().next_multiple_of(Tag::SIZE)
    }
}
