//! What the device timing of all APIs shares: how it gets beneath a call, and how a command becomes a record.

pub mod hook;
pub mod work;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::os::guard::guarded_aside;
use crate::os::unwind::is_in_signal_handler;
use crate::write::run::RunSettings;
use crate::write::thread;

pub fn is_wanted() -> bool {
    RunSettings::get().is_some_and(|run| run.settings.options.device)
}

/// How long a call of the program's may be held up for work that should have ended.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// Tries `is_done` until it is true, or `patience` has run out.
pub fn retry(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        if began.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(began.elapsed().min(Duration::from_millis(1)));
    }
    true
}

/// Work that may still be in flight when its process ends.
pub trait Unfinished {
    /// Whether the handler is registered. A forked child inherits both.
    fn is_watched() -> &'static AtomicBool;

    /// Records what has ended, and counts the rest.
    fn finish();

    /// Only once the driver is up, so that the handler runs before the driver's own.
    fn finish_at_exit() {
        extern "C" fn handler<U: Unfinished + ?Sized>() {
            let here = 0u8;
            guarded_aside(|_, _| {
                // The interrupted code may hold a lock of the driver's or of `malloc`. The file's header counts what is left.
                if !thread::is_in_call((&raw const here).addr()) && !is_in_signal_handler() {
                    U::finish();
                }
            });
        }
        // Relaxed, no partner: it guards no data.
        if !Self::is_watched().load(Relaxed) && !Self::is_watched().swap(true, Relaxed) {
            // SAFETY: a preloaded library is never unloaded.
            unsafe { libc::atexit(handler::<Self>) };
        }
    }
}
