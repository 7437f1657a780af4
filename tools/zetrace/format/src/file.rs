//! Opens the file of one process: its header, its schema, and where its chunks are.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::{BUILT_IN, parse_schema};
use crate::chunk::{Chunk, Span};
use crate::layout::{
    self, ChunkHeader, FileHeader, HeaderExtension, LARGEST_CHUNK, PAGE, VERSION, until_nul,
};
use crate::loss::{Cause, Loss, Lost};
use crate::origin::Origin;
use crate::schema::{Schema, unpack};
use crate::storage::{has_writer, read_pod};
use crate::warning::{Problem, Warning, Whose, read_losses};

/// The calls of a traced process to one API. After an `exec` it is another process with the same id.
#[derive(Debug)]
pub struct Process {
    /// Its place in [`Trace::processes`](crate::Trace::processes).
    pub index: usize,
    /// The place of the first file of the same process, which may be this one.
    pub first: usize,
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
    /// The calls and notes that its file counts as lost.
    pub dropped: u64,
    /// How it was recorded. Version 1 of the format does not say.
    pub origin: Option<Origin>,
    /// Whether it was still writing when its file was opened.
    pub is_running: bool,
    /// The version of its file's format.
    pub version: u32,
    /// The API as its recorder knew it.
    pub schema: Arc<Schema>,
    pub(crate) instance: u64,
    pub(crate) started: u64,
    pub(crate) started_unix: u64,
    /// What to add to its clock to get the trace's.
    pub(crate) shift: u64,
    /// When the trace began, since 1970.
    pub(crate) origin_unix: u64,
    pub(crate) chunks: Vec<Span>,
}

/// The schemas met so far, by checksum. Most traces have only one.
#[derive(Default)]
pub(crate) struct Schemas(HashMap<u32, Arc<Schema>>);

impl Schemas {
    /// `stored` is as a file of that version has it.
    fn load(&mut self, stored: &[u8], header: &FileHeader) -> Option<Arc<Schema>> {
        if layout::checksum(stored) != header.schema_checksum {
            return None;
        }
        if let Some(known) = self.0.get(&header.schema_checksum) {
            return Some(known.clone());
        }
        let json = if header.version == 1 { stored.to_vec() } else { unpack(stored).ok()? };
        let schema = Arc::new(parse_schema(&json).ok()?);
        self.0.insert(header.schema_checksum, schema.clone());
        Some(schema)
    }

    fn spare(&mut self, header: &FileHeader) -> Option<Arc<Schema>> {
        let known = self.0.get(&header.schema_checksum).cloned();
        known.or_else(|| BUILT_IN.iter().find_map(|api| self.load(api.packed, header)))
    }
}

impl Process {
    /// Adds what is wrong with a file to `warnings`, and gives `None` only if none of the file is of use.
    pub(crate) fn open(path: &Path, schemas: &mut Schemas, warnings: &mut Vec<Warning>) -> Option<Self> {
        let mut problems = Vec::new();
        let process =
            Self::parse(path, schemas, &mut problems).map_err(|problem| problems.push(problem)).ok();
        for problem in problems {
            let whose = process.as_ref().map(Self::whose).unwrap_or_default();
            warnings.push(Warning { path: path.to_owned(), whose, problem });
        }
        process
    }

