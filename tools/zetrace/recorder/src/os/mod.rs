//! What the recorder needs of the system, made safe for use in someone else's process.

pub mod aside;
pub mod clock;
pub mod environment;
pub mod faults;
pub mod forks;
pub mod guard;
pub mod heap;
pub mod libraries;
pub mod local;
pub mod mapping;
pub mod next;
pub mod peek;
mod recover;
pub mod shared;
pub mod trie;
pub mod unwind;
pub mod walker;
