//! Merges the chunks of a trace into one stream.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;

use crate::cursor::{Cursor, Entry, Event, Moment};
use crate::file::{Process, Span};
use crate::layout::{Record, Tag};
use crate::trace::Trace;
use crate::warning::{Problem, Warning};

/// How far a trace that is still being written has been read.
#[derive(Debug, Default)]
pub struct Bookmarks(HashMap<PathBuf, HashMap<u64, usize>>);

/// A chunk that is still to be read.
#[derive(Clone, Copy)]
struct Waiting<'trace> {
    process: &'trace Process,
    span: Span,
    position: usize,
    /// Since the trace began. None of its entries is earlier.
    earliest: u64,
    /// Whether its entries were written in another order than they happened.
    needs_sorting: bool,
}

/// The next entry of an open chunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    moment: Moment,
    chunk: usize,
    end: usize,
}

struct OpenChunk<'trace> {
    cursor: Cursor<'trace>,
    /// If it needs sorting: each entry's moment and position, the earliest last.
    sorted: Option<Vec<(Moment, usize)>>,
}

/// The events of a trace. Only the chunks that overlap in time are in memory together.
pub struct Events<'trace> {
    chunks: usize,
    /// The earliest is last.
    waiting: Vec<Waiting<'trace>>,
    open: Vec<OpenChunk<'trace>>,
    queue: BinaryHeap<Reverse<Head>>,
    current: Option<Head>,
    bookmarks: Option<&'trace mut Bookmarks>,
    warnings: Vec<Warning>,
    /// One warning of a kind is enough for a process.
    warned: HashSet<(usize, Discriminant<Problem>)>,
}

impl Trace {
    /// Starts reading: calls as they began, and notes as they were written.
    pub fn events(&self) -> Events<'_> {
        Events::new(self.processes.iter().flat_map(Waiting::all).collect(), None)
    }
}

impl<'trace> Waiting<'trace> {
    fn all(process: &'trace Process) -> impl Iterator<Item = Self> {
        process.chunks.iter().map(move |&span| Self {
            process,
            span,
            position: 0,
            earliest: process.elapsed(span.opened),
            needs_sorting: false,
        })
    }

    fn open(&self) -> std::io::Result<Cursor<'trace>> {
        let Self { process, span, mut position, .. } = *self;
        let bytes = process.read(span)?;
        // The outputs of a call may have been written after it was read.
        while position > 0
            && let Some(block @ Record { tag: Tag::Block { .. }, .. }) = Record::at(&bytes, position)
        {
            position = block.end();
        }
        Ok(Cursor { process, bytes, span, position })
    }

    /// Finds what was written later than it happened. Damage is told when the chunk is read again.
    fn look_ahead(&mut self) {
        let options = self.process.origin.as_ref().map(|origin| &origin.options);
        if options.is_some_and(|options| !options.device && !options.stacks) {
            return;
        }
        let Ok(mut cursor) = self.open() else { return };
        // Most chunks have only calls and a thread's name, which their tags tell quickly.
        while let Some(record) = Record::at(&cursor.bytes, cursor.position) {
            cursor.position = match record.tag {
                Tag::Call { .. } | Tag::Block { .. } | Tag::Return => record.end(),
                _ => match cursor.event().filter(|found| found.moment() == (found.time, 1)) {
                    Some(found) => found.end,
                    None => break,
                },
            };
        }
        while let Some((time, end)) = cursor.advance(&mut Vec::new()) {
            if let Some(moment) =
                cursor.event().map(|found| found.moment()).filter(|&moment| moment != (time, 1))
            {
                self.needs_sorting = true;
                self.earliest = self.earliest.min(self.process.elapsed(moment.0));
            }
            cursor.position = end;
        }
    }
}

impl<'trace> Events<'trace> {
    /// Reads these files in the order in which things happened: work as it began, and a stack just before its call.
    ///
    /// With bookmarks it goes on from those, and moves them. The call that a running thread is in is then read again.
    pub fn in_order(
        processes: impl IntoIterator<Item = &'trace Process>,
        bookmarks: Option<&'trace mut Bookmarks>,
    ) -> Self {
        let mut waiting = Vec::from_iter(processes.into_iter().flat_map(Waiting::all));
        for chunk in &mut waiting {
            let marks = bookmarks.as_ref().and_then(|all| all.0.get(&chunk.process.path));
            chunk.position = marks.and_then(|marks| marks.get(&chunk.span.offset)).copied().unwrap_or(0);
        }
        if bookmarks.is_some() {
            waiting
                .retain(|chunk| chunk.span.is_chunk && chunk.process.has_record(chunk.span, chunk.position));
        }
        waiting.iter_mut().for_each(Waiting::look_ahead);
        Self::new(waiting, bookmarks)
    }

