//! Copies one chunk out of a file, which may still be growing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::layout::{ChunkHeader, LARGEST_CALL, PAGE};
use crate::record::{Record, Tag};
use crate::schema::Schema;
use crate::storage::read_pod;

/// Where the records of a chunk are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: u64,
    pub length: usize,
    pub opened: u64,
    /// False for bytes that began with no chunk's header when the file was opened.
    pub is_chunk: bool,
}

/// All that is needed to read a chunk, on any thread.
#[derive(Clone)]
pub(crate) struct Chunk {
    pub path: PathBuf,
    pub schema: Arc<Schema>,
    pub version: u32,
    pub is_running: bool,
    pub span: Span,
}

impl Chunk {
    /// Without most of the zeroes at its end, since thousands of small chunks may be in memory together.
    /// `bytes` is a buffer to use.
    pub fn read(&self, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        // Opened anew, since a trace may have more files than a process may hold open.
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.span.offset))?;
        bytes.clear();
        bytes.reserve_exact(self.span.length);
        file.take(self.span.length as u64).read_to_end(&mut bytes)?;
        let unused = bytes.rchunks(LARGEST_CALL).take_while(|part| is_zero(part));
        // A record may end in zeroes.
        let spare = unused.map(<[u8]>::len).sum::<usize>().saturating_sub(LARGEST_CALL);
        bytes.truncate(bytes.len() - spare);
        shrink_if_sparse(&mut bytes);
        Ok(bytes)
    }

    /// Copies the time and the thread of the call at this position again. A writer may have stored the call's
    /// duration after we copied the call, and its next record before we copied that one.
    pub fn refresh_time(&self, bytes: &mut [u8], position: usize) -> io::Result<()> {
        let time = position + Tag::TIME..position + Tag::PAYLOAD;
        if matches!(Record::at(bytes, position), Some(Record { tag: Tag::ShortCall { .. }, .. })) {
            File::open(&self.path)?
                .read_exact_at(&mut bytes[time.clone()], self.span.offset + time.start as u64)?;
        }
        Ok(())
    }

    /// Whether a tag stands at this position.
    pub fn has_record(&self, position: usize) -> bool {
        let offset = self.span.offset + position as u64;
        let tag = File::open(&self.path).and_then(|file| read_pod::<u32>(&file, offset));
        position < self.span.length && tag.is_ok_and(|tag| tag != 0)
    }

    /// Whether a writer has changed the span since the file was opened, or since `bytes` were read from it.
    pub fn has_changed(&self, bytes: &[u8]) -> bool {
        let has_new_chunk = || {
            let mut pages = bytes.chunks_exact(PAGE as usize);
            pages.any(|page| {
                bytemuck::pod_read_unaligned::<ChunkHeader>(&page[..size_of::<ChunkHeader>()]).is_sound()
            })
        };
        (!self.span.is_chunk && has_new_chunk()) || self.read(Vec::new()).is_ok_and(|now| now != bytes)
    }
}

/// A buffer that is mostly full keeps its size, so that it can serve the next chunk.
pub(crate) fn shrink_if_sparse<T>(buffer: &mut Vec<T>) {
    if buffer.len() < buffer.capacity() / 2 {
        buffer.shrink_to_fit();
    }
}

/// Without an early exit, so that the compiler uses vector instructions.
pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |any, byte| any | byte) == 0
}
