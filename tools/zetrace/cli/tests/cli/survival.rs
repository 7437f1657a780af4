//! However a process ends, each of its calls is in the trace once.

use std::collections::BTreeSet;
use std::fs;

use layergen_harness::Run;
use serde_json::Value;

use crate::trace;
use crate::traced::{lines, zetrace};

/// Enough to fill a few chunks.
const COUNT: u64 = 6000;

fn numbers(log: &[Value]) -> Vec<u64> {
    let number = |call: &Value| {
        u64::from_str_radix(&call["arguments"]["hContext"].as_str().unwrap()[2..], 16).unwrap()
    };
    log.iter().filter(|call| call["duration_ns"].is_u64()).map(number).collect()
}

fn sorted(mut numbers: Vec<u64>) -> Vec<u64> {
    numbers.sort_unstable();
    numbers
}

fn distinct(log: &[Value], key: &str) -> usize {
    log.iter().map(|call| call[key].as_u64()).collect::<BTreeSet<_>>().len()
}

#[test]
fn a_long_call_keeps_its_duration() {
    let log = trace("slow", &[], "slow", 1).log();
    let [_, slow, next] = &log[..] else { panic!("three calls") };
    let [start, duration] = ["start_ns", "duration_ns"].map(|key| slow[key].as_u64().unwrap());
    assert!(duration >= 19_900_000 && start + duration <= next["start_ns"].as_u64().unwrap(), "{slow}");
    assert_eq!(slow["result"], "ZE_RESULT_SUCCESS");
}

#[test]
fn sudden_ends_lose_nothing() {
    for (scenario, status) in [("return", 0), ("kill", 137), ("crash", 139), ("_exit", 3)] {
        let traced = trace(scenario, &[], scenario, COUNT);
        assert_eq!(traced.run.status.code(), Some(status), "{}", traced.run.stderr);
        assert_eq!(numbers(&traced.log()), Vec::from_iter(1..=COUNT), "{scenario}");
    }
}

#[test]
fn the_call_that_crashed_is_shown() {
    let traced = trace("crashed-call", &[], "crash", 2);
    let errors = traced.read(&["log", "--errors", "--full"]);
    assert_eq!(errors.lines().count(), 1);
    assert!(errors.ends_with(" zeContextGetStatus(hContext=0xdead00000000) <never returned>\n"), "{errors}");
    assert!(
        traced.run.stderr.contains("3 calls in 1 process, 0 failed, 1 never returned"),
        "{}",
        traced.run.stderr
    );

    let timeline = traced.folder.join("timeline.json");
    traced.read(&["export", "-o", timeline.to_str().unwrap()]);
    let timeline: Value = serde_json::from_slice(&fs::read(timeline).unwrap()).unwrap();
    assert_eq!(
        timeline["traceEvents"].as_array().unwrap().last().unwrap()["args"]["result"],
        "never returned"
    );
}

#[test]
fn a_fork_repeats_nothing() {
    let log = trace("fork", &[], "fork", COUNT).log();
    assert_eq!(sorted(numbers(&log)), Vec::from_iter(1..=3 * COUNT));
    assert_eq!((distinct(&log, "pid"), distinct(&log, "thread")), (2, 2));
}

#[test]
fn an_exec_overwrites_nothing() {
    let log = trace("exec", &[], "exec", COUNT).log();
    assert_eq!(numbers(&log), Vec::from_iter((1..=COUNT).chain(1..=COUNT)));
    assert_eq!(distinct(&log, "pid"), 1);
}

#[test]
fn exit_handlers_are_recorded() {
    assert_eq!(numbers(&trace("atexit", &[], "atexit", 1).log()), [1, u64::MAX]);
}

#[test]
fn threads_are_merged_in_order() {
    let log = trace("threads", &[], "threads", COUNT).log();
    assert_eq!(sorted(numbers(&log)), Vec::from_iter(1..=5 * COUNT));
    assert_eq!(distinct(&log, "thread"), 5);
    assert!(log.is_sorted_by_key(|call| call["elapsed_ns"].as_u64()));
}

#[test]
fn short_threads_share_chunks() {
    let traced = trace("short-threads", &[], "short-threads", 0);
    assert_eq!(numbers(&traced.log()), Vec::from_iter(1..=1000));
    let size: u64 =
        fs::read_dir(&traced.folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(size < 1 << 20, "{size} bytes");
}

#[test]
fn a_file_that_cannot_grow_counts_what_it_drops() {
    const CALLS: u64 = 50_000;
    let traced = trace("limit", &[], "limit", CALLS);
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    let log = zetrace().args(["log", "--format", "json"]).arg(&traced.folder).finish();
    let kept = numbers(&lines(&log.stdout));
    assert!((1..CALLS).contains(&(kept.len() as u64)));
    assert_eq!(kept, Vec::from_iter(1..=kept.len() as u64));
    let dropped = format!(
        ", {} calls were lost: the file could not be written: File too large",
        CALLS - kept.len() as u64
    );
    assert!(log.stderr.contains(&dropped) && traced.run.stderr.contains(&dropped), "{}", log.stderr);
}

/// Long enough for the recorder to change from the kernel's clock to the processor's counter.
#[test]
fn times_are_those_of_the_raw_monotonic_clock() {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &raw mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    };
    let mut latest = now();
    let traced = trace("clock", &["--quiet"], "return", 500_000);
    let after = now();
    let trace = zetrace_format::Trace::open(&traced.folder).unwrap();
    let (mut events, mut count) = (zetrace_format::Events::in_order(&trace.processes, None), 0);
    while let Some((_, entry)) = events.read_many(usize::MAX) {
        let zetrace_format::Entry::Calls(calls) = entry else { continue };
        for call in calls {
            assert!(latest < call.start && Some(call.start) < call.end);
            (latest, count) = (call.end.unwrap(), count + 1);
        }
    }
    assert!(latest < after);
    assert_eq!(count, 500_000);
}
