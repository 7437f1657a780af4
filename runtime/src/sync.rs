//! The primitives under `site`, `hazard` and `registry`.
//!
//! `tests/loom` compiles those three files against its own version of this
//! module, so that the model checker runs the code that ships.

use std::time::Duration;

pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, fence};
pub(crate) use std::sync::{Mutex, MutexGuard};

/// This many threads are traced before the slot table has to allocate.
pub(crate) const SLOTS_PER_BLOCK: usize = 64;

/// Lets calls in flight finish: yields at first, then sleeps.
pub(crate) fn pause(attempt: u32) {
    if attempt < 16 {
        std::thread::yield_now();
    } else {
        // Unlike `nanosleep`, a futex wait is no cancellation point.
        std::thread::park_timeout(Duration::from_micros(attempt.min(200).into()) * 5);
    }
}

/// A `const fn` here, and a plain one under loom, whose types have no `const` constructors.
macro_rules! constructor {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        $(#[$attribute])* $visibility const fn $($rest)*
    };
}

/// An array of fresh values, for use in a `constructor!`.
macro_rules! repeat {
    ($value:expr) => {
        [const { $value }; _]
    };
}

pub(crate) use {constructor, repeat};
