//! A place in the copy of a chunk: the note that is there, or the way on after damage.

use std::io;

use crate::checked::Checker;
use crate::chunk::{Chunk, is_zero};
use crate::entry::Entry;
use crate::note::Note;
use crate::record::{Record, Tag};
use crate::remark::{self, Remark};
use crate::schema::Outcome;
use crate::warning::Problem;

/// A note or a remark, when it was recorded, and where the next one starts.
pub(crate) struct Found<'a> {
    pub entry: Entry<'a>,
    pub time: u64,
    pub end: usize,
}

/// When an entry happened, and its turn among those of that nanosecond.
pub(crate) type Moment = (u64, Turn);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Turn {
    Stack,
    AsWritten,
    Work,
}

impl Found<'_> {
    /// Work is written when it has been collected, and a stack when its call has returned.
    pub fn moment(&self) -> Moment {
        match &self.entry {
            Entry::Remark(Remark::Stack(stack), _) => (stack.call.start, Turn::Stack),
            Entry::Note(Note::Work(work)) => {
                (work.appended_by.map_or(work.start, |call| work.start.max(call.start)), Turn::Work)
            }
            _ => (self.time, Turn::AsWritten),
        }
    }
}

pub(crate) struct Cursor {
    pub chunk: Chunk,
    pub checker: Checker,
    pub bytes: Vec<u8>,
    pub position: usize,
}

impl Cursor {
    pub fn open(chunk: Chunk, mut position: usize, buffer: Vec<u8>) -> io::Result<Self> {
        let bytes = chunk.read(buffer)?;
        // The outputs of a call may have been written after it was read.
        while position > 0
            && let Some(block @ Record { tag: Tag::Block { .. }, .. }) = Record::at(&bytes, position)
        {
            position = block.end();
        }
        Ok(Self { checker: Checker::new(&chunk.schema), chunk, bytes, position })
    }

    pub fn note_or_remark(&self, position: usize) -> Option<Found<'_>> {
        let record = Record::at(&self.bytes, position)?;
        if !matches!(record.tag, Tag::Note | Tag::Later { kind: remark::KIND })
            || record.time() < self.chunk.span.opened
        {
            return None;
        }
        let start = position + Tag::PAYLOAD;
        let payload = self.bytes.get(start..start + record.after_time() as usize)?;
        let entry = match record.tag {
            Tag::Note => Entry::Note(postcard::from_bytes(payload).ok()?),
            _ => Entry::Remark(postcard::from_bytes(payload).ok()?, record.time()),
        };
        Some(Found { entry, time: record.time(), end: start + payload.len().next_multiple_of(Tag::SIZE) })
    }

    /// For a position that has no entry: moves on to where one may be, and says whether there is such a place.
    /// `problems` gets what had to be passed over.
    #[cold]
    pub fn resume(&mut self, problems: &mut Vec<Problem>) -> bool {
        if let Some(end) = self.end_of_later_record() {
            self.position = end;
            problems.push(Problem::LaterRecords);
            return true;
        }
        let lost = self.position;
        let Some(rest) = self.bytes.get(lost..).filter(|rest| !is_zero(rest)) else { return false };
        // A process that is killed may leave one record without its tag.
        let ends_here = is_zero(&rest[..rest.len().min(Tag::SIZE)]);
        let is_found = (lost..self.bytes.len()).step_by(Tag::SIZE).any(|position| {
            self.position = position;
            // Half a call is too easily imitated by chance.
            let call = self.checker.find(&self.bytes[position..], self.chunk.span.opened);
            call.is_some_and(|(_, call)| call.outcome != Outcome::Unfinished)
                || self.note_or_remark(position).is_some()
        });
        // A writer can overtake our copy of its chunk, which then has a hole that the file does not have.
        if (!is_found && ends_here) || self.chunk.has_changed(&self.bytes) {
            return false;
        }
        problems.push(Problem::Damaged(self.chunk.span.offset + lost as u64));
        is_found
    }

    fn end_of_later_record(&self) -> Option<usize> {
        let record = Record::at(&self.bytes, self.position)?;
        let is_later = matches!(record.tag, Tag::Later { .. }) && record.bytes.len() == Tag::PAYLOAD;
        if !is_later || self.chunk.version == 1 || record.time() < self.chunk.span.opened {
            return None;
        }
        let end = record.end() + (record.after_time() as usize).next_multiple_of(Tag::SIZE);
        if end <= self.bytes.len() { Some(end) } else { None }
    }
}
