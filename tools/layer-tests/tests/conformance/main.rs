//! The layer beside outside parts: Intel's loaders and layers, older specs, C++ and valgrind.

mod cmake;
mod inside_driver;
mod later;
mod loaders;
mod older_specs;
mod survival;
mod tools_and_sysman;

use std::path::{Path, PathBuf};
use std::process::Command;

use layer_tests::program;
use layergen_harness::{Cc, Run, scratch};

/// Starts to compile a file of `tests/c/conformance`.
fn c(file: &str) -> Cc {
    Cc::c(program::source("conformance").join(file))
}

/// Compiles a program that links the loader. Each test names a folder of its own.
fn client(file: &str, folder: &str) -> PathBuf {
    c(file).level_zero().program(scratch(&format!("conformance/{folder}")).join("program"))
}

/// What a program's callbacks print, after making sure that only `layer` called them.
#[track_caller]
fn log_of(command: &mut Command, layer: &Path) -> String {
    let finished = command.finish();
    let callers = finished.stderr.lines().filter_map(|line| line.strip_prefix("called by "));
    let mut callers = Vec::from_iter(callers.map(|caller| Path::new(caller).canonicalize().unwrap()));
    callers.dedup();
    let log = finished.success();
    assert_eq!(callers, [layer.canonicalize().unwrap()], "{command:?}");
    log
}
