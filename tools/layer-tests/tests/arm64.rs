//! The generator and the table layers on ARM64 Linux, under qemu.

mod ports;

use layer_tests::port::Port;
use layergen_harness::Run;

use self::ports::{on_our_layer, shapes_layer};

const PORT: Port = Port::Arm64;

#[test]
fn the_layer_survives_a_fork() {
    on_our_layer("survival/fork.c").run();
}

#[test]
fn floats_and_structs_pass_through_a_users_table() {
    let layer = shapes_layer();
    let library = PORT.build(&layer, "--release").join("libsh_tracing_layer.so");
    let (include, path) =
        (layer.join("include"), format!("-Wl,-rpath,{}", library.parent().unwrap().display()));
    let arguments = ["-I".as_ref(), include.as_os_str(), library.as_os_str(), path.as_ref()];
    PORT.command(PORT.compile("ports/shapes/tool.c", "tool", &arguments)).run();
}
