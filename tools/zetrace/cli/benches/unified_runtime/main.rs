//! What an empty tracer adds to a call of Unified Runtime, beside Intel's XPTI framework with an empty subscriber.

use std::env;
use std::path::Path;
use std::process::Command;

use layergen_harness::{Cc, Loader, PATIENCE, Run, cargo, installed, scratch, sim, sycl_clients, target};

const HERE: &str = "tools/zetrace/cli/benches/unified_runtime";
const PROCESSES: usize = 7;

fn main() {
    let (sycl, folder) = (sycl_clients(), scratch("unified-runtime-bench"));
    let (lib, zetrace) = (sycl.join("lib"), installed().join("bin/zetrace"));
    let framework = lib.join("libxptifw.so");
    let program = Cc::c(format!("{HERE}/calls.c")).arg("-isystem").arg(sycl.join("include"));
    let program = program
        .arg(lib.join("libur_loader.so"))
        .arg("-Wl,--allow-shlib-undefined")
        .program(folder.join("calls"));
    let subscriber =
        Cc::c(format!("{HERE}/subscriber.c")).arg(&framework).shared(folder.join("subscriber.so"));
    cargo().args(["build", "--release", "--example", "empty_tracer"]).finish_within(PATIENCE).success();
    let tracer = target().join("release/examples/libempty_tracer.so");

    let attached = |dispatcher: &Path, subscriber: &Path| {
        let mut command = Command::new(&program);
        command.envs([("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"), ("XPTI_TRACE_ENABLE", "1")]);
        command.envs([("XPTI_FRAMEWORK_DISPATCHER", dispatcher), ("XPTI_SUBSCRIBERS", subscriber)]);
        command
    };
    let mut best = [f64::MAX; 4];
    for _ in 0..PROCESSES {
        let mut recorded = Command::new(&zetrace);
        recorded.args(["run", "--quiet", "--api", "ur", "-o"]).arg(scratch("zetrace-bench")).arg(&program);
        let cases =
            [Command::new(&program), attached(&framework, &subscriber), attached(&tracer, &tracer), recorded];
        for (best, mut command) in best.iter_mut().zip(cases) {
            command.env("LD_LIBRARY_PATH", env::join_paths([&Loader::newest().lib, &lib]).unwrap());
            command.env("ZE_ENABLE_ALT_DRIVERS", sim()).env("ONEAPI_DEVICE_SELECTOR", "level_zero:*");
            *best = best.min(command.run().trim().parse().unwrap());
        }
    }
    scratch("zetrace-bench");

    let [bare, intel, ours, recorded] = best;
    let [intel, ours, recorded] = [intel, ours, recorded].map(|time| time - bare);
    println!("\nNanoseconds added to a call of {bare:.1}. Target: a third of Intel's.");
    println!("Intel's framework, an empty subscriber {intel:>7.1}");
    let verdict = if ours <= intel / 3.0 { "met" } else { "MISSED" };
    println!("ours, an empty tracer                  {ours:>7.1}  ratio {:.2}, {verdict}", ours / intel);
    println!("recorded by zetrace                    {recorded:>7.1}");
}
