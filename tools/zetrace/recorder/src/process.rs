//! What the threads of a process share for one API. A forked child starts over, and so inherits no held lock.
//!
//! Signals are blocked while a lock here is held, so a handler may `fork` or `exit` at any time.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, ptr};

use once_cell::race::OnceBox;
use ze_tracing::rt::BlockedSignals;
use zetrace_format::layout::{LARGEST_CALL, LARGEST_CHUNK};
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::Note;

use crate::chunk::Chunk;
use crate::file::TraceFile;
use crate::run::RunSettings;
use crate::scope::Scope;
use crate::stream::Stream;
use crate::{clock, heap, losses};

const SMALLEST_CHUNK: usize = 4 * LARGEST_CALL;
/// After a failure, the next attempt waits this many times as long as the failed one took.
const PAUSE_FACTOR: u64 = 10;

/// When this process made its first file, or zero. Relaxed, no partner: it guards no data.
static INSTANCE: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(crate) struct ProcessState {
    file: OnceBox<TraceFile>,
    /// Chunks with room, left by threads that have ended. Its lock is also the turn to make or grow the file.
    spare: Mutex<Vec<Chunk>>,
    told: Mutex<BTreeSet<String>>,
    /// When to try again after a failure. Release and Acquire, so that `failure` is seen with it.
    paused_until: AtomicU64,
    /// The code of that failure's cause.
    failure: AtomicU32,
}

impl Stream {
    fn state(&self) -> Option<&'static ProcessState> {
        // Acquire, for the exchange in `started_state`.
        // SAFETY: the box is never freed.
        unsafe { self.process.load(Acquire).as_ref() }
    }

    pub fn is_started(&self) -> bool {
        self.state().is_some()
    }

    fn started_state(&self) -> Result<&'static ProcessState, Cause> {
        if let Some(process) = self.state() {
            return Ok(process);
        }
        heap::prepare()?;
        clock::probe_counter();
        // The loser of a race leaks its own.
        let fresh = Box::into_raw(Box::default());
        // Release for the load in `state`; Acquire for the thread that won this same exchange.
        let winner =
            self.process.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        // SAFETY: the box is never freed.
        Ok(unsafe { &*winner })
    }

    fn file(&self) -> Option<&'static TraceFile> {
        self.state()?.file.get()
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
        let _signals = BlockedSignals::new();
        // Asking a running library takes the dynamic linker's lock, under which a constructor may be waiting for ours.
        if self.layer.as_ref().is_some_and(|layer| layer.ask.is_some()) {
            self.plans();
        }
        let mut spare = lock(&process.spare);
        // Under the lock, so that threads which start together do not each make the plans.
        let plans = self.plans().ok_or(Cause::Unknown)?;
        let began = clock::now();
        let create = || {
            let instance = INSTANCE.compare_exchange(0, began, Relaxed, Relaxed).err().unwrap_or(began);
            let file = TraceFile::create(run, plans, instance)?;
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
        if let Some(process) = self.state()
            && chunk.capacity() >= LARGEST_CALL
        {
            let _signals = BlockedSignals::new();
            lock(&process.spare).push(chunk);
        }
    }

    /// The file's count of device commands that have no note yet.
    pub fn work_in_flight(&self) -> Option<&'static AtomicU64> {
        Some(self.file().or_else(|| self.with_file(|file, _, _| Ok(file)).ok())?.work_in_flight())
    }

    #[cold]
    pub fn count_loss(&self, what: Lost, cause: Cause) {
        losses::count(self.file().map(|file| &file.header), what, cause);
    }

    /// Records a message for the user, unless this process has recorded the same one.
    pub fn tell_once(&'static self, message: fmt::Arguments<'_>) {
        let (_scope, _signals) = (Scope::enter(), BlockedSignals::new());
        match self.started_state() {
            Ok(process) => {
                let message = message.to_string();
                if heap::is_short() || lock(&process.told).insert(message.clone()) {
                    self.write_note(&Note::Message(&message));
                }
            }
            Err(cause) => self.count_loss(Lost::Notes, cause),
        }
    }
}

/// In a forked child: the files are the parent's, and so are the locks on the files.
pub(crate) fn forget() {
    // Relaxed, no partner: the child has one thread.
    INSTANCE.store(0, Relaxed);
    for stream in Stream::all() {
        if let Some(file) = stream.file() {
            // SAFETY: a process's file is never dropped.
            unsafe { file.header.mapping().detach() };
        }
        stream.process.store(ptr::null_mut(), Relaxed);
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
