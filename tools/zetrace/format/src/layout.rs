//! The bytes of a trace file: a header, the schema, the origin, then chunks of records.

use bytemuck::{Pod, Zeroable};

const _: () = assert!(cfg!(target_endian = "little"), "the format is little-endian");

/// The version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 3;
/// What the name of a trace file ends in.
pub const EXTENSION: &str = "zetrace";
/// What the name of a run's file ends in.
pub const RUN_EXTENSION: &str = "zetrun";
/// The permissions of a trace's files and of its exports, which hold command lines and the text of arguments.
pub const FILE_MODE: u32 = 0o600;
/// Those of their folders.
pub const FOLDER_MODE: u32 = 0o700;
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
    /// A bit for each API that a process loaded, and that was not to be recorded. The run's JSON lists the APIs.
    pub unrecorded_apis: u64,
    /// With `--paused`: zero, or when zetrace last got a signal to pause or resume. An odd time means to resume.
    pub switched: u64,
    /// When the command ended, on the clock of the records, or zero.
    pub ended: u64,
    /// For each of those APIs, how many processes have loaded it without our layer starting in it.
    pub unstarted: [u64; RunHeader::MOST_APIS],
}

impl RunHeader {
    /// The first bytes of a run's file.
    pub const MAGIC: [u8; 8] = *b"ZETRUN\0\0";
    /// How many APIs there is room for.
    pub const MOST_APIS: usize = 16;
    /// No status has this value.
    pub const NOT_ENDED: i32 = -1;

    /// The value of [`Self::switched`] for a switch at this time.
    pub fn switch(time: u64, resumes: bool) -> u64 {
        time & !1 | u64::from(resumes)
    }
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
