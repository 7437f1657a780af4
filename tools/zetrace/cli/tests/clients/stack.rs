//! Unified Runtime above OpenCL and Level Zero, with real results from Intel's CPU driver.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::{Lines, number, own_folder, text};
use layergen_harness::vendored::layergen;
use layergen_harness::{Cc, Loader, OpenclLoader, Run, dev_build, installed, sycl_clients, sycl_runtime};
use serde_json::{Value, json};

use crate::opencl_cases::{self, calls};
use crate::traced::Traced;

/// What `launch.py` prints.
const SUM: &str = "13680\n";

fn with_runtime(runtime: &Path, program: PathBuf) -> Command {
    let lib = runtime.join("lib");
    let mut command = OpenclLoader { lib: lib.clone() }.command(program, &[&lib.join("libintelocl.so")]);
    command.env("LD_LIBRARY_PATH", env::join_paths([Loader::newest().lib, lib]).unwrap());
    command
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(name)
}

fn trace(runtime: &Path, name: &str, options: &[&str], variables: &[(&str, PathBuf)]) -> Traced {
    let mut zetrace = with_runtime(runtime, installed().join("bin/zetrace"));
    zetrace.envs(variables.iter().cloned());
    let command = [runtime.join("bin/python"), script(name)];
    let traced =
        Traced::in_folder(own_folder(), zetrace, options, &command.each_ref().map(|part| part.as_os_str()));
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    traced
}

/// The outermost call around each call whose function starts so.
fn callers<'a>(log: &'a Lines, start: &str) -> Vec<&'a str> {
    let end = |call: &Value| number(&call["start_ns"]) + number(&call["duration_ns"]);
    let (mut outermost, mut callers) = (&Value::Null, Vec::new());
    for call in log.of(&["call"]).into_iter().filter(|call| call["thread"] == call["pid"]) {
        if call["depth"] == 0 {
            outermost = call;
        } else if text(&call["function"]).starts_with(start) {
            assert!(end(call) <= end(outermost), "{call} {outermost}");
            callers.push(text(&outermost["function"]));
        }
    }
    callers
}

#[test]
fn one_trace_shows_both_back_ends_inside_unified_runtime() {
    let traced = trace(&sycl_clients(), "solver.py", &["--sim", "--device"], &[]);
    assert_eq!(traced.run.stdout, "500500\nTrue\n");
    let log = Lines(traced.log());
    let [on_cpu, on_gpu] =
        ["clEnqueueNDRangeKernel", "zeCommandListAppendLaunchKernel"].map(|name| callers(&log, name));
    assert!(on_cpu.len() >= 2 && on_gpu.len() == 1, "{on_cpu:?} {on_gpu:?}");
    assert!(on_cpu.iter().chain(&on_gpu).all(|caller| *caller == "urEnqueueKernelLaunchWithArgsExp"));
    assert_eq!(log.of(&["kernel"]).len(), on_cpu.len() + 1);
    assert!(traced.read(&["log"]).contains("   clSetKernelArgMemPointerINTEL(kernel=cl_kernel"));

    assert!(traced.read(&["check"]).ends_with("\n0 findings\n"));

    let summary: Value = serde_json::from_str(&traced.read(&["summary", "--format", "json"])).unwrap();
    let row = |function| calls(summary["calls"].as_array().unwrap(), function)[0];
    let (outer, inner) = (row("urProgramBuild"), row("clBuildProgram"));
    assert!(
        number(&outer["own_ns"]) + number(&inner["total_ns"]) <= number(&outer["total_ns"]),
        "{outer} {inner}"
    );

    // Slices nest in a timeline when they are on one track.
    let file = own_folder().join("timeline.json");
    traced.read(&["export", "-o", file.to_str().unwrap()]);
    let timeline: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let track = |name| {
        let event =
            timeline["traceEvents"].as_array().unwrap().iter().find(|event| event["name"] == name).unwrap();
        (&event["pid"], &event["tid"])
    };
    assert_eq!(track("urProgramBuild"), track("clBuildProgram"));
}

#[test]
fn the_option_leaves_out_the_other_apis() {
    let traced = trace(&sycl_clients(), "solver.py", &["--sim", "--api", "ze"], &[]);
    assert!(Lines(traced.log()).texts("call", "function").iter().all(|name| name.starts_with("ze")));
    assert!(traced.run.stderr.contains("which `--api all` would record"), "{}", traced.run.stderr);
}

#[test]
fn launches_are_decoded_on_each_runtime_that_the_layer_knows() {
    for runtime in [sycl_clients(), sycl_runtime("2026.0.0", "0.22.1"), sycl_runtime("2025.3.3", "0.21.1")] {
        let traced = trace(&runtime, "launch.py", &["--api", "ur"], &[]);
        let log = traced.log();
        let launch = ["urEnqueueKernelLaunchWithArgsExp", "urEnqueueKernelLaunch"]
            .map(|name| calls(&log, name))
            .concat();
        let arguments = &launch[0]["arguments"];
        assert_eq!(
            (&arguments["pGlobalWorkSize"], &arguments["pLocalWorkSize"]),
            (&json!([96]), &json!([32]))
        );
        assert!(traced.read(&["log"]).contains("alloc1, <03000000>)"));
        let leaks = traced.read(&["summary", "--leaks"]);
        assert!(!["Queue", "Event", "USM"].iter().any(|kind| leaks.contains(kind)), "{leaks}");
        assert_eq!(traced.run.stdout, SUM);
    }
}

