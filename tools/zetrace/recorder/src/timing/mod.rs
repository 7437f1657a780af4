//! What the device timing of all APIs shares: how it gets beneath a call, and how a command becomes a record.

pub mod hook;
pub mod work;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::capture::stream::Stream;
use crate::os::scope::{Scope, is_in_signal_handler};
use crate::write::run::RunSettings;
use crate::write::thread;

pub fn is_wanted() -> bool {
    RunSettings::get().is_some_and(|run| run.settings.options.device)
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
            let _scope = Scope::enter();
            let is_in_call = Stream::all().iter().any(|stream| thread::current_call(&stream.sink).is_some());
            // The interrupted code may hold a lock of the driver's or of `malloc`. The file's header counts what is left.
            if !is_in_call && !is_in_signal_handler() {
                U::finish();
            }
        }
        // Relaxed, no partner: it guards no data.
        if !Self::is_watched().load(Relaxed) && !Self::is_watched().swap(true, Relaxed) {
            // SAFETY: a preloaded library is never unloaded.
            unsafe { libc::atexit(handler::<Self>) };
        }
    }
}