    fn parse(path: &Path, schemas: &mut Schemas, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let file = File::open(path)?;
        let is_running = has_writer(&file);
        let header = read_header(&file)?;
        // A file that is cut this short is reported as cut.
        let extension: HeaderExtension =
            read_pod(&file, size_of::<FileHeader>() as u64).unwrap_or_else(|_| bytemuck::Zeroable::zeroed());
        // After the header, since the file of a running process grows first.
        let length = file.metadata()?.len();
        if length < header.length {
            problems.push(Problem::Cut { found: length, expected: header.length });
        }

        let mut dropped = 0u64;
        for (_, loss) in read_losses(&file, header.dropped) {
            dropped = dropped.saturating_add(loss.count.unwrap_or(0));
            problems.push(Problem::Lost(loss));
        }
        if extension.work_in_flight > 0 && !is_running {
            let count = Some(extension.work_in_flight);
            problems.push(Problem::Lost(Loss::new(Lost::DeviceWork, count, Cause::ProcessEnded)));
        }

        let read_text = |offset: u64, size: u32| {
            let mut text = vec![0; length.saturating_sub(offset).min(size.into()) as usize];
            file.read_exact_at(&mut text, offset).map(|()| text)
        };
        let schema_text = read_text(PAGE, header.schema_length)?;
        let origin_text = read_text(PAGE + schema_text.len() as u64, extension.origin_length)?;
        let mut origin = None;
        if layout::checksum(&origin_text) == extension.origin_checksum {
            origin = serde_json::from_slice(&origin_text).ok();
        }
        if origin.is_none() && header.version > 1 {
            problems.push(Problem::NoOrigin);
        }

        let after_texts = (PAGE + (schema_text.len() + origin_text.len()) as u64).next_multiple_of(PAGE);
        let (schema, first_chunk) = match schemas.load(&schema_text, &header) {
            Some(schema) if origin.is_some() || header.version == 1 => (schema, after_texts),
            Some(schema) => (schema, PAGE),
            None if header.schema_length == 0 && length <= PAGE => (Arc::default(), PAGE),
            None => {
                let spare = schemas.spare(&header).ok_or(Problem::NoSchema)?;
                problems.push(Problem::BorrowedSchema);
                (spare, PAGE)
            }
        };
        let text = |bytes| String::from_utf8_lossy(until_nul(bytes)).into_owned();
        Ok(Self {
            index: 0,
            first: 0,
            instance: extension.instance,
            path: path.to_owned(),
            host: text(&header.host),
            program: text(&header.program),
            pid: header.pid,
            rank: header.rank.try_into().ok(),
            dropped,
            origin,
            is_running,
            version: header.version,
            schema,
            started: header.started,
            started_unix: header.started_unix,
            shift: 0,
            origin_unix: 0,
            chunks: find_chunks(&file, first_chunk, length, header.started)?,
        })
    }

    pub(crate) fn whose(&self) -> Whose {
        Whose { host: Some(self.host.clone()), rank: self.rank, pid: Some(self.pid) }
    }

    /// Converts a time on this process's clock to nanoseconds since the trace began.
    #[inline]
    pub fn elapsed(&self, time: u64) -> u64 {
        time.wrapping_add(self.shift).cast_signed().max(0).cast_unsigned()
    }

    /// Converts nanoseconds since the trace began to those since 1970.
    pub fn unix_time(&self, elapsed: u64) -> u64 {
        self.origin_unix.saturating_add(elapsed)
    }

    /// Whether the work that its calls submit may have times in this file.
    pub fn is_timed(&self) -> bool {
        // Up to version 2, `--device` timed the two APIs beneath Unified Runtime.
        let was_timed = |origin: &Origin| origin.options.device && ["ze", "cl"].contains(&&*self.schema.name);
        self.origin.as_ref().is_none_or(|origin| origin.timed.unwrap_or_else(|| was_timed(origin)))
    }

    /// When its file was made, on its own clock.
    pub fn started(&self) -> u64 {
        self.started
    }

    /// The bytes that its records may take, which is a measure of the work of reading them.
    pub fn size(&self) -> u64 {
        self.chunks.iter().map(|span| span.length as u64).sum()
    }

    pub(crate) fn chunk(&self, span: Span) -> Chunk {
        let Self { version, is_running, .. } = *self;
        Chunk { path: self.path.clone(), schema: self.schema.clone(), version, is_running, span }
    }
}

fn read_header(file: &File) -> Result<FileHeader, Problem> {
    let header: FileHeader = read_pod(file, 0).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Problem::Headless,
        _ => error.into(),
    })?;
    match (header.magic, header.version) {
        (FileHeader::MAGIC, 1..=VERSION) => Ok(header),
        (FileHeader::MAGIC, newer @ 1..) => Err(Problem::Newer(newer)),
        _ => Err(Problem::Foreign),
    }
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
            // The file may end within its first chunk, and grow later.
            let length = header.size as usize - HEADER as usize;
            spans.push(Span { offset: offset + HEADER, length, opened, is_chunk: true });
            offset += u64::from(header.size).next_multiple_of(PAGE);
        } else {
            match spans.last_mut() {
                Some(gap) if in_gap && gap.length < LARGEST_CHUNK => gap.length += length_of(PAGE),
                _ => spans.push(Span { offset, length: length_of(PAGE), opened, is_chunk: false }),
            }
            offset += PAGE;
        }
        in_gap = !header.is_sound();
    }
    Ok(spans)
}
