//! What the threads of a process share. A forked child starts over, and so inherits no held lock.
//!
//! Signals are blocked while a lock here is held, so a handler may `fork` or `exit` at any time.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, ptr};

use once_cell::race::OnceBox;
use ze_tracing::rt::BlockedSignals;
use zetrace_format::layout::{LARGEST_CALL, LARGEST_CHUNK};
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::Note;

use crate::chunk::Chunk;
use crate::file::TraceFile;
use crate::plan::Plans;
use crate::run::RunSettings;
use crate::scope::Scope;
use crate::{clock, heap, losses, thread};

const SMALLEST_CHUNK: usize = 4 * LARGEST_CALL;
/// After a failure, the next attempt waits this many times as long as the failed one took.
const PAUSE_FACTOR: u64 = 10;

/// Null or a leaked box.
static CURRENT: AtomicPtr<ProcessState> = AtomicPtr::new(ptr::null_mut());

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

impl ProcessState {
    fn current() -> Option<&'static Self> {
        // Acquire, for the exchange in `get`.
        // SAFETY: the box is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    pub fn is_started() -> bool {
        Self::current().is_some()
    }

    fn get() -> Result<&'static Self, Cause> {
        if let Some(process) = Self::current() {
            return Ok(process);
        }
        heap::prepare()?;
        clock::probe_counter();
        // The loser of a race leaks its own.
        let fresh = Box::into_raw(Box::default());
        // Release for the load in `current`; Acquire for the thread that won this same exchange.
        let winner = CURRENT.compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        // SAFETY: the box is never freed.
        Ok(unsafe { &*winner })
    }

    /// Runs `attempt` under the lock, on a file that is made first if need be.
    fn with_file<T>(
        &'static self,
        attempt: impl FnOnce(&'static TraceFile, &RunSettings, &mut Vec<Chunk>) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        if clock::now() < self.paused_until.load(Acquire) {
            return Err(Cause::from_code(self.failure.load(Relaxed)));
        }
        let run = RunSettings::get().ok_or(Cause::Unknown)?;
        let _signals = BlockedSignals::new();
        let mut spare = lock(&self.spare);
        let began = clock::now();
        let create = || {
            let file = TraceFile::create(run)?;
            losses::store_in(&file.header);
            // Under the lock, so that threads which start together do not each make the plans.
            Plans::get();
            Ok(Box::new(file))
        };
        let outcome = self.file.get_or_try_init(create).and_then(|file| attempt(file, run, &mut spare));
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
            self.failure.store(cause.code(), Relaxed);
            self.paused_until.store(now + PAUSE_FACTOR * (now - began), Release);
        }
        outcome
    }
}

/// A chunk with room for `needed` bytes: twice the size of the thread's `previous` one, if that can be had.
pub(crate) fn new_chunk(previous: usize, needed: usize) -> Result<Chunk, Cause> {
    let smallest = SMALLEST_CHUNK.max((Chunk::HEADER + needed).next_power_of_two());
    if smallest > LARGEST_CHUNK {
        return Err(Cause::TooLarge);
    }
    let wanted = (2 * previous).clamp(smallest, LARGEST_CHUNK);
    ProcessState::get()?.with_file(|file, run, spare| {
        if let Some(chunk) = spare.pop_if(|spare| spare.room() >= needed) {
            return Ok(chunk);
        }
        match file.grow(run, wanted) {
            Err(_) if wanted > smallest => file.grow(run, smallest),
            outcome => outcome,
        }
    })
}

/// Keeps a chunk for another thread, so that many short threads do not make a huge file.
pub(crate) fn recycle(chunk: Chunk) {
    if let Some(process) = ProcessState::current()
        && chunk.room() >= LARGEST_CALL
    {
        let _signals = BlockedSignals::new();
        lock(&process.spare).push(chunk);
    }
}

/// The file's count of device commands that have no note yet.
pub(crate) fn work_in_flight() -> Option<&'static AtomicU64> {
    let process = ProcessState::get().ok()?;
    let file = process.file.get().or_else(|| process.with_file(|file, _, _| Ok(file)).ok())?;
    Some(file.work_in_flight())
}

pub(crate) fn count_loss(what: Lost, cause: Cause) {
    let file = ProcessState::current().and_then(|process| process.file.get());
    losses::count(file.map(|file| &file.header), what, cause);
}

/// Records a message for the user, unless this process has recorded the same one.
pub(crate) fn tell_once(message: fmt::Arguments<'_>) {
    let (_scope, _signals) = (Scope::enter(), BlockedSignals::new());
    match ProcessState::get() {
        Ok(process) => {
            let message = message.to_string();
            if heap::is_short() || lock(&process.told).insert(message.clone()) {
                thread::write_note(&Note::Message(&message));
            }
        }
        Err(cause) => count_loss(Lost::Notes, cause),
    }
}

/// In a forked child: the file is the parent's, and so is the lock on the file.
pub(crate) fn forget() {
    if let Some(file) = ProcessState::current().and_then(|process| process.file.get()) {
        // SAFETY: a process's file is never dropped.
        unsafe { file.header.mapping().detach() };
    }
    // Relaxed, no partner: the child has one thread.
    CURRENT.store(ptr::null_mut(), Relaxed);
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
