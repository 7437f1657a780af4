//! The recorder's part in the start, the forks and the end of a process.

use std::cell::Cell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crate::capture::marks;
use crate::capture::stream::Stream;
use crate::os::scope::Scope;
use crate::os::{heap, libraries};
use crate::write::run::RunSettings;
use crate::write::{lanes, losses};
use crate::{apis, interface};

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = finish;

const NOT_STARTED: u8 = 0;
const STARTING: u8 = 1;
const STARTED: u8 = 2;

/// The first of these to come does the work: our constructor, and a loader that another library's constructor has started.
pub fn start() {
    static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
    thread_local!(static IS_STARTING: Cell<bool> = const { Cell::new(false) });

    // Relaxed, no partner: it only picks one thread.
    if STATE.compare_exchange(NOT_STARTED, STARTING, Relaxed, Relaxed).is_ok() {
        let _scope = Scope::enter();
        IS_STARTING.set(true);
        // This runs in every process that the command starts, so files and plans wait for the first call.
        if let Some(run) = RunSettings::join() {
            // SAFETY: the handlers take only the heap's lock, which no code holds while it can be interrupted.
            unsafe { libc::pthread_atfork(Some(heap::before_fork), Some(heap::after_fork), Some(in_child)) };
            lanes::prepare();
            Stream::open_all(&run.settings.layers, interface::recorder, apis::is_timed);
            apis::prepare(run);
        }
        // Release, for the Acquire below.
        STATE.store(STARTED, Release);
    }
    // Not for ever, since this thread may hold the dynamic linker's lock, which the other one needs.
    let began = Instant::now();
    // Acquire, for the Release above.
    while !IS_STARTING.get() && STATE.load(Acquire) != STARTED && began.elapsed() < Duration::from_secs(1) {
        std::thread::yield_now();
    }
}

/// A child starts over, since its parent's other threads may have held any lock.
extern "C" fn in_child() {
    for stream in Stream::all() {
        stream.sink.forget();
    }
    marks::OWN_SINK.forget();
    lanes::forget();
    losses::forget();
    apis::forget();
    libraries::forget();
    heap::after_fork();
}

extern "C" fn finish() {
    if let Some(run) = RunSettings::get() {
        let _scope = Scope::enter();
        if libraries::may_list() {
            apis::finish(run);
        }
        losses::print_unstored();
    }
}
