//! zetrace as its users run it, on a program that needs no loader.

mod arguments;
mod damage;
mod reading;
mod running;
mod survival;
mod traced;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use layergen_harness::dev_build;

use crate::traced::{Traced, zetrace};

static SUBJECT: LazyLock<String> =
    LazyLock::new(|| dev_build().join("examples/subject").display().to_string());

/// Traces a scenario of the subject, which first makes `count` numbered calls.
fn trace(name: &str, options: &[&str], scenario: &str, count: u64) -> Traced {
    let count = count.to_string();
    Traced::new(name, zetrace(), options, &[&*SUBJECT, scenario, &count].map(OsStr::new))
}

/// `examples/zetrace/saxpy.c` under `--sim --metrics`, as the first version of the format has it. Never record it anew.
fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1.zetrace")
}
