//! C programs that load the layer themselves, with headers written from the oracle.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::oracle::Oracle;
use layergen_harness::timing::own_folder;
use layergen_harness::{Cc, Run, installed, layer};

/// The path of a file under `tests/c`.
pub fn source(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c").join(file)
}

/// A fresh folder with the headers that the programs need.
pub fn folder_with_headers() -> PathBuf {
    let folder = own_folder();
    let oracle = Oracle::pinned();
    fs::write(folder.join("oracle.h"), oracle.c_header()).unwrap();
    fs::write(folder.join("functions.h"), oracle.c_function_list()).unwrap();
    folder
}

/// Compiles a file under `tests/c`, in a folder of its own.
pub fn compile(file: &str) -> PathBuf {
    let folder = folder_with_headers();
    let compiler = if file.ends_with(".cpp") { Cc::cxx(source(file)) } else { Cc::c(source(file)) };
    compiler.include(&folder).arg("-O0").program(folder.join("program"))
}

/// Tells a program where the layer is.
pub fn on_layer(mut command: Command) -> Command {
    // malloc counts the free blocks in a thread's cache as used, which would look like growth.
    command.env("LAYER", layer()).env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    command
}

/// Compiles a file, to be run against the layer.
pub fn program(file: &str) -> Command {
    on_layer(Command::new(compile(file)))
}

/// Runs a file against the layer: alone, under `zetrace run`, and with `--device`. Gives what all three print.
pub fn run_three_ways(file: &str, arguments: &[&OsStr]) -> String {
    let program = compile(file);
    let alone = on_layer(Command::new(&program)).args(arguments).run();
    for options in [&[][..], &["--device"]] {
        let trace = own_folder().join("trace");
        let mut zetrace = on_layer(Command::new(installed().join("bin/zetrace")));
        zetrace
            .args(["run", "--max-size", "200MB", "-o"])
            .arg(&trace)
            .args(options)
            .arg(&program)
            .args(arguments);
        let run = zetrace.finish();
        assert!(
            run.stderr.contains("zeEventQueryStatus") && !run.stderr.contains("damaged"),
            "{}",
            run.stderr
        );
        assert_eq!(run.success(), alone, "{options:?}");
        fs::remove_dir_all(trace).unwrap();
    }
    alone
}
