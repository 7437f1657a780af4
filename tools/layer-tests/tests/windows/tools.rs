//! Tools, drivers and libraries that use the layers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layer_tests::port::windows_linker;
use layer_tests::port_loader::Layer;
use layer_tests::program::source;
use layergen_harness::timing::own_folder;
use layergen_harness::{PATIENCE, Run, cached, opencl_headers, root, sycl_clients, tool, venv};

use crate::PORT;
use crate::ports::{LOADER, printed, shapes_layer};

fn exports(library: &Path) -> BTreeSet<String> {
    let listing = PORT.tool("objdump").arg("-p").arg(library).run();
    let names = listing.lines().skip_while(|line| !line.contains("[Ordinal/Name Pointer] Table")).skip(1);
    names.map_while(|line| Some(line.split_once("] ")?.1.into())).collect()
}

#[test]
fn the_layer_exports_what_intels_does_and_what_it_does_on_linux() {
    let (theirs, ours) = (exports(&LOADER.intel_layer()), exports(&PORT.library("ze_tracing_layer")));
    assert!(theirs.len() > 200);
    // It also has five names in C++, whose spelling depends on the compiler.
    assert_eq!(
        Vec::from_iter(theirs.difference(&ours).filter(|name| !name.starts_with("_ZN7tracing"))),
        [""; 0]
    );
    assert_eq!(ours, layer_tests::exports(&layergen_harness::layer()));
}

#[test]
fn the_examples_in_c_and_in_rust_trace() {
    let (example, include) = (root().join("examples/tools/sysman.c"), root().join("generated/include"));
    let sysman = LOADER.client(example.to_str().unwrap(), &["-I".as_ref(), include.as_os_str()]);
    let said = printed(LOADER.command(&sysman, Layer::Ours).0.env("ZE_ENABLE_VALIDATION_LAYER", "1"));
    assert_eq!(said, "zesDeviceReset, force 1\nzetMetricGroupGet, counting\n");
    let said = printed(&mut LOADER.command(&PORT.program("rust-tool"), Layer::Ours).0);
    assert!(said.contains("zeDriverGet, counting: true"), "{said}");
}

#[test]
fn the_headers_compile_strictly() {
    let (ze, cl, ur) = (LOADER.headers(), opencl_headers(), sycl_clients().join("include/unified-runtime"));
    for (api, folder, theirs) in
        [("", ze, "zet_api.h"), ("opencl", cl, "CL/cl.h"), ("unified-runtime", ur, "ur_api.h")]
    {
        let (ours, unit) = (root().join("generated").join(api).join("include"), own_folder().join("unit"));
        let headers =
            fs::read_dir(&ours).unwrap().map(|header| format!("#include {:?}\n", header.unwrap().path()));
        fs::write(
            &unit,
            format!(
                "#define CL_TARGET_OPENCL_VERSION 300\n#include <stdbool.h>\n#include <{theirs}>\n{}",
                String::from_iter(headers)
            ),
        )
        .unwrap();
        for language in [["-xc", "-std=c11"], ["-xc++", "-std=c++17"]] {
            let mut compiler = PORT.tool("gcc");
            compiler
                .args(language)
                .args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-isystem"])
                .arg(&folder);
            compiler.arg("-isystem").arg(folder.parent().unwrap()).arg(&unit).run();
        }
    }
}

#[test]
fn a_driver_links_the_static_library() {
    let headers = LOADER.headers();
    let flags = [
        "-c",
        "-D_UCRT",
        "-isystem",
        headers.to_str().unwrap(),
        "-isystem",
        headers.parent().unwrap().to_str().unwrap(),
    ];
    let object = PORT.compile("conformance/embedding_driver.c", "driver.o", &flags.map(AsRef::as_ref));
    let (program, library) =
        (object.with_extension("exe"), PORT.library("ze_tracing_embed").with_extension("lib"));
    let mut link = Command::new(windows_linker());
    link.args([object, library]).args(["ntdll.lib", "userenv.lib", "ws2_32.lib", "dbghelp.lib"]);
    link.arg(format!("/out:{}", program.display())).run();
    assert_eq!(printed(&mut PORT.command(&program)), "switched off\n");
    let call = "tool > FenceQueryStatus\ndriver\ntool < FenceQueryStatus 0x1\n";
    assert_eq!(printed(PORT.command(&program).env("ZET_ENABLE_API_TRACING_EXP", "1")), call.repeat(2));
}

#[test]
fn floats_and_structs_pass_through_a_users_table_that_cmake_builds() {
    let (build, cmake) = (own_folder(), || tool(&["cmake"], "install it (Debian: cmake)"));
    let compiler = format!("-DCMAKE_C_COMPILER={}", PORT.tool("gcc").get_program().display());
    let options =
        ["-DCMAKE_SYSTEM_NAME=Windows", &compiler, &format!("-DLAYER={}", shapes_layer().display())];
    cmake().args(options).arg("-S").arg(source("ports/shapes")).arg("-B").arg(&build).run();
    cmake().arg("--build").arg(&build).finish_within(PATIENCE).success();
    cmake().arg("--install").arg(&build).arg("--prefix").arg(build.join("installed")).run();
    PORT.command(build.join("installed/bin/tool.exe")).run();
}

/// The DLLs of Intel's loader and its runtime for processors, in one folder.
fn intel_opencl() -> PathBuf {
    let wheels = ["intel-opencl-rt==2026.2.1", "tbb==2023.*"];
    cached("opencl-windows", &wheels, |folder| {
        let (unpacked, mut pip) =
            (folder.join("wheels"), Command::new(venv("pip", &["pip"]).join("bin/pip")));
        pip.args([
            "install",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            "--platform=win_amd64",
            "--target",
        ]);
        pip.arg(&unpacked).args(wheels).finish_within(PATIENCE).success();
        Command::new("find")
            .arg(unpacked)
            .args(["-type", "f", "-exec", "mv", "{}"])
            .arg(folder)
            .arg(";")
            .run();
    })
}

#[test]
fn a_tool_sees_each_call_of_a_kernel_on_intels_runtime() {
    let (runtime, layer) = (intel_opencl(), PORT.library("cl_tracing_layer"));
    for (key, file) in [("Vendors", runtime.join("intelocl64.dll")), ("Layers", layer.clone())] {
        let key = format!(r"HKLM\SOFTWARE\Khronos\OpenCL\{key}");
        PORT.command("reg")
            .args(["add", &key, "/f", "/v", &PORT.path(&file), "/t", "REG_DWORD", "/d", "0"])
            .run();
    }
    let paths = [opencl_headers(), root().join("generated/opencl/include")]
        .map(|path| format!("-I{}", path.display()));
    let files =
        [root().join("examples/tools/opencl.c"), layer.with_extension("dll.lib"), runtime.join("OpenCL.dll")];
    let arguments =
        Vec::from_iter(paths.iter().map(AsRef::as_ref).chain(files.iter().map(|file| file.as_os_str())));
    let program = PORT.compile("windows/kernel.c", "kernel.exe", &arguments);
    // Or Wine's own would be found first.
    fs::copy(runtime.join("OpenCL.dll"), program.with_file_name("OpenCL.dll")).unwrap();
    let mut program = PORT.command(program);
    let finished = program
        .env("WINEPATH", format!("{};{}", PORT.path(&runtime), PORT.path(layer.parent().unwrap())))
        .finish();
    let seen = finished.stderr.replace('\r', "");
    assert!(seen.ends_with(&format!("a buffer of 16 bytes\n{}\n", finished.success())), "{seen}");
}
