//! What the recorder needs of the system, made safe for use in someone else's process.

pub mod clock;
pub mod heap;
pub mod libraries;
pub mod peek;
pub mod scope;
pub mod shared;
