//! The layer linked into a driver, for tools that use `zetTracerExp*`.

use std::process::Command;

use layergen_harness::{Loader, Run, dist, scratch, sim};

use crate::{c, client, log_of};

const SWITCH: &str = "ZET_ENABLE_API_TRACING_EXP";
const CALLS: [&str; 4] = ["EventPoolCreate", "EventCreate", "CommandListCreate", "CommandListClose"];

fn in_driver(call: &str) -> String {
    format!("driver > {call}\ndriver < {call} 0\n")
}

#[test]
fn the_simulated_driver_traces_itself() {
    let mut tool = Loader::debian().command(client("driver_tracer.c", "driver-alone"));
    assert_eq!(log_of(tool.env(SWITCH, "1"), &sim()), CALLS.map(in_driver).concat());
}

#[test]
fn the_drivers_callbacks_nest_inside_the_loaders() {
    let (loader, tool) = (Loader::debian(), client("driver_tracer.c", "driver-and-loader"));
    let nested = CALLS.map(|call| format!("loader > {call}\n{}loader < {call} 0\n", in_driver(call)));
    for mut command in [loader.command_with_our_layer(&tool), loader.command(&tool)] {
        assert_eq!(
            command.arg("both").env(SWITCH, "1").env("ZE_ENABLE_TRACING_LAYER", "1").run(),
            nested.concat()
        );
    }
}

#[test]
fn a_driver_in_c_links_the_static_library() {
    let library = dist(&["layer"]).join("lib/libze_tracing_embed.a");
    let program = scratch("conformance/embedding").join("program");
    let mut driver = Command::new(c("embedding_driver.c").level_zero_headers().arg(library).program(program));
    assert_eq!(driver.run(), "switched off\n");
    let call = "tool > FenceQueryStatus\ndriver\ntool < FenceQueryStatus 0x1\n";
    assert_eq!(driver.env(SWITCH, "1").run(), call.repeat(2));
}
