//! All that the runtime asks of the operating system, which is Linux with glibc.

#![allow(
    dead_code,
    unused_imports,
    reason = "a vendored layer has one attachment, which uses a part of this"
)]

mod aside;
mod errno;
pub(crate) mod fences;
mod library;
pub mod memory;
#[cfg(target_arch = "x86_64")]
pub mod passage;
mod raw;
mod signals;
mod spare_stack;
pub mod stack;
pub(crate) mod sys;
pub(crate) mod threads;

pub use aside::{Aside, aside};
pub use errno::KeptErrno;
pub(crate) use library::may_have_recorder;
pub use library::{Library, is_one, switched_on};
pub use raw::{Class, RawFn, erase, restore};
pub use signals::BlockedSignals;
