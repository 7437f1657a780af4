//! `zetrace`: records a program's calls to Level Zero, Unified Runtime, OpenCL or any C library, and shows them.
//!
//! ```text
//! show/, system/ <- read/ <- model/ <- commands/
//! ```

#[cfg(is_ported)]
mod commands;
#[cfg(is_ported)]
mod model;
#[cfg(is_ported)]
mod read;
#[cfg(is_ported)]
mod show;
#[cfg(is_ported)]
mod system;

use std::process::ExitCode;

#[cfg(is_ported)]
fn main() -> ExitCode {
    commands::dispatch::run()
}

#[cfg(not(is_ported))]
fn main() -> ExitCode {
    eprintln!("zetrace runs only on x86-64 Linux");
    ExitCode::FAILURE
}
