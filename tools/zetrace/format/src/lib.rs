//! The file format of zetrace, and its reader. `docs/trace-format.md` describes the bytes.
//!
//! The recorder copies memory and interprets nothing. Each file carries the
//! [`schema::Schema`] that gives those bytes their meaning, and [`Trace`] applies it.

#![forbid(unsafe_code)]

mod call;
mod cursor;
mod file;
pub mod layout;
pub mod note;
pub mod schema;
pub mod settings;
mod trace;
mod value;

pub use call::{Call, Outcome};
pub use cursor::Event;
pub use file::{Process, Warning};
pub use trace::{Error, Events, Trace};
pub use value::Value;
