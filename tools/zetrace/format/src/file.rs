//! Opens the file of one process: its header, its schema, and where its chunks are.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;

use crate::layout::{self, ChunkHeader, FileHeader, LARGEST_CHUNK, PAGE, VERSION, until_nul};
use crate::schema::{BUILT_IN, Schema};

/// A traced process. After an `exec` it is another one with the same id.
#[derive(Debug)]
pub struct Process {
    /// Its place in [`Trace::processes`](crate::Trace::processes).
    pub index: usize,
    /// Its file.
    pub path: PathBuf,
    /// The name of its host.
    pub host: String,
    /// The name of its program.
    pub program: String,
    /// Its id on that host.
    pub pid: u32,
    /// Its MPI rank.
    pub rank: Option<u32>,
    /// The calls and notes for which there was no room.
    pub dropped: u64,
    /// The API as its recorder knew it.
    pub schema: Arc<Schema>,
    pub(crate) started: u64,
    pub(crate) started_unix: u64,
    /// What to add to its clock to get the trace's.
    pub(crate) shift: u64,
    pub(crate) chunks: Vec<Span>,
}

/// Where the records of a chunk are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: u64,
    pub length: usize,
    pub opened: u64,
}

/// Why a part of a trace is missing.
#[derive(Debug)]
pub struct Warning {
    pub(crate) path: PathBuf,
    pub(crate) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("is cut short of its header; was the disk full?")]
    Headless,
    #[error("is not a trace")]
    Foreign,
    #[error("has format version {0}, and this zetrace reads up to version {VERSION}")]
    Newer(u32),
    #[error("its schema is damaged, and there is no other copy")]
    NoSchema,
    #[error("its schema is damaged; using another copy")]
    BorrowedSchema,
    #[error("is cut: {found} of {expected} bytes are there")]
    Cut { found: u64, expected: u64 },
    #[error("is damaged near byte {0}; records there are left out")]
    Damaged(u64),
    #[error("{0} records were dropped, because the file could not grow; was the disk full?")]
    Dropped(u64),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.problem)
    }
}

/// The schemas met so far, by checksum. Most traces have only one.
#[derive(Default)]
pub(crate) struct Schemas(HashMap<u32, Arc<Schema>>);

impl Schemas {
    fn load(&mut self, json: &[u8], checksum: u32) -> Option<Arc<Schema>> {
        if layout::checksum(json) != checksum {
            return None;
        }
        let schema = self.0.get(&checksum).cloned().or_else(|| Schema::parse(json).ok().map(Arc::new))?;
        self.0.insert(checksum, schema.clone());
        Some(schema)
    }

    fn spare(&mut self, checksum: u32) -> Option<Arc<Schema>> {
        self.0.get(&checksum).cloned().or_else(|| self.load(BUILT_IN.as_bytes(), checksum))
    }
}

impl Process {
    /// Reports what is wrong with a file, and fails only if none of it is of use.
    pub(crate) fn open(
        path: &Path,
        schemas: &mut Schemas,
        report: &mut impl FnMut(Problem),
    ) -> Result<Self, Problem> {
        let file = File::open(path)?;
        let header: FileHeader = read_pod(&file, 0).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Problem::Headless,
            _ => error.into(),
        })?;
        match (header.magic, header.version) {
            (FileHeader::MAGIC, 1..=VERSION) => {}
            (FileHeader::MAGIC, newer @ 1..) => return Err(Problem::Newer(newer)),
            _ => return Err(Problem::Foreign),
        }
        // After the header, since the file of a running process grows first.
        let length = file.metadata()?.len();
        if length < header.length {
            report(Problem::Cut { found: length, expected: header.length });
        }
        if header.dropped > 0 {
            report(Problem::Dropped(header.dropped));
        }

        let mut json = vec![0; length.saturating_sub(PAGE).min(header.schema_length.into()) as usize];
        file.read_exact_at(&mut json, PAGE)?;
        let after_schema = (PAGE + json.len() as u64).next_multiple_of(PAGE);
        let (schema, first_chunk) = match schemas.load(&json, header.schema_checksum) {
            Some(schema) => (schema, after_schema),
            None if header.schema_length == 0 && length <= PAGE => (Arc::default(), PAGE),
            None => {
                let spare = schemas.spare(header.schema_checksum).ok_or(Problem::NoSchema)?;
                report(Problem::BorrowedSchema);
                (spare, PAGE)
            }
        };
        let text = |bytes| String::from_utf8_lossy(until_nul(bytes)).into_owned();
        Ok(Self {
            index: 0,
            path: path.to_owned(),
            host: text(&header.host),
            program: text(&header.program),
            pid: header.pid,
            rank: header.rank.try_into().ok(),
            dropped: header.dropped,
            schema,
            started: header.started,
            started_unix: header.started_unix,
            shift: 0,
            chunks: find_chunks(&file, first_chunk, length, header.started)?,
        })
    }

    /// Converts a time on this process's clock to nanoseconds since the trace began.
    #[inline]
    pub fn elapsed(&self, time: u64) -> u64 {
        time.wrapping_add(self.shift).cast_signed().max(0).cast_unsigned()
    }

    pub(crate) fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        // Opened anew, since a trace may have more files than a process may hold open.
        let mut bytes = vec![0; span.length];
        File::open(&self.path)?.read_exact_at(&mut bytes, span.offset)?;
        Ok(bytes)
    }
}

fn read_pod<T: Pod>(file: &File, offset: u64) -> io::Result<T> {
    let mut value = T::zeroed();
    file.read_exact_at(bytemuck::bytes_of_mut(&mut value), offset).map(|()| value)
}

/// Bytes between chunks are zeroes, or a chunk that has lost its header. Either way they are searched.
fn find_chunks(file: &File, mut offset: u64, end: u64, mut opened: u64) -> io::Result<Vec<Span>> {
    const HEADER: u64 = size_of::<ChunkHeader>() as u64;
    let mut spans = Vec::<Span>::new();
    let mut in_gap = false;
    while offset + HEADER <= end {
        let header: ChunkHeader = read_pod(file, offset)?;
        let length_of = |size: u64| size.min(end - offset) as usize;
        if header.is_sound() {
            opened = header.opened;
            let length = length_of(header.size.into()) - HEADER as usize;
            spans.push(Span { offset: offset + HEADER, length, opened });
            offset += u64::from(header.size).next_multiple_of(PAGE);
        } else {
            match spans.last_mut() {
                Some(gap) if in_gap && gap.length < LARGEST_CHUNK => gap.length += length_of(PAGE),
                _ => spans.push(Span { offset, length: length_of(PAGE), opened }),
            }
            offset += PAGE;
        }
        in_gap = !header.is_sound();
    }
    Ok(spans)
}
