//! Runs the examples under Intel's loaders, and compiles the generated headers beside Intel's.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use layergen_harness::{Cc, Loader, Run, installed, root, scratch};

/// Sets up a program as the docs say.
fn traced(loader: &Loader, program: impl AsRef<OsStr>) -> Command {
    let mut command = loader.command(program);
    command
        .env("LD_PRELOAD", installed().join("lib/libze_tracing_preload.so"))
        .env("ZE_ENABLE_TRACING_LAYER", "1");
    command
}

#[test]
fn the_c_tracer_of_the_docs_sees_its_call() {
    let source = fs::read_to_string(root().join("examples/tools/tracer.c")).unwrap();
    assert!(fs::read_to_string(root().join("docs/using-the-layer.md")).unwrap().contains(&source));
    let program =
        Cc::c("examples/tools/tracer.c").level_zero().program(scratch("example-tracer").join("tracer"));
    for loader in Loader::all() {
        assert_eq!(traced(&loader, &program).run(), "traced: zeDriverGet = 0, 1 driver(s)\n", "{loader}");
    }
}

#[test]
fn the_generated_setters_reach_sysman_and_metrics() {
    let compiler = Cc::c("examples/tools/sysman.c").include(installed().join("include"));
    let program = compiler.level_zero().program(scratch("example-sysman").join("sysman"));
    for loader in Loader::all() {
        let switches = [
            "ZE_ENABLE_VALIDATION_LAYER",
            "ZEL_ENABLE_TOOLS_TRACING",
            "ZES_ENABLE_SYSMAN",
            "ZET_ENABLE_METRICS",
        ];
        let printed = traced(&loader, &program).envs(switches.map(|name| (name, "1"))).run();
        assert_eq!(printed, "zesDeviceReset, force 1\nzetMetricGroupGet, counting\n", "{loader}");

        let on_intels_layer = loader.command(&program).env("ZE_ENABLE_TRACING_LAYER", "1").finish();
        assert_eq!(on_intels_layer.status.code(), Some(2), "{loader}");
    }
}

#[test]
fn the_rust_tool_sees_its_calls() {
    let tool = env!("CARGO_BIN_EXE_rust-tool");
    for loader in Loader::all() {
        let printed = traced(&loader, tool).run();
        let on_intels_layer = loader.command(tool).env("ZE_ENABLE_TRACING_LAYER", "1").run();
        assert!(on_intels_layer.contains("zeInit = ze_result_t(0)"), "{loader}: {on_intels_layer}");
        assert!(printed.lines().any(|line| line == "zeInit = ze_result_t(0)"), "{loader}: {printed}");
        assert!(
            printed.lines().any(|line| line.starts_with("zeDriverGet, counting: true, took ")),
            "{loader}: {printed}"
        );
    }
}

#[test]
fn the_headers_compile_as_c_and_as_cxx() {
    let (include, folder) = (installed().join("include"), scratch("headers"));
    let headers =
        fs::read_dir(&include).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let includes: String =
        headers.filter(|name| name.starts_with("ze_")).map(|name| format!("#include <{name}>\n")).collect();
    let source = format!(
        "#include <level_zero/zes_api.h>\n{includes}{includes}\
         zes_power_get_limits_ext_params_t sysman; zet_debug_attach_params_t tools;\n\
         int main(void) {{ return sizeof &zeEventCreate_Tracing != sizeof &zeWrapEventProcAddrTable; }}\n"
    );
    for (file, compiler) in [("all.c", Cc::c as fn(_) -> Cc), ("all.cpp", Cc::cxx)] {
        fs::write(folder.join(file), &source).unwrap();
        let compiler = compiler(folder.join(file)).include(&include).level_zero_headers().arg("-Wpedantic");
        Command::new(compiler.program(folder.join("all"))).run();
    }
}
