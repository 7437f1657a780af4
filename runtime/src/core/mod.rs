//! A call's way through the layer. Read `dispatch`, `call`, `registry` and `hazard`, in that order: the rest serves them.
//!
//! # Invariants
//! - A traced call takes no lock and writes only its own thread's memory.
//! - Each function has an immutable list of subscribers. A call announces the
//!   list that it uses, and keeps it from its first prologue to its last epilogue.
//! - No callback and no driver code runs under the registry's lock.
//! - State is restored on drop, so exceptions and thread exits may pass through.
//! - A call that is left without unwinding costs only its own epilogues.
//! - Nothing here panics, prints, starts a thread or runs at load time.

#![allow(
    dead_code,
    unused_imports,
    reason = "a vendored layer has one attachment, which uses a part of this"
)]

pub(crate) mod call;
pub mod control;
pub(crate) mod dispatch;
pub(crate) mod error;
pub(crate) mod function;
mod guard;
pub(crate) mod hazard;
pub(crate) mod layer;
pub(crate) mod lazy;
pub mod lookup;
pub mod named;
mod place;
pub(crate) mod process;
pub mod recording;
pub(crate) mod registry;
pub(crate) mod site;
pub(crate) mod split;
pub(crate) mod sync;
pub mod table;
mod thread;
mod thread_table;
