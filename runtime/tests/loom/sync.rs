//! Loom's stand-in for `src/core/sync.rs`.

use std::cell::Cell;
use std::sync::atomic::Ordering;

pub(crate) use loom::sync::MutexGuard;
pub(crate) use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub fn is_locked(&self) -> bool {
        self.0.try_lock().is_err()
    }
}

/// So that a second thread already makes the table grow.
pub(crate) const SLOTS_PER_BLOCK: usize = 1;

pub(crate) const PATIENCE: u32 = 1;

loom::thread_local!(static WEAKENED: Cell<bool> = Cell::new(false));

/// From now on, this thread's fences are `AcqRel`, whatever the code asks for.
pub(crate) fn weaken_fences() {
    WEAKENED.with(|weakened| weakened.set(true));
}

/// Together, the light fence and the heavy one act as two `SeqCst` fences do.
pub(crate) fn light_fence() {
    loom::sync::atomic::fence(if WEAKENED.with(Cell::get) { Ordering::AcqRel } else { Ordering::SeqCst });
}

pub(crate) use self::light_fence as heavy_fence;

pub(crate) fn pause(_attempt: u32) {
    loom::thread::yield_now();
}

/// The frame of a model's call is a lock, which the thread holds while it is inside the call.
pub(crate) fn has_left(_task: usize, frame: usize, _mark: usize) -> bool {
    // SAFETY: a model passes `NO_FRAME`, or a leaked lock.
    frame > NO_FRAME
        && unsafe { &*std::ptr::with_exposed_provenance::<loom::sync::Mutex<()>>(frame) }.try_lock().is_ok()
}

/// For a call that is never seen to be left.
pub(crate) const NO_FRAME: usize = 1;

macro_rules! constructor {
    ($function:item) => {
        $function
    };
}

macro_rules! repeat {
    ($value:expr) => {
        std::array::from_fn(|_| $value)
    };
}

pub(crate) use {constructor, repeat};
