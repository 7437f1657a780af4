//! What the threads of a process share. A forked child starts over, and so inherits no held lock.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use zetrace_format::layout::{LARGEST_CALL, LARGEST_CHUNK};
use zetrace_format::note::Note;

use crate::chunk::Chunk;
use crate::file::TraceFile;
use crate::plan::Plans;
use crate::{clock, thread};

const SMALLEST_CHUNK: usize = 4 * LARGEST_CALL;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
/// Null or a leaked box.
static CURRENT: AtomicPtr<OnceLock<Option<Process>>> = AtomicPtr::new(ptr::null_mut());

pub(crate) struct Process {
    pub plans: &'static Plans,
    file: TraceFile,
    /// Relaxed: it guards no data.
    full: AtomicBool,
    /// Chunks with room, left by threads that have ended. Its lock is also the turn to grow the file.
    spare: Mutex<Vec<Chunk>>,
    told: Mutex<BTreeSet<String>>,
}

/// Says where files go, once, before any call.
pub(crate) fn prepare(folder: PathBuf) {
    extern "C" fn in_child() {
        // Relaxed: the child has one thread.
        CURRENT.store(ptr::null_mut(), Relaxed);
        thread::forget();
    }
    _ = FOLDER.set(folder);
    // SAFETY: the handler only stores to memory and unmaps.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

impl Process {
    /// `None` if there is nowhere to write.
    pub fn get() -> Option<&'static Self> {
        // Acquire: pairs with the exchange that published the box.
        let mut cell = CURRENT.load(Acquire);
        if cell.is_null() {
            // The loser of a race leaks an empty cell.
            let fresh = Box::into_raw(Box::default());
            cell = CURRENT.compare_exchange(cell, fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        }
        // SAFETY: the box is never freed.
        unsafe { &*cell }.get_or_init(Self::start).as_ref()
    }

    fn start() -> Option<Self> {
        clock::probe_counter();
        let plans = Plans::get()?;
        let file = TraceFile::create(FOLDER.get()?).ok()?;
        Some(Self { plans, file, full: false.into(), spare: Mutex::default(), told: Mutex::default() })
    }

    /// Replaces a chunk that lacks `needed` bytes with a larger one, or counts one record as dropped.
    pub fn renew(&self, chunk: &mut Option<Chunk>, needed: usize) {
        let size = chunk.take().map_or(SMALLEST_CHUNK, |old| (2 * old.size()).min(LARGEST_CHUNK));
        let size = size.max((Chunk::HEADER + needed).next_power_of_two());
        if size <= LARGEST_CHUNK && !self.full.load(Relaxed) {
            let mut spare = lock(&self.spare);
            *chunk = spare.pop_if(|spare| spare.room() >= needed).or_else(|| self.grow(size));
        }
        if chunk.is_none() {
            self.file.count_dropped();
        }
    }

    fn grow(&self, size: usize) -> Option<Chunk> {
        let grown = self.file.grow(size);
        // A lack of descriptors or of memory may pass.
        let passing = |error: &std::io::Error| {
            matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM))
        };
        self.full.fetch_or(grown.as_ref().is_err_and(|error| !passing(error)), Relaxed);
        grown.ok()
    }

    /// Records a message for the user, unless this process has recorded the same one.
    pub fn tell_once(&self, message: String) {
        if lock(&self.told).insert(message.clone()) {
            thread::write_note(&Note::Message(&message));
        }
    }

    /// Keeps a chunk for another thread, so that many short threads do not make a huge file.
    pub fn recycle(&self, chunk: Chunk) {
        if chunk.room() >= LARGEST_CALL {
            lock(&self.spare).push(chunk);
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
