//! The layer linked into a driver, for tools that use `zetTracerExp*`.

use std::fs;
use std::process::Command;

use layer_tests::exports;
use layer_tests::guarded::{fill, getter};
use layergen::Generator;
use layergen_harness::{
    Loader, PATIENCE, Run, debian_include, installed, root, scratch, sim, spec_release, tool,
};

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
    let library = installed().join("lib/libze_tracing_embed.a");
    let program = scratch("conformance/embedding").join("program");
    let mut driver = Command::new(c("embedding_driver.c").level_zero_headers().arg(library).program(program));
    assert_eq!(driver.run(), "switched off\n");
    let call = "tool > FenceQueryStatus\ndriver\ntool < FenceQueryStatus 0x1\n";
    assert_eq!(driver.env(SWITCH, "1").run(), call.repeat(2));
}

#[test]
fn the_cmake_example_exports_only_its_own_symbols() {
    let folder = scratch("conformance/cmake");
    fs::write(folder.join("layer.toml"), "format = 1\nlayer.include = ['zeInit']").unwrap();
    let generator = Generator::new(spec_release("v1.4.8")).manifest(folder.join("layer.toml"));
    generator.generate().unwrap().write(folder.join("layer")).unwrap();

    let cmake = || tool(&["cmake"], "install it (Debian: cmake)");
    let variables = [("LAYER", folder.join("layer")), ("CMAKE_INCLUDE_PATH", debian_include())];
    let variables = variables.map(|(name, path)| format!("-D{name}={}", path.display()));
    cmake().arg("-S").arg(root().join("examples/driver")).arg("-B").arg(&folder).args(variables).run();
    cmake().arg("--build").arg(&folder).finish_within(PATIENCE).success();

    let driver = folder.join("libexample_driver.so");
    assert_eq!(
        Vec::from_iter(exports(&driver)),
        ["zeGetGlobalProcAddrTable", "zetGetTracerExpProcAddrTable"]
    );
    assert_eq!(fill(getter(&driver, "zeGetGlobalProcAddrTable"), 1 << 16, 1), (0, vec![0]));
}
