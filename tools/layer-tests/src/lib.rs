//! The ways in which tests drive the built layer.

#![cfg(target_os = "linux")]

pub mod guarded;
pub mod port;
pub mod port_loader;
pub mod program;

use std::collections::BTreeSet;
use std::path::Path;

use layergen_harness::{Run, tool};

/// The symbols that a shared library exports.
pub fn exports(library: &Path) -> BTreeSet<String> {
    let mut nm = tool(&["nm"], "it comes with the C compiler (Debian: binutils)");
    let listing = nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]).arg(library).run();
    listing.lines().map(String::from).collect()
}
