//! The primitives under `site`, `hazard`, `registry` and Level Zero's `hook`.
//!
//! `tests/loom` compiles those files against its own version of this
//! module, so that the model checker runs the code that ships.

use std::ops::{Deref, DerefMut};
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

pub(crate) use crate::os::fences::{heavy as heavy_fence, light as light_fence};
use crate::os::memory::{Unread, read_word};
use crate::os::threads::{sleep, stack_pointer_of};
use crate::os::{BlockedSignals, aside};

/// This many threads are traced before the slot table has to allocate.
pub(crate) const SLOTS_PER_BLOCK: usize = 64;

/// A destroy may give up on a call after this many pauses, which take about a second.
pub(crate) const PATIENCE: u32 = 1000;

/// No signal handler runs on the thread that holds this lock, so a handler may `fork` or `exit`.
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

/// The fields drop in this order.
pub(crate) struct MutexGuard<'a, T> {
    guard: std::sync::MutexGuard<'a, T>,
    _signals: BlockedSignals,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let _signals = BlockedSignals::new();
        MutexGuard { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _signals }
    }

    pub fn is_locked(&self) -> bool {
        matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// Lets calls in flight finish: yields at first, then sleeps.
pub(crate) fn pause(attempt: u32) {
    if attempt < 16 {
        std::thread::yield_now();
    } else {
        sleep(Duration::from_micros(attempt.min(200).into()) * 5);
    }
}

/// Whether another thread is surely outside the call whose frame had this mark: the mark is gone, or the thread
/// waits further up its stack.
pub(crate) fn has_left(task: usize, frame: usize, mark: usize) -> bool {
    let is_gone = read_word(frame).map_or_else(|why| why == Unread::Absent, |found| found != mark);
    is_gone || aside(|_| stack_pointer_of(task as _)).is_some_and(|pointer| pointer > frame)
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
