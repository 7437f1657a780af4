//! `zetrace metrics`, and counters around kernels.

use layergen_harness::timing::{Outcome, number, pair, trap, zetrace};
use layergen_harness::{Loader, Run};
use serde_json::{Value, json};

/// Checks each kernel's counters against what docs/simulator.md says that they are.
#[track_caller]
fn check_counters(outcome: &Outcome, expected: impl Fn(u64, u64) -> [Value; 2]) {
    for (run, record) in pair(&outcome.journal, &outcome.log) {
        let volume = |field: &str| (0..3).map(|side| number(&run[field][side])).product::<u64>();
        let counters = if run["entry"] == "kernel" {
            let [first, second] = expected(volume("groups"), volume("group_size"));
            vec![counter("GpuTime", "ns", number(&run["end"]) - number(&run["start"])), first, second]
        } else {
            Vec::new()
        };
        assert_eq!(record["counters"].as_array().cloned().unwrap_or_default(), counters);
    }
    assert_eq!(outcome.log.texts("message", "text"), [""; 0]);
}

fn counter(name: &str, unit: &str, value: impl Into<Value>) -> Value {
    json!({ "name": name, "unit": unit, "value": value.into() })
}

fn compute_basic(groups: u64, size: u64) -> [Value; 2] {
    [counter("Groups", "groups", groups), counter("Occupancy", "percent", size as f64 * 100.0 / 1024.0)]
}

#[test]
fn counters_follow_from_each_launch() {
    check_counters(&trap("no_event").counting("ComputeBasic").is_exact(200), compute_basic);
}

#[test]
fn counters_survive_the_traps_of_timing() {
    let traps = [
        ("own_events", 2),
        ("closed_list", 30),
        ("fenced", 3),
        ("intels_events", 3),
        ("copy_engine", 3),
        ("transfers", 4),
    ];
    for (name, count) in traps {
        check_counters(&trap(name).counting("MemoryBasic").is_exact(count), |groups, size| {
            [
                counter("BytesRead", "bytes", 8 * groups * size),
                counter("BytesWritten", "bytes", 4 * groups * size),
            ]
        });
    }
}

#[test]
fn counters_stay_on_while_any_context_needs_them() {
    let outcome = trap("two_contexts").run_with(&["--metrics", "ComputeBasic"]);
    check_counters(&outcome, compute_basic);
    let ends = outcome.journal.of(&["context destroyed"]);
    assert_eq!(ends.iter().map(|end| number(&end["left"]["active groups"])).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(outcome.log.work().len(), 4);
}

#[test]
fn each_tile_has_its_own_counters() {
    let outcome = trap("own_events").counting("ComputeBasic").with("ZE_SIM_TILES", "2").is_exact(2);
    let tile = |tile| {
        let name = |metric| format!("{metric}[{tile}]");
        [
            counter(&name("GpuTime"), "ns", 11_000),
            counter(&name("Groups"), "groups", 500),
            counter(&name("Occupancy"), "percent", 12.5),
        ]
    };
    assert_eq!(outcome.log.work()[0]["counters"], json!([tile(0), tile(1)].concat()));
}

#[test]
fn a_program_that_activates_a_group_keeps_it() {
    let outcome = trap("own_metrics").counting("ComputeBasic").with("ZET_ENABLE_METRICS", "1").is_exact(2);
    let counted = outcome.log.work().into_iter().map(|kernel| kernel["counters"][0].is_object());
    assert_eq!(counted.collect::<Vec<_>>(), [true, false]);
    assert!(
        outcome.stderr.contains("no counters: the program activates metric groups itself"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn an_unknown_group_is_reported_and_kernels_are_still_timed() {
    let stderr = trap("own_events").counting("Nonsense").is_exact(2).stderr;
    assert!(
        stderr.contains(r#"no metric group "Nonsense"; the device has ComputeBasic, MemoryBasic"#),
        "{stderr}"
    );
}

#[test]
fn a_driver_without_metrics_is_reported() {
    let run = trap("own_events").counting("ComputeBasic").with("ZE_SIM_NO_METRICS", "1").is_exact(2);
    let list = zetrace(&Loader::stand_in()).args(["metrics", "--sim"]).env("ZE_SIM_NO_METRICS", "1").finish();
    assert!(!list.status.success());
    for stderr in [run.stderr, list.stderr] {
        assert!(stderr.contains("the driver offers no event-based metric groups"), "{stderr}");
    }
}

#[test]
fn groups_are_listed_with_their_metrics_and_units() {
    let expected = "\
Device 0: Simulated GPU

ComputeBasic: Work done
  GpuTime    ns        Time spent on kernels, copies and fills
  Groups     groups    Work groups launched
  Occupancy  percent   The group size, out of the largest possible

MemoryBasic: Memory traffic
  GpuTime       ns        Time spent on kernels, copies and fills
  BytesRead     bytes     Eight for each work item
  BytesWritten  bytes     Four for each work item
";
    assert_eq!(zetrace(&Loader::stand_in()).args(["metrics", "--sim"]).run(), expected);
}

#[test]
fn the_summary_and_the_timeline_show_kernels_with_their_counters() {
    let outcome = trap("own_events").counting("ComputeBasic").is_exact(2);
    let (loader, timeline) = (Loader::stand_in(), outcome.trace.with_file_name("timeline.json"));
    let summary = zetrace(&loader).arg("summary").arg(&outcome.trace).run();
    assert!(summary.contains("scale") && summary.contains("Occupancy"), "{summary}");

    zetrace(&loader).arg("export").arg(&outcome.trace).arg("-o").arg(&timeline).run();
    let timeline: Value = serde_json::from_slice(&std::fs::read(timeline).expect("a file")).expect("JSON");
    let events = timeline["traceEvents"].as_array().expect("an array");
    let count = |phase: &str| events.iter().filter(|event| event["ph"] == phase).count();
    assert_eq!(events.iter().filter(|event| event["ph"] == "X" && event["name"] == "scale").count(), 2);
    assert!(count("C") >= 6, "three counters for each kernel");
}
