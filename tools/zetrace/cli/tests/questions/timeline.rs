//! What a timeline shows.

use std::collections::BTreeSet;
use std::fs;

use layergen_harness::timing::own_folder;
use serde_json::Value;

use crate::{HANG, Trace};

fn events(trace: &Trace) -> Vec<Value> {
    let file = own_folder().join("timeline.json");
    trace.text(&format!("export -o {}", file.display()));
    serde_json::from_value(
        serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()["traceEvents"].take(),
    )
    .unwrap()
}

#[test]
fn a_queue_has_one_named_track_and_arrows_start_at_calls() {
    let events = events(&Trace::of("queue", "--device"));
    let tracks = events
        .iter()
        .filter(|event| event["name"] == "thread_name")
        .filter_map(|event| event["args"]["name"].as_str());
    let expected =
        ["Simulated GPU, compute 0.0: list1", "Simulated GPU, compute 0.0: queue1", "feeder", "questions"];
    assert_eq!(BTreeSet::from_iter(tracks), expected.into());

    let slice_at = |arrow: &Value| {
        let is_there =
            |event: &&Value| event["ph"] == "X" && event["ts"] == arrow["ts"] && event["tid"] == arrow["tid"];
        &events.iter().find(is_there).unwrap()["name"]
    };
    let starts = Vec::from_iter(events.iter().filter(|event| event["ph"] == "s").map(slice_at));
    assert_eq!(starts.iter().filter(|name| **name == "zeCommandQueueExecuteCommandLists").count(), 200);
    assert_eq!((starts.len(), events.iter().filter(|event| event["ph"] == "f").count()), (201, 201));
    let memory =
        events.iter().filter(|event| event["name"] == "memory (ze)").map(|event| &event["args"]["value"]);
    assert_eq!(Vec::from_iter(memory), [1_048_576.0, 0.0]);
}

#[test]
fn in_a_hang_the_wait_and_the_kernel_run_to_the_end() {
    let events = events(&HANG);
    let [wait, kernel] = ["zeEventHostSynchronize", "scale"]
        .map(|name| events.iter().find(|event| event["name"] == name).unwrap());
    let end = |slice: &Value| slice["ts"].as_f64().unwrap() + slice["dur"].as_f64().unwrap();
    // The program's alarm comes after a second.
    assert!(end(wait) > 1e6 && (end(wait) - end(kernel)).abs() < 0.01, "{wait} {kernel}");
    assert!(kernel["args"]["hang"].as_str().unwrap().contains("event2, which nothing signals"));
}

#[test]
fn calls_with_the_same_arguments_keep_their_own_results() {
    let events = events(&Trace::of("spin", ""));
    let polls = events.iter().filter(|event| event["name"] == "zeEventQueryStatus");
    let mut results = Vec::from_iter(polls.map(|poll| &poll["args"]["result"]));
    results.dedup();
    assert_eq!(results, ["ZE_RESULT_NOT_READY", "ZE_RESULT_SUCCESS"]);
}
