//! Windows on x86-64. It has no `fork`, no signal that interrupts a thread, and no preloading.

mod errno;
mod library;
pub mod memory;
pub mod stack;
mod sys;
pub(crate) mod threads;

pub use errno::KeptErrno;
pub use library::{Library, is_one};
pub(crate) use library::{may_have_recorder, stay_loaded};

/// Ordinary fences on both sides. `FlushProcessWriteBuffers` could spare calls theirs, but under Wine it does nothing.
pub(crate) mod fences {
    use std::sync::atomic::{Ordering, fence};

    pub(crate) use self::light as heavy;

    pub(crate) fn prepare() {}

    /// The partner of itself, as [`heavy`].
    #[inline(always)]
    pub(crate) fn light() {
        fence(Ordering::SeqCst);
    }
}

/// There is nothing to block.
pub struct BlockedSignals(());

impl BlockedSignals {
    /// As on Linux.
    #[allow(clippy::new_without_default, reason = "on Linux, making one has an effect")]
    pub fn new() -> Self {
        Self(())
    }
}

/// What [`aside`] passes to its work.
pub struct Aside(());

/// Keeps our own slow work out of the thread's error codes. Even a fiber's stack has room for it.
pub fn aside<T>(work: impl FnOnce(&mut Aside) -> T) -> T {
    let _errno = KeptErrno::new();
    work(&mut Aside(()))
}
