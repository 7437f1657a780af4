//! Merges the chunks of a trace into one stream.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::io;
use std::mem::{self, Discriminant, discriminant};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use crate::chunk::Span;
use crate::cursor::{Cursor, Moment};
use crate::entry::{Calls, Entry};
use crate::file::Process;
use crate::index::{Buffers, Index, Kind, Order, Place, earliest_late_entry};
use crate::warning::{Problem, Warning};

/// A smaller chunk is not worth a thread.
const LARGE_CHUNK: usize = 1 << 17;

/// How far a trace that is still being written has been read.
#[derive(Debug, Default)]
pub struct Bookmarks(HashMap<PathBuf, HashMap<u64, usize>>);

/// A chunk that is still to be read.
struct Waiting<'trace> {
    process: &'trace Process,
    span: Span,
    position: usize,
    /// Since the trace began. None of its entries is earlier.
    earliest: u64,
    order: Order,
    /// The thread that is reading it ahead.
    indexer: Option<JoinHandle<io::Result<Index>>>,
}

struct OpenChunk<'trace> {
    process: &'trace Process,
    /// Counts the chunks as they are opened, which settles a tie.
    serial: usize,
    cursor: Cursor,
    places: Vec<Place>,
    /// Which of those it is at.
    current: usize,
}

impl OpenChunk<'_> {
    fn entry(&self) -> Option<Entry<'_>> {
        match self.places[self.current] {
            Place { kind: Kind::Call(_), .. } => {
                Some(Entry::Calls(Calls::new(&self.cursor, &self.places[self.current..=self.current])))
            }
            Place { position, .. } => self.cursor.note_or_remark(position as usize).map(|found| found.entry),
        }
    }
}

/// An open chunk that waits for the time of its entry. The earliest is the greatest.
struct Head<'trace> {
    key: Reverse<(Moment, usize)>,
    chunk: Box<OpenChunk<'trace>>,
}

impl<'trace> Head<'trace> {
    fn of(chunk: Box<OpenChunk<'trace>>) -> Self {
        let (time, turn) = chunk.places[chunk.current].moment();
        Self { key: Reverse(((chunk.process.elapsed(time), turn), chunk.serial)), chunk }
    }
}

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Head<'_> {}

/// The events of a trace. Only the chunks that overlap in time are in memory together.
pub struct Events<'trace> {
    chunks: usize,
    /// The earliest is last.
    waiting: Vec<Waiting<'trace>>,
    /// How many of those may be read ahead, each on a thread of its own.
    ahead: usize,
    queue: BinaryHeap<Head<'trace>>,
    /// The chunk of the entry that was read last.
    current: Option<Box<OpenChunk<'trace>>>,
    /// Until this time no other chunk has an entry.
    alone_until: u64,
    spare: Buffers,
    bookmarks: Option<&'trace mut Bookmarks>,
    warnings: Vec<Warning>,
    /// One warning of a kind is enough for a process.
    warned: HashSet<(usize, Discriminant<Problem>)>,
}

impl<'trace> Waiting<'trace> {
    fn all(process: &'trace Process) -> impl Iterator<Item = Self> {
        process.chunks.iter().map(move |&span| Self {
            process,
            span,
            position: 0,
            earliest: process.elapsed(span.opened),
            order: Order::AsWritten,
            indexer: None,
        })
    }

    /// Finds what was written later than it happened.
    fn look_ahead(&mut self) {
        let options = self.process.origin.as_ref().map(|origin| &origin.options);
        if options.is_none_or(|options| options.device || options.stacks)
            && let Some(time) = earliest_late_entry(self.process.chunk(self.span), self.position)
        {
            self.order = Order::AsHappened;
            self.earliest = self.earliest.min(self.process.elapsed(time));
        }
    }

