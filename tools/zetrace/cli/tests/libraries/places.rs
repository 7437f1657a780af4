//! Wherever a call is made from, the program runs as it does alone, and the trace is true.

use std::fs;
use std::path::PathBuf;

use layergen_harness::Run;
use layergen_harness::timing::{Lines, number, own_folder};
use layergen_harness::vendored::{build, layergen};
use serde_json::{Value, json};

use crate::reed::{REED, Reed};
use crate::traced::{lines, zetrace};

/// What the program printed, and the log.
fn record(options: &[&str], place: &[&str]) -> (String, Lines, PathBuf) {
    let trace = own_folder();
    let printed = REED.command(&trace, options).args(place).run();
    (printed, Lines(lines(&zetrace().args(["log", "--format", "json"]).arg(&trace).run())), trace)
}

fn calls<'a>(log: &'a Lines, function: &str) -> Vec<&'a Value> {
    log.0.iter().filter(|line| line["function"] == function).collect()
}

fn losses(log: &Lines) -> Value {
    log.of(&["loss"]).iter().map(|loss| json!([loss["what"], loss["cause"], loss["count"]])).collect()
}

/// The strict budget is for the release build, in the tests with Intel's driver.
#[test]
fn a_call_takes_little_stack_even_without_optimisation() {
    REED.check_stack(24 << 10);
}

#[test]
fn calls_that_wait_on_fibers_are_whole_and_not_nested() {
    let (_, log, _) = record(&[], &["many_fibers"]);
    let visits = calls(&log, "reed_visit");
    assert_eq!((visits.len(), losses(&log)), (301, json!([])));
    assert!(visits.iter().all(|call| call["depth"] == 0 && number(&call["result"]) == number(&call["arguments"]["id"]) + 1));
    assert_eq!(calls(&log, "reed_add")[0]["depth"], 1);
}

#[test]
fn a_call_that_returns_on_another_thread_loses_only_its_return() {
    let (_, log, _) = record(&[], &["moved_fiber"]);
    assert_eq!(losses(&log), json!([["returns", "moved", 1]]));
    let adds =
        Value::from_iter(calls(&log, "reed_add").iter().map(|call| json!([call["result"], call["depth"]])));
    assert_eq!(adds, json!([[2, 0], [4, 0]]));
}

#[test]
fn calls_after_a_longjmp_are_recorded_and_not_nested() {
    for (place, count) in [("left_calls", 2000), ("left_by_timer", 400)] {
        let (_, log, trace) = record(&[], &[place]);
        let later = calls(&log, "reed_text");
        assert_eq!((later.len(), losses(&log)), (count, json!([])), "{place}");
        assert!(later.iter().all(|call| call["depth"] == 0 && call["result"] == 1), "{place}");
        if place == "left_calls" {
            assert!(trace.read_dir().unwrap().all(|file| file.unwrap().metadata().unwrap().len() < 2 << 20));
        }
    }
}

#[test]
fn a_signal_handlers_calls_are_recorded_whatever_it_interrupts() {
    let (handled, log, _) = record(&[], &["calls_in_handlers"]);
    assert_eq!((calls(&log, "reed_add").len(), losses(&log)), (handled.trim().parse().unwrap(), json!([])));
    assert!(log.of(&["call"]).iter().all(|call| call["duration_ns"].is_u64()));
}

#[test]
fn a_child_that_runs_no_fork_handlers_gets_a_file_of_its_own() {
    let (_, log, _) = record(&[], &["bare_children"]);
    let parent = &calls(&log, "reed_text")[0]["pid"];
    let adds = calls(&log, "reed_add");
    assert_eq!((adds.len(), losses(&log)), (40_000, json!([])));
    assert!(adds.iter().all(|call| (call["pid"] == *parent) == (call["arguments"]["b"] == 0)));
}

#[test]
fn a_page_that_has_gone_is_not_read_and_the_programs_handlers_are_its_own() {
    std::process::Command::new(&REED.program).arg("own_handlers").run();
    let (_, log, _) = record(&[], &["own_handlers"]);
    let is_read =
        Vec::from_iter(calls(&log, "reed_text").iter().map(|call| call["arguments"]["text"] == "there"));
    assert_eq!(is_read, [true, false].repeat(3));
    for (place, signal) in [("own_fault", libc::SIGSEGV), ("sent_fault", libc::SIGBUS)] {
        assert_eq!(REED.command(&own_folder(), &[]).arg(place).finish().status.code(), Some(128 + signal));
    }
}

#[test]
fn the_heap_is_read_in_a_sandbox() {
    let (_, log, _) = record(&[], &["sandbox"]);
    let texts =
        Value::from_iter(calls(&log, "reed_text").iter().map(|call| call["arguments"]["text"].clone()));
    assert_eq!(texts, json!(["on the heap", "0x8"]));
}

/// A full copy-on-write file system raises the same `SIGBUS`.
#[test]
fn a_file_that_is_cut_is_a_counted_loss() {
    for length in ["0", "4096"] {
        let trace = own_folder();
        REED.command(&trace, &[]).args(["cut_file", length]).run();
        let info: Value =
            serde_json::from_str(&zetrace().args(["info", "--format", "json"]).arg(&trace).run()).unwrap();
        let counted = info["losses"].as_array().unwrap().iter().filter(|loss| loss["cause"] == "unwritable");
        assert_eq!(
            Value::from_iter(counted.map(|loss| json!([loss["what"], loss["count"]]))),
            json!([["calls", 1000]]),
            "{length}"
        );
    }
}

/// It compares the least of 500, which no load on the machine can lower.
#[test]
fn a_duration_has_none_of_the_reading_of_arguments() {
    let (_, log, _) = record(&[], &["durations"]);
    let all = calls(&log, "reed_texts");
    let least =
        |first| all.iter().skip(first).step_by(2).map(|call| number(&call["duration_ns"])).min().unwrap();
    assert!(least(1) < 2 * least(0) + 100, "{} with texts, and {} without", least(1), least(0));
}

#[test]
fn a_stack_that_leads_nowhere_is_followed_only_as_far_as_it_goes() {
    let (_, log, _) = record(&["--stacks"], &["bad_ground"]);
    let visits =
        Value::from_iter(calls(&log, "reed_visit").iter().map(|call| json!([call["result"], call["depth"]])));
    assert_eq!(visits, json!([[1, 0], [2, 0], [3, 0]]));
}

#[test]
fn a_layer_that_is_older_than_its_sources_is_refused() {
    let reed = Reed::build();
    let manifest = reed.draft.join("layer.toml");
    let is_refused = || {
        let run = reed.command(&own_folder(), &[]).arg("durations").finish();
        assert_eq!(
            run.status.success(),
            !run.stderr.contains("run `cargo build --release` there"),
            "{}",
            run.stderr
        );
        !run.status.success()
    };
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + "\"reed_text.text\" = \"[address]\"\n")
        .unwrap();
    assert!(!is_refused());
    layergen()
        .current_dir(&reed.draft)
        .args(["gen", "--spec", "spec", "--manifest", "layer.toml", "--out"])
        .arg(&reed.layer)
        .run();
    assert!(is_refused());
    build(&reed.layer);
    assert!(!is_refused());
    // As when only the runtime is new.
    let source = reed.layer.join("runtime/src/lib.rs");
    fs::write(&source, fs::read(&source).unwrap()).unwrap();
    assert!(is_refused());
}
