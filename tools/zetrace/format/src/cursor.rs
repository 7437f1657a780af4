//! Walks the events of one chunk, and finds its feet again after damage.

use crate::call::Call;
use crate::file::Process;
use crate::layout::{Record, Tag};
use crate::note::Note;

/// Something that happened in a process.
#[derive(Debug)]
pub enum Event<'a> {
    /// It called the API.
    Call(Call<'a>),
    /// Its recorder learnt something about a device.
    Note(Note<'a>),
}

/// An event, when it was recorded, and where the next one starts.
pub(crate) struct Found<'a> {
    pub event: Event<'a>,
    pub time: u64,
    pub end: usize,
}

pub(crate) struct Cursor<'trace> {
    pub process: &'trace Process,
    pub bytes: Vec<u8>,
    /// Of `bytes` in the file.
    pub offset: u64,
    pub opened: u64,
    pub position: usize,
}

impl Cursor<'_> {
    /// The event at the position.
    #[inline]
    pub fn event(&self) -> Option<Found<'_>> {
        let bytes = self.bytes.get(self.position..)?;
        let first = Record::at(bytes, 0)?;
        let (event, length) = match first.tag {
            Tag::Call { .. } => {
                Call::parse(&self.process.schema, bytes).map(|(call, length)| (Event::Call(call), length))?
            }
            Tag::Note => {
                let length = Tag::PAYLOAD + first.after_time() as usize;
                let note = postcard::from_bytes(bytes.get(Tag::PAYLOAD..length)?).ok()?;
                (Event::Note(note), length.next_multiple_of(Tag::SIZE))
            }
            Tag::Block { .. } | Tag::Return => return None,
        };
        let time = first.time();
        (time >= self.opened).then_some(Found { event, time, end: self.position + length })
    }

    /// Moves to the next event at or after the position, and gives its time and its end.
    /// `damaged` is told where in the file something had to be passed over.
    #[inline]
    pub fn settle(&mut self, damaged: impl FnOnce(u64)) -> Option<(u64, usize)> {
        match self.event() {
            Some(Found { time, end, .. }) => Some((time, end)),
            None => self.search(damaged),
        }
    }

    #[cold]
    fn search(&mut self, damaged: impl FnOnce(u64)) -> Option<(u64, usize)> {
        let lost = self.position;
        let is_zero = |bytes: &[u8]| bytes.iter().fold(0, |any, byte| any | byte) == 0;
        let rest = self.bytes.get(lost..).filter(|rest| !is_zero(rest))?;
        // A process that is killed may leave one record without its tag.
        let ends_here = is_zero(&rest[..rest.len().min(Tag::SIZE)]);
        let found = (lost..self.bytes.len()).step_by(Tag::SIZE).find_map(|position| {
            self.position = position;
            // Half a call is too easily imitated by chance.
            let whole = |found: &Found| !matches!(&found.event, Event::Call(call) if call.end.is_none());
            self.event().filter(whole).map(|found| (found.time, found.end))
        });
        if found.is_some() || !ends_here {
            damaged(self.offset + lost as u64);
        }
        found
    }
}
