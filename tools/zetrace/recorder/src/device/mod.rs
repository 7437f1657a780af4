//! Times kernels, copies and fills on the device, and reads counters around kernels.
//!
//! Each command borrows a [`probe::Probe`], whose events only we signal and reset. So whatever the
//! program does with its own, one of ours says when the command's timestamps can be read.
//! We never make the device wait for an event that the program did not, and so add no deadlock.
//!
//! # Safety
//! Every handle here is one that the driver gave to us or to the program, and is forgotten
//! before it is destroyed. Safety comments call such a handle live.

mod append;
mod clock;
mod counters;
mod hooks;
mod probe;
mod timer;
mod untimed;
mod work;

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use ze_tracing::tool::Tracer;

use crate::process::Errno;
use crate::thread::unrecorded;
use timer::Timer;

/// How long a call of the program's may be held up for work that should have ended.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_AT_EXIT: Duration = Duration::from_millis(100);

static METRIC_GROUP: OnceLock<String> = OnceLock::new();
/// Null or a leaked box.
static TIMER: AtomicPtr<Mutex<Timer>> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    /// Whether this thread's calls are ours although they come from no callback.
    static FINISHING: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn start(metric_group: Option<String>) {
    /// A forked child starts over: the work in flight is its parent's, and the lock may be taken.
    extern "C" fn renew() {
        // Release: pairs with the load in `with_timer`.
        TIMER.store(Box::into_raw(Box::default()), Release);
    }
    if let Some(group) = metric_group {
        _ = METRIC_GROUP.set(group);
    }
    renew();
    // SAFETY: the C library makes its allocator usable before it runs a child's handlers.
    unsafe { libc::pthread_atfork(None, None, Some(renew)) };
    if let Ok(host) = ze_tracing::Loaded::open() {
        // It lasts as long as the process.
        std::mem::forget(hooks::subscribe(append::subscribe(Tracer::builder())).enable(host));
    }
}

/// Whether the call in progress on this thread is one of ours that the layer's guard does not hide.
fn is_calling() -> bool {
    FINISHING.get()
}

fn with_timer<T>(act: impl FnOnce(&mut Timer) -> T) -> T {
    let _errno = Errno::save();
    // Acquire: pairs with the store in `start`.
    // SAFETY: `start` stored a box that is never freed before it enabled any callback.
    let timer = unsafe { &*TIMER.load(Acquire) };
    act(&mut timer.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Collects finished work until `done`, or until `patience` runs out. Other threads go on meanwhile.
fn collect_until(patience: Duration, done: impl Fn(&Timer) -> bool) {
    let began = Instant::now();
    let attempt = |timer: &mut Timer| {
        done(timer) || {
            timer.collect_all();
            done(timer)
        }
    };
    while !with_timer(attempt) && began.elapsed() < patience {
        std::thread::sleep(began.elapsed().min(Duration::from_millis(1)));
    }
}

/// Called once the driver is up, so that the handler runs before the driver's own.
fn finish_at_exit() {
    extern "C" fn finish() {
        FINISHING.set(true);
        unrecorded(|| {
            collect_until(PATIENCE_AT_EXIT, |timer| timer.is_idle(|_| true));
            with_timer(Timer::abandon_all);
        });
        FINISHING.set(false);
    }
    static ONCE: Once = Once::new();
    // SAFETY: a preloaded library is never unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(finish) });
}
