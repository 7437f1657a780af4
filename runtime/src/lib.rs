//! What every generated layer links against: the recursion guard, the tracer
//! registry and callback dispatch. It knows no API by name.
//!
//! # Invariants
//! - A traced call takes no lock and writes only its own thread's memory.
//! - Each function has an immutable list of subscribers. A call announces the
//!   list that it uses, and keeps it from its first prologue to its last epilogue.
//! - No callback and no driver code runs under the registry's lock.
//! - State is restored on drop, so exceptions and thread exits may pass through.
//! - Nothing here panics, prints, starts a thread or runs at load time.
//!
//! Tools use [`tool`]. The hidden items are the interface to generated code,
//! which is always paired with the runtime of the same release.

mod dispatch;
mod errno;
mod error;
mod fences;
mod function;
mod hazard;
mod lazy;
mod library;
mod process;
mod raw;
mod registry;
mod signals;
mod site;
mod sync;
mod sys;
mod thread;
mod thread_table;

#[doc(hidden)]
pub mod attach;
#[doc(hidden)]
pub mod control;
#[doc(hidden)]
pub mod loader;
#[doc(hidden)]
pub mod lookup;
#[doc(hidden)]
pub mod place;
#[doc(hidden)]
pub mod recording;
#[doc(hidden)]
pub mod table;
pub mod tool;

pub use error::Error;
pub use function::{Api, Function, Visitor};
#[doc(hidden)]
pub use {
    dispatch::{route, route_compactly, route_through},
    function::{Handler, zeroed},
    library::{Library, switched_on},
    raw::{RawFn, erase, restore},
    signals::BlockedSignals,
    site::{Phase, Site, TracerId},
};
