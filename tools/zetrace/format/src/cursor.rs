//! Walks the events of one chunk, and resumes after damage.

use crate::call::Call;
use crate::file::{Process, Span};
use crate::layout::{Record, Tag};
use crate::note::Note;
use crate::remark::{self, Remark};
use crate::warning::Problem;

/// Something that happened in a process.
#[derive(Debug)]
pub enum Event<'a> {
    /// It called the API.
    Call(Call<'a>),
    /// Its recorder learnt something about a device.
    Note(Note<'a>),
}

/// An event or a remark.
#[derive(Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// As [`Event::Call`].
    Call(Call<'a>),
    /// As [`Event::Note`].
    Note(Note<'a>),
    /// A remark, and when it was made.
    Remark(Remark<'a>, u64),
}

/// An entry, when it was recorded, and where the next one starts.
pub(crate) struct Found<'a> {
    pub entry: Entry<'a>,
    pub time: u64,
    pub end: usize,
}

/// When an entry happened, and its turn among those of that nanosecond.
pub(crate) type Moment = (u64, u8);

impl Found<'_> {
    /// Work is written when it has been collected, and a stack when its call has returned.
    pub fn moment(&self) -> Moment {
        match &self.entry {
            Entry::Remark(Remark::Stack(stack), _) => (stack.call.start, 0),
            Entry::Note(Note::Work(work)) => {
                (work.appended_by.map_or(work.start, |call| work.start.max(call.start)), 2)
            }
            _ => (self.time, 1),
        }
    }
}

pub(crate) struct Cursor<'trace> {
    pub process: &'trace Process,
    pub bytes: Vec<u8>,
    /// Where `bytes` are from.
    pub span: Span,
    pub position: usize,
}

impl Cursor<'_> {
    /// The entry at the position.
    #[inline]
    pub fn event(&self) -> Option<Found<'_>> {
        let bytes = self.bytes.get(self.position..)?;
        let first = Record::at(bytes, 0)?;
        let (entry, length) = match first.tag {
            Tag::Call { .. } => {
                Call::parse(&self.process.schema, bytes).map(|(call, length)| (Entry::Call(call), length))?
            }
            Tag::Note | Tag::Later { kind: remark::KIND } => {
                let length = Tag::PAYLOAD + first.after_time() as usize;
                let payload = bytes.get(Tag::PAYLOAD..length)?;
                let entry = match first.tag {
                    Tag::Note => Entry::Note(postcard::from_bytes(payload).ok()?),
                    _ => Entry::Remark(postcard::from_bytes(payload).ok()?, first.time()),
                };
                (entry, length.next_multiple_of(Tag::SIZE))
            }
            Tag::Block { .. } | Tag::Return | Tag::Later { .. } => return None,
        };
        let time = first.time();
        (time >= self.span.opened).then_some(Found { entry, time, end: self.position + length })
    }

    /// Moves to the next event at or after the position, and gives its time and its end.
    /// `problems` gets what had to be passed over.
    #[inline]
    pub fn advance(&mut self, problems: &mut Vec<Problem>) -> Option<(u64, usize)> {
        match self.event() {
            Some(Found { time, end, .. }) => Some((time, end)),
            None => self.search(problems),
        }
    }

    #[cold]
    fn search(&mut self, problems: &mut Vec<Problem>) -> Option<(u64, usize)> {
        if let Some(end) = self.end_of_later_record() {
            self.position = end;
            while let Some(end) = self.end_of_later_record() {
                self.position = end;
            }
            problems.push(Problem::LaterRecords);
            return self.advance(problems);
        }
        let lost = self.position;
        let is_zero = |bytes: &[u8]| bytes.iter().fold(0, |any, byte| any | byte) == 0;
        let rest = self.bytes.get(lost..).filter(|rest| !is_zero(rest))?;
        // A process that is killed may leave one record without its tag.
        let ends_here = is_zero(&rest[..rest.len().min(Tag::SIZE)]);
        let found = (lost..self.bytes.len()).step_by(Tag::SIZE).find_map(|position| {
            self.position = position;
            // Half a call is too easily imitated by chance.
            let whole = |found: &Found| !matches!(&found.entry, Entry::Call(call) if call.end.is_none());
            self.event().filter(whole).map(|found| (found.time, found.end))
        });
        // A writer can overtake our copy of its chunk, which then has a hole that the file does not have.
        if (found.is_none() && ends_here) || self.process.has_changed(self.span, &self.bytes) {
            return None;
        }
        problems.push(Problem::Damaged(self.span.offset + lost as u64));
        found
    }

    fn end_of_later_record(&self) -> Option<usize> {
        let record = Record::at(&self.bytes, self.position)?;
        let is_later = matches!(record.tag, Tag::Later { .. }) && record.bytes.len() == Tag::PAYLOAD;
        if !is_later || self.process.version == 1 || record.time() < self.span.opened {
            return None;
        }
        let end = record.end() + (record.after_time() as usize).next_multiple_of(Tag::SIZE);
        if end <= self.bytes.len() { Some(end) } else { None }
    }
}
