//! Puts records into files: a file for each sink, chunks in the file, and a lane of chunks for each thread.

pub mod chunk;
mod file;
pub mod folds;
mod header;
pub mod lanes;
pub mod losses;
mod nesting;
mod room;
pub mod run;
pub mod sink;
pub mod state;
pub mod thread;