    fn new(mut waiting: Vec<Waiting<'trace>>, bookmarks: Option<&'trace mut Bookmarks>) -> Self {
        waiting.sort_by_key(|chunk| Reverse(chunk.earliest));
        let (open, queue, warnings, warned) = Default::default();
        Self { chunks: waiting.len(), waiting, open, queue, current: None, bookmarks, warnings, warned }
    }

    /// The next event, which borrows from the reader.
    #[inline]
    pub fn read(&mut self) -> Option<(&'trace Process, Event<'_>)> {
        let mut chunk = self.step()?;
        while let Entry::Remark(..) = self.open[chunk].cursor.event()?.entry {
            chunk = self.step()?;
        }
        let cursor = &self.open[chunk].cursor;
        match cursor.event()?.entry {
            Entry::Call(call) => Some((cursor.process, Event::Call(call))),
            Entry::Note(note) => Some((cursor.process, Event::Note(note))),
            Entry::Remark(..) => None,
        }
    }

    /// As [`Self::read`], with remarks.
    #[inline]
    pub fn read_entry(&mut self) -> Option<(&'trace Process, Entry<'_>)> {
        let chunk = self.step()?;
        let cursor = &self.open[chunk].cursor;
        Some((cursor.process, cursor.event()?.entry))
    }

    /// How much has been read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        1.0 - self.waiting.len() as f64 / self.chunks.max(1) as f64
    }

    /// The damage met so far.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The same, for when reading is over.
    pub fn into_warnings(self) -> Vec<Warning> {
        self.warnings
    }

    /// Gives the chunk whose cursor is at the next entry.
    #[inline]
    fn step(&mut self) -> Option<usize> {
        if let Some(Head { chunk, end, .. }) = self.current.take() {
            if self.open[chunk].sorted.is_none() {
                self.pass(chunk, end);
            }
            self.enqueue(chunk);
        }
        while let Some(&next) = self.waiting.last()
            && self.queue.peek().is_none_or(|Reverse(head)| next.earliest <= head.moment.0)
        {
            self.waiting.pop();
            self.load(next);
        }
        let Reverse(head) = self.queue.pop()?;
        self.current = Some(head);
        Some(head.chunk)
    }

    /// Moves the cursor past its entry, which has that end.
    #[inline]
    fn pass(&mut self, chunk: usize, end: usize) {
        let cursor = &mut self.open[chunk].cursor;
        if let Some(Bookmarks(bookmarks)) = &mut self.bookmarks {
            let is_open = matches!(cursor.event().map(|found| found.entry), Some(Entry::Call(call)) if call.end.is_none());
            let is_last = Record::at(&cursor.bytes, end).is_none();
            let mark = if is_open && is_last && cursor.process.is_running { cursor.position } else { end };
            bookmarks.entry(cursor.process.path.clone()).or_default().insert(cursor.span.offset, mark);
        }
        cursor.position = end;
    }

    #[cold]
    fn load(&mut self, waiting: Waiting<'trace>) {
        let cursor = match waiting.open() {
            Ok(cursor) => cursor,
            Err(error) => return self.warn(waiting.process, error.into()),
        };
        let chunk = self.open.len();
        self.open.push(OpenChunk { cursor, sorted: None });
        if waiting.needs_sorting {
            let mut sorted = Vec::new();
            while let Some((_, end)) = self.advance(chunk) {
                let cursor = &self.open[chunk].cursor;
                sorted.extend(cursor.event().map(|found| (found.moment(), cursor.position)));
                self.pass(chunk, end);
            }
            sorted.sort_unstable_by_key(|&entry| Reverse(entry));
            self.open[chunk].sorted = Some(sorted);
        }
        self.enqueue(chunk);
    }

    #[inline]
    fn advance(&mut self, chunk: usize) -> Option<(u64, usize)> {
        let (cursor, mut problems) = (&mut self.open[chunk].cursor, Vec::new());
        let (process, next) = (cursor.process, cursor.advance(&mut problems));
        for problem in problems {
            self.warn(process, problem);
        }
        next
    }

    #[inline]
    fn enqueue(&mut self, chunk: usize) {
        let OpenChunk { cursor, sorted } = &mut self.open[chunk];
        let process = cursor.process;
        let next = match sorted {
            Some(sorted) => sorted.pop().inspect(|&(_, position)| cursor.position = position),
            None => self.advance(chunk).map(|(time, end)| ((time, 1), end)),
        };
        match next {
            Some(((time, turn), end)) => {
                self.queue.push(Reverse(Head { moment: (process.elapsed(time), turn), chunk, end }))
            }
            None => (self.open[chunk].cursor.bytes, self.open[chunk].sorted) = (Vec::new(), None),
        }
    }

    #[cold]
    fn warn(&mut self, process: &Process, problem: Problem) {
        if self.warned.insert((process.index, discriminant(&problem))) {
            self.warnings.push(Warning { path: process.path.clone(), whose: process.whose(), problem });
        }
    }
}
