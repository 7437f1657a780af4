//! The packages, installed far from the checkout.

#[path = "../../tools/zetrace/cli/tests/libraries/knot.rs"]
mod knot;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::{Cc, Loader, PATIENCE, Run, cargo, scratch, target, tool};

/// The tarball, the wheel and the zip.
static PACKAGES: LazyLock<[PathBuf; 3]> = LazyLock::new(|| {
    let printed = cargo().args(["xtask", "package"]).finish_within(2 * PATIENCE).success();
    [".tar.gz", ".whl", ".zip"]
        .map(|end| printed.lines().find(|line| line.ends_with(end)).expect(&printed).into())
});

/// Records a program, generates a layer, and runs a tool under the layer, with the commands in `bin`.
fn assert_works(bin: &Path, folder: &Path) {
    let run = |name: &str, arguments: &str| {
        let mut command = Loader::newest().command(bin.join(name));
        command.current_dir(folder).args(arguments.split(' ')).run()
    };
    Cc::c("examples/zetrace/saxpy.c").level_zero().program(folder.join("saxpy"));
    assert_eq!(run("zetrace", "run --sim --device --api all -o trace ./saxpy"), "done\n");
    assert!(run("zetrace", "summary trace --table kernels").contains("saxpy(float*)"));
    run("layergen", "gen --api level-zero --out layer");
    assert!(folder.join("layer/api/src/lib.rs").is_file());

    let path = |name| PathBuf::from(run("zetrace", &format!("path {name}")).trim());
    assert!(path("include").join("ze_tracing_zes.h").is_file() && path("layer").starts_with(folder));
    let maps = run("zetrace", "exec --sim cat /proc/self/maps");
    assert!(maps.contains(path("layer").to_str().unwrap()) && !maps.contains("recorder"), "{maps}");
    Cc::c("examples/tools/tracer.c").level_zero().program(folder.join("tracer"));
    assert!(run("zetrace", "exec --sim ./tracer").contains("traced: zeDriverGet = 0, 1 driver(s)"));
}

#[test]
fn the_tarball_works_where_it_is_unpacked() {
    let folder = tempfile::tempdir().unwrap();
    Command::new("tar")
        .args(["--strip-components=1", "-xf"])
        .arg(&PACKAGES[0])
        .arg("-C")
        .arg(folder.path())
        .run();
    assert_works(&folder.path().join("bin"), folder.path());
}

#[test]
fn the_wheel_works_in_an_empty_environment() {
    let folder = tempfile::tempdir().unwrap();
    tool(&["python3"], "install Python (Debian: python3-venv)").args(["-m", "venv"]).arg(folder.path()).run();
    Command::new(folder.path().join("bin/pip")).args(["install", "--no-index"]).arg(&PACKAGES[1]).run();
    assert_works(&folder.path().join("bin"), folder.path());
}

/// `conformance --windows` runs such files.
#[test]
fn the_zip_has_programs_for_windows_and_the_headers() {
    let folder = tempfile::tempdir().unwrap();
    tool(&["python3"], "install Python")
        .args(["-m", "zipfile", "-e"])
        .arg(&PACKAGES[2])
        .arg(folder.path())
        .run();
    let tree = folder.path().join(PACKAGES[2].file_stem().unwrap());
    for file in [
        "bin/layergen.exe",
        "lib/ze_tracing_layer.dll",
        "lib/validation/ze_validation_layer.dll",
        "lib/cl_tracing_layer.dll",
    ] {
        assert!(fs::read(tree.join(file)).unwrap().starts_with(b"MZ"), "{file}");
    }
    assert!(tree.join("include/ze_tracing.h").is_file() && tree.join("lib/ze_tracing_embed.lib").is_file());
}

/// The program is the sysroot's own dynamic linker, with its libraries. It opens the layer as a loader would.
#[test]
fn a_call_is_recorded_under_glibc_2_28() {
    const PROGRAM: &str = r#"
        #include <dlfcn.h>
        #include <gnu/libc-version.h>
        #include <stdio.h>
        static int driver(int flags) { return flags; }
        int main(void) {
            int (*table[8])(int) = {driver};
            int (*fill)(int, void*) = dlsym(dlopen("libze_tracing_layer.so.1", RTLD_NOW), "zeGetGlobalProcAddrTable");
            puts(gnu_get_libc_version());
            return fill(0x10000, table) || table[0](0);
        }"#;
    let (bin, folder) = (PACKAGES[0].with_extension("").with_extension("").join("bin"), scratch("old-glibc"));
    let tools = target().join("package/tools");
    let sysroot = tools.join("x86_64-conda-linux-gnu/sysroot");
    fs::write(folder.join("program.c"), PROGRAM).unwrap();
    let flags = [format!("--sysroot={}", sysroot.display()), format!("-B{0}/usr/lib64", sysroot.display())];
    let program = Cc::c(folder.join("program.c")).args(flags).program(folder.join("program"));

    let libraries = std::env::join_paths([sysroot.join("lib64"), tools.join("lib")]).unwrap();
    let mut zetrace = Command::new(bin.join("zetrace"));
    zetrace.current_dir(&folder).args(["run", "-o", "trace"]).arg(sysroot.join("lib64/ld-linux-x86-64.so.2"));
    assert_eq!(zetrace.arg("--library-path").arg(libraries).arg(program).run(), "2.28\n");
    assert!(
        Command::new(bin.join("zetrace"))
            .arg("log")
            .arg(folder.join("trace"))
            .run()
            .contains("zeInit(flags=0)")
    );
}

#[test]
fn a_library_is_wrapped_under_glibc_2_28() {
    let (bin, layer) =
        (PACKAGES[0].with_extension("").with_extension("").join("bin"), scratch("old-glibc-layer"));
    let tools = target().join("package/tools");
    let (sysroot, libgcc) = (tools.join("x86_64-conda-linux-gnu/sysroot"), tools.join("lib"));
    let (sysroot, libgcc) = (sysroot.display(), libgcc.display());
    // The linker sees the system's libgcc, and the program gets the older one.
    let mut flags = vec![
        format!("--sysroot={sysroot}"),
        format!("-B{sysroot}/usr/lib64"),
        "-Wl,--allow-shlib-undefined".into(),
    ];

    let mut generate = Command::new(bin.join("layergen"));
    generate
        .current_dir(knot::source(""))
        .args(["gen", "--spec", "spec", "--manifest", "layer.toml", "--out"])
        .arg(&layer)
        .run();
    let for_rust = format!("-Clink-arg={}\x1f-Lnative={sysroot}/usr/lib64", flags.join("\x1f-Clink-arg="));
    let mut build = cargo();
    build.current_dir(&layer).env_remove("CARGO_TARGET_DIR").env("CARGO_ENCODED_RUSTFLAGS", for_rust);
    build.args(["build", "--release", "--offline"]).finish_within(PATIENCE).success();

    // Unlike a RUNPATH, this also serves the preloaded libraries.
    flags.push(format!("-Wl,--dynamic-linker,{sysroot}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{sysroot}/lib64:{libgcc}"));
    let knot = knot::Knot { zetrace: bin.join("zetrace"), layer, flags };
    knot.check_linked_programs();
    knot.check_opened_libraries();
}
