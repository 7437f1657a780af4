//! What must hold under every OpenCL loader that takes layers.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use layergen_harness::timing::{Lines, number, own_folder};
use layergen_harness::{Cc, OpenclLoader, POCL, Run, installed, opencl_headers};
use serde_json::{Value, json};

use crate::traced::Traced;

const HERE: &str = "tools/zetrace/cli/tests/conformance/opencl";

pub fn program(name: &str) -> PathBuf {
    Cc::c(format!("{HERE}/{name}.c")).opencl().program(own_folder().join(name))
}

fn test_driver() -> PathBuf {
    Cc::c(format!("{HERE}/icd.c")).include(opencl_headers()).shared(own_folder().join("libicd.so"))
}

pub fn trace(loader: &OpenclLoader, driver: &Path, options: &[&str], command: &[&OsStr]) -> Traced {
    let zetrace = loader.command(installed().join("bin/zetrace"), &[driver]);
    Traced::in_folder(own_folder(), zetrace, options, command)
}

pub fn calls<'a>(log: &'a [Value], function: &str) -> Vec<&'a Value> {
    log.iter().filter(|call| call["function"] == function).collect()
}

/// `kernels.c` checks its own results.
pub fn kernels_are_timed_and_the_program_cannot_tell(loader: &OpenclLoader, driver: &Path) {
    let program = program("kernels");
    let alone = loader.command(&program, &[driver]).run();
    let traced = trace(loader, driver, &["--quiet", "--api", "cl", "--device"], &[program.as_ref()]);
    assert_eq!(traced.run.stdout, alone);
    assert_eq!(alone.matches("profiling -7").count(), 3, "{alone}");

    let log = Lines(traced.log());
    let kernels = log.of(&["kernel"]);
    assert_eq!(kernels.len(), 8);
    assert!(kernels.iter().all(|it| it["name"] == "scale" && it["groups"] == json!([64, 1, 1])));
    assert_eq!(traced.run.stderr, format!("took {}\n", kernels[7]["duration_ns"]));
    let untimed: u64 = log.untimed().values().sum();
    assert_eq!(log.of(&["copy", "fill"]).len() as u64 + untimed, 16);
    for kernel in kernels {
        assert!(number(&kernel["start_ns"]) >= number(&kernel["appended_by"]["start_ns"]), "{kernel}");
    }

    // The calls that timing makes are not the program's.
    assert_eq!(calls(&log.0, "clGetEventProfilingInfo").len(), 8);
    assert_eq!(calls(&log.0, "clCreateCommandQueue")[0]["arguments"]["properties"], json!([]));
    assert_eq!(calls(&log.0, "clSetKernelArg")[1]["arguments"]["arg_value"], "<03000000>");
    let summary: Value = serde_json::from_str(&traced.read(&["summary", "--format", "json"])).unwrap();
    assert_eq!(calls(summary["calls"].as_array().unwrap(), "clCreateKernel")[0]["errors"], 1);
    assert_eq!(
        ["name", "arguments"]
            .map(|member| calls(&log.0, "clEnqueueNDRangeKernel")[0]["launch"][member].clone()),
        [json!("scale"), json!(["cl_mem1", "3"])]
    );
    assert_eq!(
        calls(&log.0, "clEnqueueReadBuffer")[0]["waited_for"].as_array().unwrap().last().unwrap(),
        "copy"
    );
    let checked = crate::traced::zetrace().arg("check").arg(&traced.folder).finish().stdout;
    assert!(
        checked.starts_with("leak: 1 cl_mem never released, 16.0 KiB") && checked.ends_with("\n1 finding\n"),
        "{checked}"
    );
    let leaks = traced.read(&["summary", "--leaks", "--format", "csv"]);
    assert!(leaks.lines().count() == 2 && leaks.contains("flags=CL_MEM_WRITE_ONLY"), "{leaks}");
}

pub fn functions_fetched_by_name_are_recorded(loader: &OpenclLoader) {
    let traced = trace(loader, &test_driver(), &["--api", "cl"], &[program("thread_trace").as_ref()]);
    assert_eq!(traced.run.stdout, "2048 2049 0xe0\n", "{}", traced.run.stderr);
    let log = traced.log();
    assert_eq!(log.iter().filter(|call| call["function"].as_str().unwrap().ends_with("AMD")).count(), 8);
    let bind = calls(&log, "clEnqueueBindThreadTraceBufferAMD")[0];
    assert_eq!(
        (&bind["arguments"]["buffers"], &bind["outputs"]["event"]),
        (&json!(["0xb0", "0xb1"]), &json!("0xe0"))
    );
    let queries = calls(&log, "clGetThreadTraceInfoAMD");
    assert_eq!(queries[0]["result"], "CL_INVALID_VALUE");
    assert_eq!(queries[1]["outputs"]["value"], "<0008000001080000>");
}

pub fn each_of_two_loaders_keeps_its_driver(first: &OpenclLoader, second: &OpenclLoader) {
    let program =
        Cc::c(format!("{HERE}/two_loaders.c")).include(opencl_headers()).program(own_folder().join("two"));
    let [pocl, ours] = [POCL.into(), test_driver()].map(|driver| {
        let vendors = own_folder();
        fs::write(vendors.join("only.icd"), format!("{}\n", driver.display())).unwrap();
        vendors
    });
    let command = [program, first.library(), pocl, second.library(), ours];
    let zetrace = second.command(installed().join("bin/zetrace"), &[]);
    let traced = Traced::in_folder(
        own_folder(),
        zetrace,
        &["--api", "cl"],
        &command.each_ref().map(|it| it.as_os_str()),
    );
    let names = ["Portable Computing Language", "OpenCL 1.2 test"].repeat(2);
    assert_eq!(Vec::from_iter(traced.run.stdout.lines()), names, "{}", traced.run.stderr);
    let log = traced.log();
    let answers = calls(&log, "clGetPlatformInfo").into_iter().map(|call| &call["outputs"]["param_value"]);
    assert_eq!(Vec::from_iter(answers), names);
}
