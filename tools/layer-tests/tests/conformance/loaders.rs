//! The drop-in: under Intel's loaders, our layer does what Intel's does.

use std::path::Path;
use std::process::Command;

use layergen_harness::{Loader, layer, scratch};

use crate::{c, client, log_of};

/// Runs `program` on both layers, and gives the log on which they agree.
fn same_on_both_layers(
    loader: &Loader,
    program: &Path,
    switch_on: fn(&mut Command) -> &mut Command,
) -> String {
    let intels = log_of(switch_on(&mut loader.command(program)), &loader.intel_layer());
    let ours = log_of(switch_on(&mut loader.command_with_our_layer(program)), &layer());
    assert_eq!(ours, intels, "{loader}");
    ours
}

fn by_environment(command: &mut Command) -> &mut Command {
    command.env("ZE_ENABLE_TRACING_LAYER", "1")
}

/// The second tracer's prologue calls the function untraced, then swaps in a signalled event.
const REWRITE: &str = "\
table > EventQueryStatus
a call from a callback gives 0x1
table < EventQueryStatus 0
";

#[test]
fn a_tool_sees_the_same_callbacks_when_the_environment_enables_tracing() {
    let tool = client("tool.c", "environment");
    for loader in Loader::all() {
        assert!(same_on_both_layers(&loader, &tool, by_environment).contains(REWRITE), "{loader}");
    }
}

#[test]
fn a_tool_sees_the_same_callbacks_when_it_enables_tracing_itself() {
    let tool = client("tool.c", "dynamic");
    let [_without_the_function, newer @ ..] = Loader::all();
    for loader in newer {
        assert!(
            same_on_both_layers(&loader, &tool, |tool| tool.arg("dynamic")).contains(REWRITE),
            "{loader}"
        );
    }
}

#[test]
fn the_library_path_is_enough_under_debians_loader() {
    let (loader, layer) = (Loader::debian(), layer());
    let path = std::env::join_paths([layer.parent().unwrap(), &loader.lib]).unwrap();
    let mut tool = loader.command(client("tool.c", "library-path"));
    assert!(log_of(by_environment(&mut tool).env("LD_LIBRARY_PATH", path), &layer).contains(REWRITE));
}

#[test]
fn the_loader_can_be_closed_and_opened_again() {
    let program = c("reopen.c").level_zero_headers().program(scratch("conformance/reopen").join("program"));
    for loader in Loader::all() {
        let log = log_of(by_environment(&mut loader.command_with_our_layer(&program)), &layer());
        assert_eq!(log, "tool > DriverGet\ntool < DriverGet 0\n".repeat(3), "{loader}");
    }
}

#[test]
fn a_tool_sees_the_same_callbacks_on_a_drivers_extension_function() {
    let log =
        same_on_both_layers(&Loader::newest(), &client("extension_tool.c", "extension"), by_environment);
    assert!(log.contains("a rewrite\nsecond > Echo\nsecond < Echo 0\necho 8\n"), "{log}");
}
