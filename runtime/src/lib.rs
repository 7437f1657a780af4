//! What every generated layer links against: the recursion guard, the tracer
//! registry and callback dispatch. It knows no API by name.
//!
//! ```text
//! os/ <- core/ <- tool.rs <- attach/
//! ```
//!
//! Tools use [`tool`]. The hidden items are the interface to generated code,
//! which is always paired with the runtime of the same release.

#[doc(hidden)]
pub mod attach;
#[allow(missing_docs, reason = "only generated code uses its public items")]
mod core;
mod os;
pub mod tool;

pub use self::core::error::Error;
pub use self::core::function::{Api, Function, Visitor};
#[doc(hidden)]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use self::os::passage;
#[doc(hidden)]
pub use self::{
    core::dispatch::{route, route_compactly, route_through},
    core::function::{Handler, Variadic, bits, zeroed},
    core::layer::Layer,
    core::site::{Phase, Site, TracerId},
    core::{control, lookup, named, recording, table},
    os::{
        Aside, BlockedSignals, Class, KeptErrno, Library, RawFn, aside, erase, is_one, memory, restore,
        stack, switched_on,
    },
};
