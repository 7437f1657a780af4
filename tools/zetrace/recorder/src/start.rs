//! The recorder's part in the start, the forks and the end of a process.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

use crate::capture::stream::Stream;
use crate::capture::{failures, marks};
use crate::os::aside::aside;
use crate::os::local::Local;
use crate::os::{forks, heap, libraries};
use crate::write::run::RunSettings;
use crate::write::{losses, state};
use crate::{apis, interface, watched};

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = finish;

const NOT_STARTED: u8 = 0;
const STARTING: u8 = 1;
const STARTED: u8 = 2;

/// The first of these to come does the work: our constructor, and a loader that another library's constructor has started.
pub fn start() {
    static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
    /// Relaxed, no partner: only the starting thread finds itself here.
    static STARTER: AtomicUsize = AtomicUsize::new(0);
    let this_thread = std::ptr::from_ref(Local::get()).addr();
    // Relaxed, no partner: it only picks one thread.
    if STATE.compare_exchange(NOT_STARTED, STARTING, Relaxed, Relaxed).is_ok() {
        STARTER.store(this_thread, Relaxed);
        aside(join_run);
        // Release, for the Acquire below.
        STATE.store(STARTED, Release);
    }
    // Not for ever, since this thread may hold the dynamic linker's lock, which the other one needs.
    let began = Instant::now();
    // Acquire, for the Release above.
    while STATE.load(Acquire) != STARTED
        && STARTER.load(Relaxed) != this_thread
        && began.elapsed() < Duration::from_secs(1)
    {
        std::thread::yield_now();
    }
}

/// This runs in every process that the command starts, so files, plans and handlers wait for the first call.
fn join_run() {
    watched::prepare();
    let Some(run) = RunSettings::join() else { return };
    // SAFETY: the handlers take only the heap's lock, which no code holds while it can be interrupted.
    unsafe { libc::pthread_atfork(Some(heap::before_fork), Some(heap::after_fork), Some(in_child)) };
    forks::on_fork(&(forget as fn()));
    state::prepare();
    failures::prepare(&run.settings.failures);
    Stream::open_all(&run.settings.layers, interface::recorder, apis::is_timed);
    apis::prepare(run);
}

extern "C" fn in_child() {
    let _signals = heap::unlock_after_fork();
    libraries::forget();
    forks::in_child();
}

/// A child starts over, since its parent's other threads may have held any lock.
fn forget() {
    for stream in Stream::all() {
        stream.sink.forget();
    }
    marks::OWN_SINK.forget();
    failures::forget();
    losses::forget();
    apis::forget();
}

extern "C" fn finish() {
    let Some(run) = RunSettings::get() else { return };
    aside(|| {
        if libraries::may_list() {
            apis::finish(run);
        }
        losses::print_unstored();
    });
}
