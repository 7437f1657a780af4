//! The file of one API, and what the threads of a process share for it. A forked child starts over.
//!
//! All here is for a thread that is guarded and aside, so a signal handler may `fork` or `exit` at any time.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use once_cell::race::OnceBox;
use zetrace_format::layout::{LARGEST_CALL, LARGEST_CHUNK};
use zetrace_format::loss::{Cause, Lost};

use super::chunk::Chunk;
use super::file::{Contents, TraceFile};
use super::losses;
use super::run::RunSettings;
use crate::os::shared::{PerProcess, lock};
use crate::os::{clock, forks, heap};

/// What a thread's name takes at the start of its records.
pub const ROOM_FOR_NAME: usize = 64;
const SMALLEST_CHUNK: usize = 4 * LARGEST_CALL;
/// After a failure, the next attempt waits this many times as long as the failed one took.
const PAUSE_FACTOR: u64 = 10;

/// When this process made its first file, or zero. Relaxed, no partner: it guards no data.
static INSTANCE: AtomicU64 = AtomicU64::new(0);

/// Whose calls a file holds.
pub trait Source: Sync {
    /// As a file stores it. The first call makes it. `None` if it cannot be read.
    fn packed_schema(&self) -> Option<&[u8]>;

    /// Whether making it takes the dynamic linker's lock.
    fn asks_a_library(&self) -> bool {
        false
    }
}

pub struct Sink {
    pub api: &'static str,
    is_timed: bool,
    /// The file of the API's loader, once that is known.
    pub loader: OnceBox<Option<PathBuf>>,
    source: &'static dyn Source,
    process: PerProcess<ProcessState>,
}

#[derive(Default)]
struct ProcessState {
    file: OnceBox<TraceFile>,
    /// Chunks with room, left by threads that have ended. Its lock is also the turn to make or grow the file.
    spare: Mutex<Vec<Chunk>>,
    told: Mutex<BTreeSet<String>>,
    /// When to try again after a failure. Release and Acquire, so that `failure` is seen with it.
    paused_until: AtomicU64,
    /// The code of that failure's cause.
    failure: AtomicU32,
}

impl Sink {
    pub const fn new(api: &'static str, is_timed: bool, source: &'static dyn Source) -> Self {
        Self { api, is_timed, loader: OnceBox::new(), source, process: PerProcess::new() }
    }

    pub fn is_started(&self) -> bool {
        self.process.get().is_some()
    }

    fn started_state(&self) -> Result<&'static ProcessState, Cause> {
        heap::prepare()?;
        Ok(self.process.get_or_make(|| {
            clock::probe_counter();
            ProcessState::default()
        }))
    }

    fn file(&self) -> Option<&'static TraceFile> {
        self.process.get()?.file.get()
    }

    /// Runs `attempt` under the lock, on a file that is made first if need be.
    fn with_file<T>(
        &self,
        attempt: impl FnOnce(&'static TraceFile, &RunSettings, &mut Vec<Chunk>) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let process = self.started_state()?;
        if clock::now() < process.paused_until.load(Acquire) {
            return Err(Cause::from_code(process.failure.load(Relaxed)));
        }
        let run = RunSettings::get().ok_or(Cause::Unknown)?;
        if process.file.get().is_none() {
            heap::check_room()?;
        }
        // Under the dynamic linker's lock, a constructor may be waiting for ours.
        if self.source.asks_a_library() {
            self.source.packed_schema();
        }
        let mut spare = lock(&process.spare);
        // Under the lock, so that threads which start together do not each make the schema.
        let schema = self.source.packed_schema().ok_or(Cause::Unknown)?;
        let began = clock::now();
        let create = || {
            let instance = INSTANCE.compare_exchange(0, began, Relaxed, Relaxed).err().unwrap_or(began);
            let loader = self.loader.get().and_then(Option::as_deref);
            let file = TraceFile::create(
                run,
                &Contents { api: self.api, is_timed: self.is_timed, schema, loader },
                instance,
            )?;
            losses::store_in(&file.header);
            Ok(Box::new(file))
        };
        let outcome = process.file.get_or_try_init(create).and_then(|file| attempt(file, run, &mut spare));
        // A lack of descriptors or memory is cheap to find, and may end with the program's next statement.
        let is_brief = |cause| {
            [libc::EMFILE, libc::ENFILE, libc::ENOMEM]
                .map(|errno| Cause::System(errno as u16))
                .contains(&cause)
        };
        if let Err(cause) = outcome
            && !is_brief(cause)
        {
            let now = clock::now();
            process.failure.store(cause.code(), Relaxed);
            process.paused_until.store(now + PAUSE_FACTOR * (now - began), Release);
        }
        outcome
    }

    /// A chunk with this capacity and room: twice the size of the lane's `previous` one, if that can be had.
    pub fn new_chunk(&self, previous: usize, capacity: usize, room: usize) -> Result<Chunk, Cause> {
        let smallest = SMALLEST_CHUNK.max((Chunk::HEADER + capacity).next_power_of_two());
        if smallest > LARGEST_CHUNK {
            return Err(Cause::TooLarge);
        }
        let wanted = (2 * previous).clamp(smallest, LARGEST_CHUNK);
        self.with_file(|file, run, spare| {
            let mut chunk = match spare.pop_if(|spare| spare.capacity() >= capacity) {
                Some(chunk) => chunk,
                None => match file.grow(run, wanted) {
                    Err(_) if wanted > smallest => file.grow(run, smallest)?,
                    outcome => outcome?,
                },
            };
            if chunk.room() < room {
                file.reserve_rest(run, &mut chunk)?;
            }
            Ok(chunk)
        })
    }

    /// Turns all of the chunk's capacity into room.
    pub fn reserve_rest(&self, chunk: &mut Chunk) -> Result<(), Cause> {
        self.with_file(|file, run, _| file.reserve_rest(run, chunk))
    }

    /// Keeps a chunk for another thread, so that many short threads do not make a huge file.
    pub fn recycle(&self, chunk: Chunk) {
        if let Some(process) = self.process.get()
            && chunk.capacity() >= LARGEST_CALL + ROOM_FOR_NAME
        {
            lock(&process.spare).push(chunk);
        }
    }

    /// The file's count of device commands that have no note yet.
    pub fn work_in_flight(&self) -> Option<&'static AtomicU64> {
        Some(self.file().or_else(|| self.with_file(|file, _, _| Ok(file)).ok())?.work_in_flight())
    }

    /// For any thread.
    #[cold]
    pub fn count_loss(&self, what: Lost, cause: Cause) {
        // A child that has not settled yet has no file.
        let own = self.file().filter(|_| forks::generation() != 0);
        losses::count(own.map(|file| &file.header), what, cause);
    }

    /// Whether this process has not been told this before.
    pub fn is_news(&self, message: &str) -> Result<bool, Cause> {
        let process = self.started_state()?;
        Ok(heap::is_short() || lock(&process.told).insert(message.into()))
    }

    /// In a forked child: the file is the parent's, and so is the lock on the file.
    pub fn forget(&self) {
        // Relaxed, no partner: the child has one thread.
        INSTANCE.store(0, Relaxed);
        self.process.forget();
    }
}
