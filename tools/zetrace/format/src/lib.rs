//! The file format of zetrace, and its reader. `docs/trace-format.md` describes the bytes.
//!
//! The recorder copies memory and interprets nothing. Each file carries the
//! [`schema::Schema`] that gives those bytes their meaning, and [`Trace`] applies it.

#![cfg(target_os = "linux")]
#![forbid(unsafe_code)]

pub mod api;
mod call;
mod checked;
mod chunk;
mod cursor;
mod entry;
mod events;
mod file;
mod index;
#[doc(hidden)]
pub mod launcher;
pub mod layout;
pub mod loss;
pub mod note;
pub mod origin;
#[doc(hidden)]
pub mod record;
pub mod remark;
mod run;
pub mod schema;
#[doc(hidden)]
pub mod settings;
mod storage;
mod text;
mod trace;
pub mod untimed;
mod value;
mod warning;

pub use call::Call;
pub use entry::{Calls, Entry};
pub use events::{Bookmarks, Events};
pub use file::Process;
pub use run::{Ending, Run};
pub use schema::Outcome;
pub use text::decode;
pub use trace::{Error, Trace};
pub use value::Value;
pub use warning::{Warning, Whose};
