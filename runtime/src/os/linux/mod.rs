//! Linux with glibc.

mod aside;
mod errno;
pub(crate) mod fences;
mod library;
pub mod memory;
#[cfg(target_arch = "x86_64")]
pub mod passage;
mod signals;
mod spare_stack;
pub mod stack;
pub(crate) mod sys;
pub(crate) mod threads;

pub use aside::{Aside, aside};
pub use errno::KeptErrno;
pub use library::{Library, is_one};
pub(crate) use library::{may_have_recorder, stay_loaded};
pub use signals::BlockedSignals;
