//! The readers, on a trace that an earlier release wrote. Expected values are those in the example's source.

use std::fs;

use layergen_harness::{Run, scratch};
use serde_json::{Value, json};

use crate::fixture;
use crate::traced::{lines, read, zetrace};

fn log() -> Vec<Value> {
    lines(&read(&fixture(), &["log", "--format", "json"]))
}

fn the<'a>(items: &'a Value, key: &str, value: &str) -> &'a Value {
    let mut found = items.as_array().unwrap().iter().filter(|item| item[key] == value);
    let (Some(item), None) = (found.next(), found.next()) else { panic!("not one {value} in {items}") };
    item
}

#[test]
fn the_first_version_still_opens() {
    let log = Value::from(log());
    assert_eq!(the(&log, "function", "zeInit")["arguments"], json!({ "flags": ["ZE_INIT_FLAG_GPU_ONLY"] }));
    assert_eq!(the(&log, "function", "zeModuleCreate")["arguments"]["desc"]["pBuildFlags"], "-O2");
    let (launch, kernel) =
        (the(&log, "function", "zeCommandListAppendLaunchKernel"), the(&log, "type", "kernel"));
    assert_eq!((&kernel["name"], &kernel["groups"]), (&json!("saxpy(float*)"), &json!([64, 1, 1])));
    assert_eq!(kernel["appended_by"]["start_ns"], launch["start_ns"]);
}

#[test]
fn the_summary_adds_up_the_log() {
    let summary: Value = serde_json::from_str(&read(&fixture(), &["summary", "--format", "json"])).unwrap();
    let log = log();
    let times = log
        .iter()
        .filter(|call| call["function"] == "zeMemAllocDevice")
        .map(|call| call["duration_ns"].as_u64().unwrap());
    let [one, other] = times.collect::<Vec<_>>()[..] else { panic!("the example allocates twice") };
    let (total, min, max) = (one + other, one.min(other), one.max(other));
    let all: u64 = log
        .iter()
        .filter(|line| line["type"] == "call")
        .filter_map(|call| call["duration_ns"].as_u64())
        .sum();
    let expected = json!({
        "function": "zeMemAllocDevice", "calls": 2, "errors": 1, "unfinished": 0,
        "total_ns": total, "mean_ns": total / 2, "min_ns": min, "max_ns": max,
    "own_ns": total, "median_ns": min, "p99_ns": max, "share": 100.0 * total as f64 / all as f64,
    });
    assert_eq!(*the(&summary["calls"], "function", "zeMemAllocDevice"), expected);
    let csv =
        read(&fixture(), &["summary", "--format", "csv", "--include", "zeMemAlloc*", "--table", "calls"]);
    assert_eq!(
        csv.lines().skip(1).collect::<Vec<_>>(),
        [format!("zeMemAllocDevice,2,1,0,{total},{},{min},{max},{total},{min},{max},100", total / 2)]
    );

    let upload = the(&summary["copies"], "kind", "copy system to device");
    assert_eq!(upload["bytes"], 16384);
    assert!(
        (upload["gb_per_s"].as_f64().unwrap() * upload["total_ns"].as_f64().unwrap() - 16384.0).abs() < 1e-6
    );
    let kernel = log.iter().find(|line| line["type"] == "kernel").unwrap();
    assert_eq!(the(&summary["kernels"], "kernel", "saxpy(float*)")["total_ns"], kernel["duration_ns"]);
    let counter = &kernel["counters"][0];
    assert_eq!(
        the(&summary["counters"], "metric", counter["name"].as_str().unwrap())["total"].as_f64(),
        counter["value"].as_f64()
    );
}

#[test]
fn the_timeline_has_an_arrow_from_call_to_kernel() {
    let file = scratch("zetrace-chrome").join("timeline.json");
    read(&fixture(), &["export", "-o", file.to_str().unwrap()]);
    let events = &serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()["traceEvents"];
    let (launch, kernel) =
        (the(events, "name", "zeCommandListAppendLaunchKernel"), the(events, "name", "saxpy(float*)"));
    assert_eq!((&launch["ph"], &launch["args"]["pLaunchFuncArgs"]["groupCountX"]), (&json!("X"), &json!(64)));
    assert_ne!(launch["tid"], kernel["tid"]);
    let arrow = |phase: &str, slice: &Value| {
        let mut events = events.as_array().unwrap().iter();
        events
            .find(|end| end["ph"] == phase && end["tid"] == slice["tid"] && end["ts"] == slice["ts"])
            .unwrap()["id"]
            .clone()
    };
    assert_eq!(arrow("s", launch), arrow("f", kernel));
}

#[test]
fn bad_input_is_named() {
    let folder = scratch("zetrace-bad-input");
    let error = |arguments: &str| {
        let run = zetrace().current_dir(&folder).args(arguments.split(' ')).finish();
        assert_eq!((run.status.code(), &*run.stdout), (Some(1), ""));
        run.stderr
    };
    assert!(error("log nowhere").starts_with("zetrace: cannot read nowhere: No such file"));
    assert_eq!(error("summary ."), "zetrace: . holds no .zetrace file\n");
    fs::write(folder.join("text"), [b'x'; 999]).unwrap();
    assert_eq!(error("export text -o out.json"), "zetrace: text: is not a trace\n");
    assert_eq!(
        error("export . -o out.txt"),
        "zetrace: out.txt ends in none of .pftrace, .json and .parquet\n"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
