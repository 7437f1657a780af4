//! The bytes of a trace file: a header, the schema, the origin, then chunks of records.

use bytemuck::{Pod, Zeroable};

const _: () = assert!(cfg!(target_endian = "little"), "the format is little-endian");

/// The version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 2;
/// What the name of a trace file ends in.
pub const EXTENSION: &str = "zetrace";
/// What the name of a run's file ends in.
pub const RUN_EXTENSION: &str = "zetrun";
/// The schema starts at this offset, and each chunk at a multiple of it.
pub const PAGE: u64 = 4096;
/// The size of the largest chunk.
pub const LARGEST_CHUNK: usize = 2 << 20;
/// The most that the records of one call take together.
pub const LARGEST_CALL: usize = 1 << 14;

/// The start of a file. A process writes one file for each API.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FileHeader {
    /// [`Self::MAGIC`].
    pub magic: [u8; 8],
    /// The format's [`VERSION`].
    pub version: u32,
    /// The process's id.
    pub pid: u32,
    /// The length of the stored schema, or 0 if there was no room for it.
    pub schema_length: u32,
    /// Its CRC-32.
    pub schema_checksum: u32,
    /// How long the file is, so that a reader can tell if it was cut.
    pub length: u64,
    /// The calls and notes that were lost, and that no [`LossSlot`] counts.
    pub dropped: u64,
    /// When the file was made, on the clock of its records.
    pub started: u64,
    /// The same moment, in nanoseconds since 1970.
    pub started_unix: u64,
    /// The MPI rank, or -1.
    pub rank: i64,
    /// The host's name, padded with zeroes.
    pub host: [u8; 64],
    /// The program's name, padded with zeroes.
    pub program: [u8; 128],
}

impl FileHeader {
    /// The first bytes of every version of the format.
    pub const MAGIC: [u8; 8] = *b"ZETRACE\0";
}

/// Follows the [`FileHeader`]. In version 1 it is all zeroes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HeaderExtension {
    /// The length of the origin's JSON text, which follows the schema.
    pub origin_length: u32,
    /// Its CRC-32.
    pub origin_checksum: u32,
    /// The commands that a device was given, and that have no note yet.
    pub work_in_flight: u64,
    /// The same in all files of one process, and another after an `exec`.
    pub instance: u64,
}

/// The start of the file that `zetrace run` writes. The run's JSON text follows at [`PAGE`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RunHeader {
    /// [`Self::MAGIC`].
    pub magic: [u8; 8],
    /// The format's [`VERSION`].
    pub version: u32,
    /// The command's status as `waitpid` gives it, or [`Self::NOT_ENDED`].
    pub status: i32,
    /// The bytes that the run's files take.
    pub size: u64,
    /// As [`FileHeader::dropped`].
    pub dropped: u64,
    /// A bit for each API that a process loaded, and that was not to be recorded.
    pub unrecorded_apis: u64,
    /// With `--paused`: zero, or when zetrace last got a signal to pause or resume. An odd time means to resume.
    pub switched: u64,
    /// When the command ended, on the clock of the records, or zero.
    pub ended: u64,
}

impl RunHeader {
    /// The first bytes of a run's file.
    pub const MAGIC: [u8; 8] = *b"ZETRUN\0\0";
    /// No status has this value.
    pub const NOT_ENDED: i32 = -1;
}

/// One kind of loss and its count, or zeroes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LossSlot {
    /// A [`LossKey`](crate::loss::LossKey).
    pub key: u64,
    /// How many were lost.
    pub count: u64,
}

impl LossSlot {
    /// Where the slots start, in a process's file and in a run's.
    pub const OFFSET: usize = 512;
    /// They fill the first page.
    pub const COUNT: usize = (PAGE as usize - Self::OFFSET) / size_of::<Self>();
}

/// The start of a chunk. One thread at a time appends to one chunk.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ChunkHeader {
    magic: [u8; 8],
    /// No record in the chunk is earlier.
    pub opened: u64,
    /// With this header.
    pub size: u32,
    checksum: u32,
}

impl ChunkHeader {
    /// A header with its checksum.
    pub fn new(opened: u64, size: u32) -> Self {
        let header = Self { magic: *b"ZECHUNK\0", opened, size, checksum: 0 };
        let checked = &bytemuck::bytes_of(&header)[..std::mem::offset_of!(Self, checksum)];
        Self { checksum: crc32fast::hash(checked), ..header }
    }

    pub(crate) fn is_sound(&self) -> bool {
        *self == Self::new(self.opened, self.size)
            && (PAGE as usize..=LARGEST_CHUNK).contains(&(self.size as usize))
    }
}

/// The checksum of a stored schema or origin.
pub fn checksum(schema: &[u8]) -> u32 {
    crc32fast::hash(schema)
}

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

    #[inline(always)]
    pub(crate) fn is_block(word: u32) -> bool {
        (word >> 14) & 3 == 1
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
/// duration plus one, if the call has returned with zero and has no outputs. Otherwise zeroes stand there.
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

/// The unsigned number in the first eight bytes, or in fewer.
#[inline]
pub fn integer(bytes: &[u8]) -> u64 {
    if let Some(&word) = bytes.first_chunk() {
        u64::from_le_bytes(word)
    } else if let Ok(half) = bytes.try_into() {
        u32::from_le_bytes(half).into()
    } else {
        bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte))
    }
}

/// The bytes before the first zero.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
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
