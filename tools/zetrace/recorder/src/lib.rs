//! The library that `zetrace run` preloads: an ordinary tracer, which appends each call to a mapped file.
//!
//! A finished record is in the kernel's page cache, so it outlives the process however
//! that ends. Nothing is flushed at exit, and no signal is caught.

mod apis;
mod attach;
mod calls;
mod capture;
mod chunk;
mod clock;
mod device;
mod file;
mod header;
mod heap;
mod itt;
mod lanes;
mod libraries;
mod loader;
mod lookups;
mod losses;
mod opencl;
mod pause;
mod peek;
mod plan;
mod polls;
mod process;
mod quick;
mod run;
mod running;
mod scope;
mod stacks;
mod stream;
mod thread;
mod timed;

use std::cell::Cell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use zetrace_format::origin::Api;

use crate::run::RunSettings;
use crate::scope::Scope;

ze_tracing::rt::preloaded_library!(on_load: start, redirect: loader::redirect);

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = finish;

const NOT_STARTED: u8 = 0;
const STARTING: u8 = 1;
const STARTED: u8 = 2;

/// Attaches to Level Zero's layer, and says whether this process's calls to that are recorded. The first of these to come does the
/// work: our constructor, and a loader that another library's constructor has started.
fn start() -> bool {
    static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
    thread_local!(static IS_STARTING: Cell<bool> = const { Cell::new(false) });

    // Relaxed, no partner: it only picks one thread.
    if STATE.compare_exchange(NOT_STARTED, STARTING, Relaxed, Relaxed).is_ok() {
        let _scope = Scope::enter();
        IS_STARTING.set(true);
        // This runs in every process that the command starts, so files and plans wait for the first call.
        if let Some(run) = RunSettings::join() {
            prepare(run);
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
    RunSettings::get().is_some_and(|run| run.settings.options.has(Api::LevelZero))
}

fn prepare(run: &RunSettings) {
    /// A child starts over, since its parent's other threads may have held any lock.
    extern "C" fn in_child() {
        process::forget();
        lanes::forget();
        losses::forget();
        opencl::forget();
        libraries::forget();
        heap::after_fork();
    }
    // SAFETY: the handlers take only the heap's lock, which no code holds while it can be interrupted.
    unsafe { libc::pthread_atfork(Some(heap::before_fork), Some(heap::after_fork), Some(in_child)) };
    lanes::prepare();
    apis::check(run);
    let options = &run.settings.options;
    if !options.has(Api::LevelZero) {
        return;
    }
    loader::prepare();
    if options.device {
        device::start(options.metrics.clone());
    }
    attach::attach(run);
}

extern "C" fn finish() {
    if let Some(run) = RunSettings::get() {
        let _scope = Scope::enter();
        if libraries::may_list() {
            apis::check(run);
            if run.settings.options.has(Api::LevelZero) {
                loader::check_layers();
            }
        }
        losses::print_unstored();
    }
}
