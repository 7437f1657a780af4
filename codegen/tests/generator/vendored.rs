//! Vendored folders, built and run far from the checkout.

use std::process::Command;

use layergen::Generator;
use layergen_harness::{Cc, PATIENCE, Run, cargo, root};

use crate::{Project, SPEC, assert_has, level_zero_lock};

fn cargo_in(project: &Project, folder: &str, arguments: &[&str]) -> String {
    let mut command = cargo();
    command.current_dir(project.path(folder)).env_remove("CARGO_TARGET_DIR").env("RUSTFLAGS", "-Dwarnings");
    command.args(arguments).arg("--offline").finish_within(PATIENCE).success()
}

#[test]
fn awkward_names_and_signatures_work_from_rust() {
    let project = Project::with_spec(SPEC);
    project.generate().write(project.path("out")).unwrap();
    project.write(
        "tool/Cargo.toml",
        "package = { name = 'tool', edition = '2024' }\ndependencies.wi_tracing.path = '../out/api'",
    );
    project.write("tool/src/main.rs", include_str!("../widget/tool.rs"));
    assert_eq!(cargo_in(&project, "tool", &["run"]), "weighed 1.5\nforgot\n");
}

const EXTENSION: &str = "
--- { type: function, class: zexDevice, name: Hum, params: [{ type: $x_device_handle_t, name: hDevice }, { type: int, name: pitch }] }
";

#[test]
fn a_narrowed_and_extended_layer_builds_inside_another_workspace() {
    let project = Project::empty();
    project.write("extensions/hum.yml", EXTENSION);
    project.write(
        "layer.toml",
        "format = 1\n[layer]\ncrate = 'my-layer'\nnamespaces = ['ze']\n\
         include = ['zeFence*', 'zeDriverGetExtensionFunctionAddress', 'zex*', 'zesDevice*']\nexclude = ['zeFenceReset']\n\
         extra = [{ folder = 'extensions', namespace = 'zex' }]",
    );
    let output = Generator::new(level_zero_lock()).manifest(project.path("layer.toml")).generate().unwrap();
    output.write(project.path("vendor/layer")).unwrap();
    assert_has(
        &project.read("vendor/layer/README.md"),
        &["traces 6 functions", "exclude: [\"zeFenceReset\"]", "layergen update ."],
    );

    let outer = "[workspace]\n[package]\nname = 'outer'\nedition = '2024'\n[dependencies]\nmy_layer.path = 'vendor/layer/api'";
    project.write("Cargo.toml", outer);
    project.write("src/lib.rs", "pub use my_layer::zexDeviceHum_Tracing;");
    cargo_in(&project, "", &["metadata", "--format-version=1"]);
    cargo_in(&project, "vendor/layer", &["build", "--release"]);

    let release = project.path("vendor/layer/target/release");
    assert!(release.join("libmy_layer_embed.a").is_file());
    let program = Cc::c("codegen/tests/widget/narrowed.c").program(project.path("narrowed"));
    Command::new(program)
        .arg(release.join("libze_tracing_layer.so"))
        .env("ZEL_ENABLE_LOOKUP_TRACING", "1")
        .run();
}

#[test]
fn the_other_built_in_apis_are_vendored_and_updated() {
    for (api, functions) in
        [("opencl", "'clEnqueueNDRange*', 'clGetExtension*'"), ("unified-runtime", "'urEnqueueKernel*'")]
    {
        let project = Project::empty();
        project.write("layer.toml", format!("format = 1\nlayer.include = [{functions}]"));
        project.layergen(&format!("gen --api {api} --manifest layer.toml --out out")).run();
        cargo_in(&project, "out", &["check"]);
        project.layergen("update out --check").run();
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let tutorial = std::fs::read_to_string(root().join("docs/your-own-api.md")).unwrap();
    let (_, tutorial) = tutorial.split_once("## A layer inside your library").unwrap();
    let block = |language| tutorial.split("```").find_map(|block| block.strip_prefix(language)).unwrap();
    let project = Project::with_spec(block("yaml\n"));
    project.write("layer.toml", block("toml\n"));
    project.command().run();
    project.write(
        "tool/Cargo.toml",
        "package = { name = 'tool', edition = '2024' }\ndependencies.kt_tracing.path = '../out/api'",
    );
    project.write("tool/src/main.rs", block("rust\n"));
    assert_eq!(cargo_in(&project, "tool", &["run"]), block("text\n"));

    cargo_in(&project, "out", &["build", "--release"]);
    let compiler = Cc::c("examples/tools/kettle.c").include(project.path("out/include"));
    let program = compiler
        .arg(project.path("out/target/release/libkt_tracing_layer.so"))
        .program(project.path("kettle"));
    assert_eq!(
        Command::new(program).env("LD_LIBRARY_PATH", project.path("out/target/release")).run(),
        "boil(120) = 1\n"
    );
}