    fn indexing(&self, spare: &mut Buffers) -> impl FnOnce() -> io::Result<Index> + Send + 'static {
        let (chunk, position, order) = (self.process.chunk(self.span), self.position, self.order);
        let buffers = mem::take(spare);
        move || Index::build(chunk, position, order, buffers)
    }

    fn start_indexer(&mut self, spare: &mut Buffers) {
        if self.indexer.is_none() && self.span.length >= LARGE_CHUNK {
            // Without a thread, the reader does the work itself.
            self.indexer = thread::Builder::new().spawn(self.indexing(spare)).ok();
        }
    }

    fn index(self, spare: &mut Buffers) -> io::Result<Index> {
        match self.indexer {
            Some(indexer) => indexer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => self.indexing(spare)(),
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
        if let Some(Bookmarks(bookmarks)) = &bookmarks {
            for chunk in &mut waiting {
                let marks = bookmarks.get(&chunk.process.path);
                chunk.position = marks.and_then(|marks| marks.get(&chunk.span.offset)).copied().unwrap_or(0);
            }
            waiting.retain(|it| it.span.is_chunk && it.process.chunk(it.span).has_record(it.position));
        }
        waiting.iter_mut().for_each(Waiting::look_ahead);
        waiting.sort_by_key(|chunk| Reverse(chunk.earliest));
        let (queue, spare, warnings, warned) = Default::default();
        let chunks = waiting.len();
        Self {
            chunks,
            waiting,
            ahead: 0,
            queue,
            current: None,
            alone_until: 0,
            spare,
            bookmarks,
            warnings,
            warned,
        }
    }

    /// Has up to this many other threads read and check the coming chunks.
    pub fn reading_ahead(self, threads: usize) -> Self {
        Self { ahead: threads, ..self }
    }

    /// The next entry, which borrows from the reader. Calls that follow one another come together, up to `most`.
    pub fn read_many(&mut self, most: usize) -> Option<(&'trace Process, Entry<'_>)> {
        self.advance()?;
        let chunk = self.current.as_deref_mut()?;
        let (process, first) = (chunk.process, chunk.current);
        if let Kind::Other(_) = chunk.places[first].kind {
            return Some((process, chunk.entry()?));
        }
        let follows = |place: &&Place| {
            matches!(place.kind, Kind::Call(_)) && process.elapsed(place.time) < self.alone_until
        };
        chunk.current +=
            chunk.places[first + 1..].iter().take(most.saturating_sub(1)).take_while(follows).count();
        Some((process, Entry::Calls(Calls::new(&chunk.cursor, &chunk.places[first..=chunk.current]))))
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

    /// Moves to the next entry, which is then the current chunk's current one.
    fn advance(&mut self) -> Option<()> {
        if let Some(OpenChunk { process, places, current, .. }) = self.current.as_deref_mut()
            && places.get(*current + 1).is_some_and(|next| process.elapsed(next.time) < self.alone_until)
        {
            *current += 1;
            return Some(());
        }
        if let Some(mut chunk) = self.current.take_if(|chunk| chunk.current + 1 < chunk.places.len()) {
            chunk.current += 1;
            self.queue.push(Head::of(chunk));
        }
        if let Some(ended) = self.current.take() {
            self.spare = Buffers { bytes: ended.cursor.bytes, places: ended.places };
        }
        while let Some(next) = self.waiting.pop_if(|next| next.earliest <= earliest_in(&self.queue)) {
            self.load(next);
        }
        self.current = self.queue.pop().map(|head| head.chunk);
        self.alone_until =
            earliest_in(&self.queue).min(self.waiting.last().map_or(u64::MAX, |next| next.earliest));
        self.current.as_ref().map(drop)
    }

    #[cold]
    fn load(&mut self, waiting: Waiting<'trace>) {
        for coming in self.waiting.iter_mut().rev().take(self.ahead) {
            coming.start_indexer(&mut self.spare);
        }
        let (process, offset) = (waiting.process, waiting.span.offset);
        let Index { cursor, places, problems, bookmark } = match waiting.index(&mut self.spare) {
            Ok(index) => index,
            Err(error) => return self.warn(process, error.into()),
        };
        for problem in problems {
            self.warn(process, problem);
        }
        if let Some(Bookmarks(bookmarks)) = &mut self.bookmarks {
            bookmarks.entry(process.path.clone()).or_default().insert(offset, bookmark);
        }
        if !places.is_empty() {
            let serial = self.chunks - self.waiting.len();
            self.queue.push(Head::of(Box::new(OpenChunk { process, serial, cursor, places, current: 0 })));
        }
    }

    #[cold]
    fn warn(&mut self, process: &Process, problem: Problem) {
        if self.warned.insert((process.index, discriminant(&problem))) {
            self.warnings.push(Warning { path: process.path.clone(), whose: process.whose(), problem });
        }
    }
}

fn earliest_in(queue: &BinaryHeap<Head<'_>>) -> u64 {
    queue.peek().map_or(u64::MAX, |Head { key: Reverse(((time, _), _)), .. }| *time)
}
