//! What only Windows does to a layer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layer_tests::port::{variable, windows_linker};
use layer_tests::program::source;
use layergen_harness::Run;
use layergen_harness::timing::own_folder;

use crate::PORT;
use crate::ports::LOADER;

static HABITS: LazyLock<PathBuf> = LazyLock::new(|| PORT.compile("windows/habits.c", "habits.exe", &[]));
static FAREWELL: LazyLock<PathBuf> =
    LazyLock::new(|| PORT.compile("windows/farewell.c", "farewell.dll", &["-shared".as_ref()]));

fn habit(case: &str, library: &Path, layer: &Path) -> Command {
    let mut command = PORT.command(&*HABITS);
    command.args([case, &PORT.path(library)]).env("LAYER", PORT.path(layer));
    command
}

#[track_caller]
fn survives(case: &str, library: &Path) {
    assert_eq!(habit(case, library, &PORT.library("ze_tracing_layer")).run(), "done", "{case}");
}

#[test]
fn an_exit_that_kills_a_thread_in_a_call_or_a_lock_does_not_hang() {
    survives("exit-in-call", &FAREWELL);
    assert_eq!(
        habit("exit-in-call", &FAREWELL, &PORT.library("ze_tracing_layer")).arg("layer-first").run(),
        "done"
    );
    for _ in 0..10 {
        survives("exit-in-lock", &FAREWELL);
    }
}

#[test]
fn libraries_threads_and_fibers_may_go_during_a_call() {
    for case in ["free-library", "free-layer", "terminate", "fibers", "last-error"] {
        survives(case, &FAREWELL);
    }
}

#[test]
fn an_exception_of_msvc_passes_through_and_cleans_up() {
    let (thrower, mut rustc) = (own_folder().join("thrower.dll"), Command::new("rustc"));
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "--target",
        PORT.target(),
        &format!("-Clinker={}", windows_linker()),
    ]);
    rustc
        .arg(variable("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS"))
        .arg(source("windows/thrower.rs"))
        .arg("-o")
        .arg(&thrower)
        .run();
    survives("exceptions", &thrower);
}

/// It shows that the programs are right, and that the exit is as hard as it is meant to be.
#[test]
fn intels_layer_is_the_control() {
    let intel = LOADER.intel_layer();
    assert_eq!(habit("free-library", &FAREWELL, &intel).run(), "done");

    let exit = habit("exit-in-call", &FAREWELL, &intel);
    let mut limited = Command::new("timeout");
    limited.envs(exit.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let finished = limited
        .args(["-sKILL", "10"])
        .arg(exit.get_program())
        .args(exit.get_args())
        .arg("layer-first")
        .finish();
    assert_eq!((finished.status.code(), &*finished.stdout), (None, ""));
}
