//! The threads that readers work on.

use std::io;
use std::num::NonZero;
use std::thread::{self, Scope, ScopedJoinHandle};

/// As much as the main thread usually has, so that no trace can be read on one thread and not on another.
const STACK: usize = 8 << 20;
/// One thread can keep no more than this many busy with reading ahead.
const MOST_AHEAD: usize = 4;

/// Those that this process may use, which `taskset` can limit.
pub(crate) fn count() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// How many threads each of so many workers may have to read ahead of it.
pub(crate) fn to_read_ahead(workers: usize) -> usize {
    // One more than there are spare cores, so that none of those idles between two chunks.
    let cores = count() / workers.max(1);
    if cores > 1 { cores.min(MOST_AHEAD) } else { 0 }
}

pub(crate) fn pool(workers: usize) -> io::Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(workers.max(1))
        .stack_size(STACK)
        .build()
        .map_err(io::Error::other)
}

pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work)
}

pub(crate) fn join<T>(worker: ScopedJoinHandle<'_, T>) -> T {
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
