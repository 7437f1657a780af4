//! The parts of the command line that `layergen` and `cargo xtask` share.

mod compare;
mod import;
mod tag;
mod vendor;
mod verify;

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

pub use self::compare::Compare;
pub use self::import::Import;
pub use self::tag::Tag;
pub use self::vendor::{SpecChoice, Update, Vendor};
pub use self::verify::{Headers, Verify, arguments};
pub use crate::built_in::BuiltIn;
use crate::{Changes, Diagnostics, Output, output};

/// The status when a check finds a difference, or a diff a break.
pub const DIFFERS: u8 = 1;
/// The status when the input is bad, as for bad arguments.
pub const FAILED: u8 = 2;
/// For standard error, when an update is refused.
pub const REFUSAL: &str = "error: this breaks the ABI, so nothing was changed; --allow-breaking goes ahead";

/// Prints to standard output, whose reader may have gone.
pub fn say(text: impl fmt::Display) {
    _ = write!(io::stdout(), "{text}");
}

/// Writes a file whole or not at all.
pub fn replace(path: &Path, text: &str) -> Result<(), Diagnostics> {
    Ok(output::replace(path, text)?)
}

pub use crate::fingerprint::of_pin as pin_fingerprint;

/// Says what a write did.
pub fn report(output: &Output, changes: &Changes) {
    eprint!("{}", output.warnings());
    let (version, traced) = (output.api_version(), output.traced_functions());
    let functions = if traced == 1 { "function" } else { "functions" };
    say(format_args!("API {version}, {traced} {functions} traced: {}\n", changes.summary()));
}

pub fn check(output: &Output, folder: &Path) -> Result<ExitCode, Diagnostics> {
    let changes = output.check(folder)?;
    let (verdict, status) =
        if changes.is_empty() { ("is up to date", 0) } else { ("needs generating again", DIFFERS) };
    say(format_args!("{changes}API {}: {} {verdict}\n", output.api_version(), folder.display()));
    Ok(status.into())
}
