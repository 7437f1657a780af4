//! A vendored folder in a CMake project.

use std::fs;
use std::process::Command;

use layergen::Generator;
use layergen_harness::{Loader, PATIENCE, Run, debian_include, root, scratch, sim, tool};

const PROJECT: &str = "cmake_minimum_required(VERSION 3.16)
project(user C)
add_subdirectory(\"my layer\")
add_executable(tracer tracer.c)
target_include_directories(tracer PRIVATE \"${INTEL}\")
target_link_libraries(tracer ze_tracing::layer \"${ze_tracing_LOADER}\")
";

#[test]
fn it_builds_installs_and_rebuilds_with_either_generator() {
    let (source, loader) = (scratch("conformance/a project"), Loader::debian());
    fs::write(source.join("layer.toml"), "format = 1\nlayer.include = ['zeDriverGet']").unwrap();
    let generator =
        Generator::new(root().join("spec/level-zero/api.lock.yml")).manifest(source.join("layer.toml"));
    fs::write(source.join("CMakeLists.txt"), PROJECT).unwrap();
    let example = fs::read_to_string(root().join("examples/tools/tracer.c")).unwrap();
    // Only our layer takes a callback on all functions.
    let ours = "zelTracerSetEnabled(tracer, 1);";
    let checked = example.replace(
        ours,
        &format!("if (zelTracerRegisterAllCallback(tracer, ZEL_REGISTER_PROLOGUE, NULL)) return 2; {ours}"),
    );
    fs::write(source.join("tracer.c"), format!("#include <ze_tracing.h>\n{checked}")).unwrap();

    for kind in ["Ninja", "Unix Makefiles"] {
        generator.generate().unwrap().write(source.join("my layer")).unwrap();
        let (build, cmake) =
            (source.join(kind), || tool(&["cmake"], "install it (Debian: cmake ninja-build)"));
        let variables = [("INTEL", debian_include()), ("CMAKE_LIBRARY_PATH", loader.lib.clone())];
        let variables = variables.map(|(name, path)| format!("-D{name}={}", path.display()));
        cmake()
            .args(["-G", kind, "-DCMAKE_INSTALL_LIBDIR=lib", "-S"])
            .arg(&source)
            .arg("-B")
            .arg(&build)
            .args(variables)
            .run();
        let make = || cmake().arg("--build").arg(&build).finish_within(PATIENCE).success();
        make();
        let mut tracer = Command::new(build.join("tracer"));
        tracer.env("ZE_ENABLE_ALT_DRIVERS", sim()).env("ZE_ENABLE_TRACING_LAYER", "1");
        assert_eq!(tracer.run(), "traced: zeDriverGet = 0, 1 driver(s)\n");
        assert!(!make().contains("Linking"));

        let edited = source.join("my layer/layer/src/lib.rs");
        fs::write(
            &edited,
            fs::read_to_string(&edited).unwrap() + "#[unsafe(no_mangle)] extern \"C\" fn edited() {}",
        )
        .unwrap();
        assert!(make().contains("Linking"));
        cmake().arg("--install").arg(&build).arg("--prefix").arg(build.join("installed")).run();
        assert!(
            layer_tests::exports(&build.join("installed/lib/libze_tracing_layer.so.1")).contains("edited")
        );
        for file in [
            "lib/validation/libze_validation_layer.so.1",
            "lib/libze_tracing_preload.so",
            "include/ze_tracing.h",
        ] {
            assert!(build.join("installed").join(file).exists(), "{file}");
        }
    }
}
