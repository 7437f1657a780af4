//! A trace says how it was made, and readers take that into account.

use std::fs;

use layergen_harness::Run;
use serde_json::{Value, json};
use zetrace_format::Trace;

use crate::{HABITS, Recording};

#[test]
fn a_trace_records_its_command_options_versions_and_ending() {
    let recording = Recording::new();
    let script = r#""$0" leak; exit 3"#;
    recording.script(&["--device", "--exclude", "zeInit,zeDriver*", "--max-size", "1GiB"], script).finish();
    let info = recording.json(&["info"]);
    let (run, process) = (&info["runs"][0], &info["processes"][0]);
    assert_eq!(run["command"], json!(["sh", "-c", script, *HABITS]));
    assert_eq!(json!([run["ending"], run["status"]]), json!(["exited", 3]));
    assert_eq!(process["command"], json!([*HABITS, "leak"]));
    assert_eq!(json!([process["zetrace"], process["format"]]), json!([env!("CARGO_PKG_VERSION"), 3]));
    assert!(process["loader"].as_str().unwrap().ends_with("libze_loader.so.1"));
    let text = recording.read(&["info"]).success();
    assert!(text.contains("--sim --device --exclude 'zeInit,zeDriver*' --max-size 1073741824"), "{text}");

    let killed = Recording::new();
    killed.habit(&[], "killed_with_work_in_flight").finish();
    assert_eq!(killed.json(&["info"])["runs"][0]["signal"], libc::SIGKILL);
}

fn leaks(options: &[&str]) -> (Vec<Value>, Value) {
    let recording = Recording::new();
    recording.habit(options, "leak").run();
    let found = recording.json(&["summary", "--leaks"]);
    (
        found["leaks"].as_array().unwrap().iter().map(|leak| leak["type"].clone()).collect(),
        found["unchecked"].clone(),
    )
}

#[test]
fn a_filter_invents_no_leaks() {
    assert_eq!(leaks(&[]), (vec![json!("memory")], json!([])));
    let (found, unchecked) = leaks(&["--exclude", "*Destroy"]);
    assert_eq!(found, ["memory"]);
    assert!(unchecked.to_string().contains("ze_kernel_handle_t is left out"), "{unchecked}");
    assert!(leaks(&["--include", "zeMemAlloc*"]).0.is_empty());
}

#[test]
fn lost_calls_invent_no_leaks() {
    let recording = Recording::new();
    recording.habit(&["--max-size", "1MB"], "many_calls").run();
    let read = recording.read(&["summary", "--leaks"]);
    assert!(
        read.stdout.ends_with("\nunknown: none among the objects that could be checked\n"),
        "{}",
        read.stdout
    );
    assert!(read.stderr.contains("a process that lost calls is left out"));
}

/// The bytes are those of docs/trace-format.md.
#[test]
fn records_of_a_later_release_are_skipped() {
    let recording = Recording::new();
    recording.habit(&["--include", "zeDeviceGetStatus"], "many_calls").run();
    let file = Trace::open(&recording.0).unwrap().processes.remove(0).path;
    let mut bytes = fs::read(&file).unwrap();
    let name = 4096 * bytes.chunks(4096).position(|page| page.starts_with(b"ZECHUNK")).unwrap() + 24;
    let second_call = name + 16 + usize::from(bytes[name + 12]).next_multiple_of(4) + 24;
    // The call's 24 bytes become a record of kind 3 with detail 999, at the time of its chunk.
    bytes[second_call..][..4].copy_from_slice(&(16u32 | 3 << 14 | 999 << 16).to_le_bytes());
    bytes.copy_within(name - 16..name - 8, second_call + 4);
    bytes[second_call + 12..][..4].copy_from_slice(&7u32.to_le_bytes());
    fs::write(file, bytes).unwrap();
    assert!(
        recording.read(&["summary"]).stderr.ends_with("has records that only a later zetrace can show\n")
    );
    assert_eq!((recording.calls("zeDeviceGetStatus"), recording.losses()), (99_999, vec![]));
}