#[test]
fn a_launch_that_the_layer_has_not_met_is_recorded_without_arguments() {
    let traced = trace(&sycl_runtime("2025.1.1", "0.19.0"), "launch.py", &["--api", "ur"], &[]);
    assert_eq!(traced.run.stdout, SUM);
    assert!(traced.run.stderr.contains("differ from the layer's"), "{}", traced.run.stderr);
    let log = Lines::log(&traced.folder).0;
    let launch = calls(&log, "urEnqueueKernelLaunch")[0];
    assert_eq!((&launch["decoded"], &launch["arguments"]), (&json!(false), &json!({})));
    assert_eq!(launch["result"], "UR_RESULT_SUCCESS");
    assert_eq!(calls(&log, "urUSMDeviceAlloc")[0]["arguments"]["size"], 384);
}

#[test]
fn the_users_own_dispatcher_stays_and_the_layer_subscribes() {
    let runtime = sycl_clients();
    let theirs = [("XPTI_FRAMEWORK_DISPATCHER", runtime.join("lib/libxptifw.so"))];
    let log = trace(&runtime, "launch.py", &["--api", "ur"], &theirs).log();
    assert_eq!(calls(&log, "urUSMDeviceAlloc")[0]["arguments"]["size"], 384);
}

#[test]
fn calls_are_recorded_whatever_a_wrapper_does_to_xptis_variables() {
    let runtime = sycl_clients();
    let theirs = format!("XPTI_FRAMEWORK_DISPATCHER={}", runtime.join("lib/libxptifw.so").display());
    let run = |variables: &[&str]| {
        let mut zetrace = with_runtime(&runtime, installed().join("bin/zetrace"));
        let trace = own_folder();
        zetrace.args(["run", "-o"]).arg(&trace).arg("env").args(variables);
        assert!(zetrace.arg(runtime.join("bin/python")).arg(script("launch.py")).run().ends_with(SUM));
        Lines::log(&trace)
    };
    for variables in [
        &[&*theirs, "XPTI_SUBSCRIBERS=/gone/tool.so", "UR_ENABLE_LAYERS="][..],
        &[&theirs, "XPTI_TRACE_ENABLE=0"],
        &["XPTI_FRAMEWORK_DISPATCHER=/gone/libxptifw.so"],
    ] {
        assert_eq!(calls(&run(variables).0, "urUSMDeviceAlloc").len(), 1, "{variables:?}");
    }
    assert_eq!(run(&["XPTI_FRAMEWORK_DISPATCHER=libm.so.6"]).texts("loss", "cause"), ["other-tool"]);
}

#[test]
fn a_tool_in_rust_sees_arguments() {
    let (runtime, tool) = (sycl_clients(), dev_build().join("examples/libunified_runtime_tool.so"));
    let mut python = with_runtime(&runtime, runtime.join("bin/python"));
    python.env("UR_ENABLE_LAYERS", "UR_LAYER_TRACING");
    python.envs([("XPTI_FRAMEWORK_DISPATCHER", &tool), ("XPTI_SUBSCRIBERS", &tool)]);
    let finished = python.arg(script("launch.py")).finish();
    assert_eq!((&*finished.stdout, &*finished.stderr), (SUM, "384 bytes, ur_result_t(0)\n"));
}

#[test]
fn both_specs_agree_with_the_headers_that_sycl_ships() {
    let include = sycl_clients().join("include");
    for arguments in [
        "unified-runtime unified-runtime/ur_ddi.h",
        "opencl -DCL_ENABLE_BETA_EXTENSIONS CL/cl_icd.h CL/cl_ext.h",
    ] {
        let mut verify = layergen();
        verify.args(["verify", "--api"]).args(arguments.split(' ')).arg("-I").arg(&include);
        assert!(verify.run().ends_with("none differs\n"));
    }
}

#[test]
fn the_opencl_layer_holds_under_khronoss_loader() {
    let khronos = OpenclLoader::khronos();
    opencl_cases::kernels_are_timed_and_the_program_cannot_tell(
        &khronos,
        &khronos.lib.join("libintelocl.so"),
    );
    opencl_cases::functions_fetched_by_name_are_recorded(&khronos);
    opencl_cases::each_of_two_loaders_keeps_its_driver(&OpenclLoader::debian(), &khronos);
}

#[test]
fn a_tool_in_c_sees_unified_runtime_and_cannot_answer() {
    let (runtime, folder) = (sycl_clients(), own_folder());
    let includes = [runtime.join("include/unified-runtime"), installed().join("include")];
    layergen_harness::assert_strict(&["stdbool.h", "ur_api.h", "ur_tracing.h"], &includes);
    let tool = Cc::c("examples/tools/unified_runtime.c").include(&includes[0]).include(&includes[1]);
    let mut exec = with_runtime(&runtime, installed().join("bin/zetrace"));
    exec.args(["exec", "--api", "ur", "--tool"]).arg(tool.shared(folder.join("tool.so")));
    let finished = exec.arg(runtime.join("bin/python")).arg(script("launch.py")).finish();
    assert_eq!((&*finished.stdout, &*finished.stderr), (SUM, "watched: 384 bytes, result 0\n"));
}
