//! What an empty tracer adds to a call of Unified Runtime, beside Intel's XPTI framework with an empty subscriber.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use layergen_harness::{Cc, Loader, PATIENCE, Run, cargo, installed, scratch, sim, sycl_clients, target};

const HERE: &str = "tools/zetrace/cli/benches/unified_runtime";
const PROCESSES: usize = 7;

fn main() {
    let (sycl, folder) = (sycl_clients(), scratch("unified-runtime-bench"));
    let lib = sycl.join("lib");
    let framework = lib.join("libxptifw.so");
    let subscriber =
        Cc::c(format!("{HERE}/subscriber.c")).arg(&framework).shared(folder.join("subscriber.so"));
    cargo().args(["build", "--release", "--example", "empty_tracer"]).finish_within(PATIENCE).success();
    let tracer = target().join("release/examples/libempty_tracer.so");

    let floor = floor(&tracer, &folder);

    println!("\nNanoseconds added to a call. Target: a tracer costs a third of Intel's subscriber.");
    println!(
        "{:<8}{:>7}{:>10}{:>9}{:>8}{:>7}{:>8}{:>10}",
        "call", "bare", "floor", "Intel's", "tracer", "ratio", "", "recorded"
    );
    for (name, library) in [("SYCL", "libsycl.so"), ("UR", "libur_loader.so")] {
        let compiler = Cc::cxx(format!("{HERE}/calls.cpp")).args(["-w", &format!("-D{name}"), "-isystem"]);
        let compiler =
            compiler.args([sycl.join("include"), lib.join(library)]).arg("-Wl,--allow-shlib-undefined");
        let program = compiler.program(folder.join(name));
        let mut best = [f64::MAX; 5];
        for _ in 0..PROCESSES {
            let mut recorded = Command::new(installed().join("bin/zetrace"));
            recorded
                .args(["run", "--quiet", "--api", "ur", "-o"])
                .arg(scratch("zetrace-bench"))
                .arg(&program);
            let cases = [
                Command::new(&program),
                with_framework(&program, &floor, &floor),
                with_framework(&program, &framework, &subscriber),
                with_framework(&program, &tracer, &tracer),
                recorded,
            ];
            for (best, mut command) in best.iter_mut().zip(cases) {
                command.env("LD_LIBRARY_PATH", env::join_paths([&Loader::newest().lib, &lib]).unwrap());
                command.env("ZE_ENABLE_ALT_DRIVERS", sim()).env("ONEAPI_DEVICE_SELECTOR", "level_zero:*");
                *best = best.min(command.run().trim().parse().unwrap());
            }
        }
        let (bare, [_, floor, intel, ours, recorded]) = (best[0], best.map(|time| time - best[0]));
        let (ratio, verdict) = (ours / intel, if ours <= intel / 3.0 { "met" } else { "MISSED" });
        println!(
            "{name:<8}{bare:>7.1}{floor:>10.1}{intel:>9.1}{ours:>8.1}{ratio:>7.2}{verdict:>8}{recorded:>10.1}"
        );
    }
    scratch("zetrace-bench");
}

/// The least that a framework can be: it has the exports of ours, and only asks for the calls.
fn floor(tracer: &Path, folder: &Path) -> PathBuf {
    let mut source =
        String::from("int xptiRegisterStream(char* name) { return !__builtin_strcmp(name, \"ur.call\"); }\n");
    source += "int xptiCheckTraceEnabled(char stream) { return stream == 1; }\n";
    for name in Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(tracer).run().lines() {
        if !source.contains(&format!(" {name}(")) {
            source += &format!("long {name}() {{ return 0; }}\n");
        }
    }
    fs::write(folder.join("floor.c"), source).unwrap();
    Cc::c(folder.join("floor.c")).shared(folder.join("floor.so"))
}

fn with_framework(program: &Path, dispatcher: &Path, subscriber: &Path) -> Command {
    let mut command = Command::new(program);
    command.envs([("XPTI_FRAMEWORK_DISPATCHER", dispatcher), ("XPTI_SUBSCRIBERS", subscriber)]);
    command.envs([("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"), ("XPTI_TRACE_ENABLE", "1")]);
    command
}
