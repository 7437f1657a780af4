//! Writes one stream in the order of time on several cores.
//!
//! What an event means depends on all before it, but following events is cheap beside putting them into words. So every
//! worker follows the whole trace, and the workers take turns at writing a batch of events. The output is the same for any number of them.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{mem, thread};

use zetrace_format::{Events, Process, Warning};

use super::share::Share;
use super::state::Depth;
use super::walk::{Visit, Walk};
use crate::read::{Reader, is_running, losses};
use crate::show::progress::Progress;
use crate::system::cores;

/// With more, following the events would be most of the work.
const MOST_WORKERS: usize = 8;
/// Each worker holds a chunk of every file, so all of them together take no more files than this.
const MOST_FILES: usize = 512;
/// In bytes of records.
const LEAST_FOR_A_WORKER: u64 = 1 << 18;

/// One worker's end of the stream. What it writes out of its turn is dropped.
pub(crate) struct Turn {
    /// The current batch so far.
    pub bytes: Vec<u8>,
    pub batch: u64,
    /// Whether this worker writes the current batch.
    pub is_mine: bool,
    batches: SyncSender<Vec<u8>>,
}

impl Turn {
    /// For each [`Seen::Batch`](crate::model::walk::Seen::Batch).
    pub fn begin_batch(&mut self, share: Share) -> io::Result<()> {
        self.end_batch()?;
        (self.batch, self.is_mine) = (share.batch(), share.is_mine());
        Ok(())
    }

    fn end_batch(&mut self) -> io::Result<()> {
        if !self.is_mine {
            self.bytes.clear();
            return Ok(());
        }
        let fresh = Vec::with_capacity(self.bytes.len() * 9 / 8);
        self.batches.send(mem::replace(&mut self.bytes, fresh)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// A worker's way through the trace.
pub(crate) struct Pass<'a, 'trace> {
    reader: &'trace Reader,
    threads_ahead: usize,
    is_first: bool,
    share: &'a mut Share,
}

impl<'trace> Pass<'_, 'trace> {
    /// All processes together. Gives the damage that it met.
    pub fn walk(self, depth: Depth, mut visit: impl Visit<'trace>) -> io::Result<Vec<Warning>> {
        let Self { reader, threads_ahead, is_first, share } = self;
        let (processes, mut walk) = (Vec::from_iter(reader.processes()), Walk::new(depth));
        let mut progress = Progress::new(reader.shows_progress && is_first);
        let events = Events::in_order(processes.iter().copied(), None).reading_ahead(threads_ahead);
        walk.share = *share;
        let damage = walk.read(reader, events, &mut visit, |done| progress.show(done))?;
        walk.finish(reader, &processes, &mut visit)?;
        *share = walk.share;
        drop(progress);
        if is_first {
            losses::tell_all(&damage);
        }
        Ok(damage)
    }
}

/// How many workers are of use.
pub(crate) fn workers_for(reader: &Reader) -> usize {
    // Two workers would find different events in a trace that grows.
    if is_running(&reader.trace) {
        return 1;
    }
    let by_size = reader.processes().map(Process::size).sum::<u64>() / LEAST_FOR_A_WORKER;
    let by_files = MOST_FILES / reader.processes().count().max(1);
    cores::count().min(MOST_WORKERS).min(by_size as usize).min(by_files).max(1)
}

/// Has that many workers run `work`, and writes their batches in order. Gives what each returns.
pub(crate) fn write<'trace, R: Send>(
    reader: &'trace Reader,
    workers: usize,
    out: &mut impl Write,
    work: impl Fn(Pass<'_, 'trace>, &mut Turn) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let (work, threads_ahead) = (&work, cores::to_read_ahead(workers));
    thread::scope(|scope| {
        let (mut threads, mut receivers) = (Vec::new(), Vec::new());
        for worker in 0..workers {
            let (batches, receiver) = sync_channel(2);
            let is_first = worker == 0;
            receivers.push(receiver);
            threads.push(cores::spawn(scope, move || {
                let mut share = Share::new(worker, workers);
                let mut turn = Turn { bytes: Vec::new(), batch: 0, is_mine: is_first, batches };
                let result = work(Pass { reader, threads_ahead, is_first, share: &mut share }, &mut turn)?;
                turn.end_batch()?;
                io::Result::Ok((share.events, result))
            })?);
        }
        for receiver in receivers.iter().cycle() {
            let Ok(batch) = receiver.recv() else { break };
            out.write_all(&batch)?;
        }
        drop(receivers);
        // A worker whose batch found no taker has seen more events than another.
        let changed = || io::Error::other("the trace changed while it was read");
        let (mut counts, mut results) = (Vec::new(), Vec::new());
        for thread in threads {
            let (count, result) = cores::join(thread)
                .map_err(|error| if error.kind() == io::ErrorKind::BrokenPipe { changed() } else { error })?;
            counts.push(count);
            results.push(result);
        }
        if counts.iter().all(|&count| count == counts[0]) { Ok(results) } else { Err(changed()) }
    })
}
