//! What holds on each system that the layers are ported to.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layer_tests::port_loader::{Layer, PortLoader};
use layer_tests::program::source;
use layergen_harness::timing::own_folder;
use layergen_harness::vendored::layergen;
use layergen_harness::{PATIENCE, Run};

use crate::PORT;

pub static LOADER: LazyLock<PortLoader> = LazyLock::new(|| PortLoader::new(PORT));

pub fn on_our_layer(file: &str) -> Command {
    PORT.on_layer(file, &PORT.library("ze_tracing_layer"))
}

/// With LF for CRLF.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    command.finish_within(PATIENCE / 3).success().replace('\r', "")
}

/// A vendored layer for `tests/c/ports/shapes`, in a path with a space.
pub fn shapes_layer() -> PathBuf {
    let (layer, mut generate) = (own_folder().join("my layer"), layergen());
    generate.current_dir(source("ports/shapes")).args([
        "gen",
        "--spec",
        "spec",
        "--manifest",
        "layer.toml",
        "--out",
    ]);
    generate.arg(&layer).run();
    layer
}

#[track_caller]
pub fn assert_same_files(one: &Path, other: &Path) {
    assert!(fs::read_dir(one).unwrap().count() > 5);
    Command::new("diff").arg("-r").args([one, other]).run();
}

#[test]
fn every_function_is_traced() {
    assert!(
        printed(&mut on_our_layer("every_function.c")).ends_with(" functions, 120 through ze_callbacks_t\n")
    );
}

#[test]
fn looked_up_and_extension_functions_are_traced() {
    assert_eq!(on_our_layer("lookup.c").env("ZEL_ENABLE_LOOKUP_TRACING", "1").run(), "11110");
    on_our_layer("extension.c").run();
}

#[test]
fn the_layer_survives_what_it_does_here() {
    for case in [
        "bad_arguments",
        "refill",
        "from_own_callback",
        "waiting_destroy",
        "enable_in_flight",
        "thread_ends",
        "stress",
    ] {
        on_our_layer(&format!("survival/{case}.c")).arg("200").run();
    }
    on_our_layer("survival/exceptions.cpp").run();
}

/// What a tool prints, after making sure that only that layer has called it.
fn log_under(layer: Layer, tool: &Path, variables: &[&str]) -> String {
    let (mut command, layers) = LOADER.command(tool, layer);
    let finished = command.envs(variables.iter().map(|name| (name, "1"))).finish();
    let mut callers = finished.stderr.lines().filter_map(|line| line.strip_prefix("called by ")).peekable();
    let is_right = callers.peek().is_some() && callers.all(|caller| caller.starts_with(&PORT.path(&layers)));
    assert!(is_right, "{}", finished.stderr);
    finished.success().replace('\r', "")
}

#[test]
fn under_intels_loader_a_tool_sees_what_it_sees_with_intels_layer() {
    let tool = LOADER.client("conformance/tool.c", &[]);
    let ours = log_under(Layer::Ours, &tool, &[]);
    assert!(ours.contains("single > EventHostSignal\ntable > EventHostSignal\n"), "{ours}");
    assert_eq!(ours, log_under(Layer::Intel, &tool, &[]));
}

#[test]
fn tools_and_sysman_calls_come_through_the_validation_library() {
    let tool = LOADER.client("conformance/tools_and_sysman.c", &[]);
    let calls = ["DeviceGetProperties", "ZetMetricGroupGet", "ZesDeviceEventRegister"];
    let expected = calls.map(|call| format!("tool > {call}\ntool < {call} 0\n")).concat();
    assert_eq!(log_under(Layer::Ours, &tool, &["ZE_ENABLE_VALIDATION_LAYER"]), expected);
}

#[test]
fn the_generator_writes_the_same_bytes() {
    for api in ["level-zero", "opencl", "unified-runtime"] {
        let folder = own_folder();
        layergen().current_dir(&folder).args(["gen", "--api", api, "--out", "here"]).run();
        printed(
            PORT.command(PORT.program("layergen"))
                .current_dir(&folder)
                .args(["gen", "--api", api, "--out", "there"]),
        );
        assert_same_files(&folder.join("here"), &folder.join("there"));
    }
}

#[test]
fn what_is_not_ported_says_so() {
    let zetrace = PORT.command(PORT.program("zetrace")).finish();
    assert!(
        !zetrace.status.success() && zetrace.stderr.contains("only on x86-64 Linux"),
        "{}",
        zetrace.stderr
    );

    let (layer, mut generate) = (own_folder(), layergen());
    generate.current_dir(layergen_harness::root().join("tools/zetrace/cli/tests/libraries/reed"));
    generate.args(["gen", "--spec", "spec", "--manifest", "layer.toml", "--out"]).arg(&layer).run();
    let said = PORT.cargo_build(&layer, "--release").finish_within(PATIENCE).stderr;
    let errors = Vec::from_iter(
        said.lines().filter(|line| line.starts_with("error") && !line.contains("could not compile")),
    );
    assert_eq!(errors, ["error: a layer can attach to an imported library only on x86-64 Linux"]);
}
