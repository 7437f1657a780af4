//! Answers that depend on what OpenCL's functions do, on PoCL.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::LazyLock;

use layergen_harness::timing::{own_folder, text};
use layergen_harness::{OpenclLoader, POCL, Run, installed};
use serde_json::{Value, json};

use super::cases::{calls, program};
use crate::traced::{Traced, zetrace};

static ORDERS: LazyLock<PathBuf> = LazyLock::new(|| program("orders"));

fn trace_on(device: &str, case: &str, options: &[&str]) -> Traced {
    let mut zetrace = OpenclLoader::debian().command(installed().join("bin/zetrace"), &[POCL.as_ref()]);
    zetrace.env("POCL_DEVICES", device);
    let command = Vec::from_iter([ORDERS.as_os_str()].into_iter().chain(case.split(' ').map(OsStr::new)));
    let traced = Traced::in_folder(own_folder(), zetrace, &[&["--api", "cl"], options].concat(), &command);
    assert!(traced.run.status.success(), "{case}: {}", traced.run.stderr);
    traced
}

fn trace(case: &str, options: &[&str]) -> Traced {
    trace_on("pthread", case, options)
}

fn json(traced: &Traced, command: &str) -> Value {
    serde_json::from_str(&zetrace().args([command, "--format", "json"]).arg(&traced.folder).finish().stdout)
        .unwrap()
}

#[test]
fn a_free_under_pending_work_is_found_however_the_work_reaches_the_memory() {
    for options in [&[][..], &["--device"]] {
        assert_eq!(json(&trace("free-callback", options), "check")["findings"], json!([]));
        for case in ["exec-info", "host-pointer", "image", "other-queue", "callback", "out-of-order"] {
            let correct = json(&trace(case, options), "check");
            assert_eq!([&correct["findings"], &correct["unchecked"]], [&json!([]); 2], "{case}");
            let findings = json(&trace(&format!("{case} early"), options), "check")["findings"].take();
            let [finding] = &findings.as_array().unwrap()[..] else { panic!("{case}: {findings:#}") };
            assert!(text(&finding["text"]).starts_with("cl_alloc1 is freed while work"), "{case}: {finding}");
        }
    }
}

#[test]
fn each_wait_names_its_own_work() {
    let waited_for = |case, function| {
        Value::from_iter(calls(&trace(case, &[]).log(), function).iter().map(|it| it["waited_for"].clone()))
    };
    assert_eq!(waited_for("out-of-order", "clWaitForEvents"), json!([["other"], ["held"]]));
    assert_eq!(waited_for("two-waiters", "clEnqueueSVMMemcpy"), json!([["held", "copy"]]));
    assert_eq!(waited_for("native", "clFinish"), json!([["native kernel"]]));
    assert_eq!(json(&trace("native", &["--device"]), "summary")["kernels"][0]["kernel"], "native kernel");
}

#[test]
fn arguments_have_the_names_and_types_that_the_driver_gives() {
    let log = trace("typed", &[]).read(&["log"]);
    let launch = "typed(float* none=NULL, float tiny=1e-20f, int large=1000000000, uchar2 pair=(97, 98), long* scratch=local[8])";
    assert!(log.contains(launch), "{log}");
}

#[test]
fn an_image_counts_as_memory_and_a_buffer_over_an_allocation_does_not() {
    let peak = |case| json(&trace(case, &[]), "summary")["overview"]["peak_memory_bytes"].take();
    assert_eq!([peak("image"), peak("host-pointer")], [5 << 20, 1 << 20]);
}

#[test]
fn a_loop_that_polls_and_flushes_is_folded() {
    let folded = trace("polls", &["--fold-polls"]);
    let (log, summary) = (folded.log(), json(&folded, "summary"));
    for function in ["clFlush", "clGetEventInfo"] {
        assert_eq!(calls(&log, function).iter().filter(|line| line["type"] == "call").count(), 1);
        assert_eq!(calls(summary["calls"].as_array().unwrap(), function)[0]["calls"], 1000);
    }
}

#[test]
fn a_diff_names_the_devices_if_they_differ() {
    let [one, same, other] =
        ["pthread", "pthread", "basic"].map(|device| trace_on(device, "typed", &[]).folder);
    let devices = |second: &PathBuf| {
        let diff = zetrace().args(["diff", "--format", "csv"]).args([&one, second]).run();
        diff.lines().find(|line| line.starts_with("devices,")).map(String::from)
    };
    assert_eq!(devices(&same), None);
    assert!(
        devices(&other).is_some_and(|line| line.starts_with("devices,pthread") && line.contains(",basic"))
    );
}
