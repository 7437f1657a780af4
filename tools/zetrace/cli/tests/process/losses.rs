//! Every call is in the trace, or counted with its cause.

use std::fs;
use std::process::Stdio;

use layergen_harness::Run;
use layergen_harness::timing::number;
use serde_json::{Value, json};

use crate::{Recording, size_of_folder, wait_until};

const COUNTED: &str = "zeDeviceGetStatus";
const ONLY_COUNTED: [&str; 2] = ["--include", "zeDeviceGetStatus,zeContextGetStatus"];

/// Requires that each call is recorded or lost, that some are lost, and that all losses have this cause.
#[track_caller]
fn assert_accounts_for(recording: &Recording, calls: u64, cause: Value) {
    let losses = recording.losses();
    assert!(!losses.is_empty());
    for loss in &losses {
        assert_eq!((&loss["what"], json!([loss["cause"], loss["errno"]])), (&json!("calls"), cause.clone()));
    }
    let lost: u64 = losses.iter().map(|loss| number(&loss["count"])).sum();
    assert_eq!(recording.calls(COUNTED) + lost, calls);
}

#[test]
fn a_process_without_descriptors_counts_its_calls_and_then_records_again() {
    let recording = Recording::new();
    let run = recording.habit(&ONLY_COUNTED, "no_descriptors").finish();
    assert!(run.stderr.contains("10000 calls were lost") && run.stderr.contains("Too many open files"));
    run.success();
    assert_accounts_for(&recording, 10_000, json!(["system", libc::EMFILE]));
    assert_eq!(recording.calls("zeContextGetStatus"), 1);
}

#[test]
fn a_call_whose_inputs_find_no_room_is_counted_and_never_half_there() {
    const WAIT: &str = "zeCommandListAppendWaitOnEvents";
    let recording = Recording::new();
    recording.habit(&["--include", &format!("{COUNTED},{WAIT}")], "no_descriptors_for_inputs").run();
    let [loss] = &recording.losses()[..] else { panic!("one loss") };
    assert_eq!(json!([loss["what"], loss["errno"]]), json!(["calls", libc::EMFILE]));
    let log = recording.read(&["log", "--format", "json", "--include", WAIT]).success();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls = Vec::from_iter(lines.filter(|line| line["type"] == "call"));
    assert!(calls.len() > 1, "some fit into the first page, and the last has a descriptor again");
    assert_eq!(calls.len() as u64 + number(&loss["count"]), 201);
    for call in calls {
        assert_eq!(call["arguments"]["phEvents"].as_array().unwrap().len(), 64);
        assert_eq!(call["result"], "ZE_RESULT_SUCCESS");
    }
}

#[test]
fn a_process_without_memory_counts_its_calls_and_then_records_again() {
    for options in [&[][..], &["--device"], &ONLY_COUNTED] {
        let recording = Recording::new();
        recording.habit(options, "no_memory").run();
        assert_accounts_for(&recording, 20_000, json!(["system", libc::ENOMEM]));
        assert_eq!(recording.calls("zeContextGetStatus"), 1);
    }
}

#[test]
fn a_process_that_never_gets_a_file_is_not_silent() {
    let recording = Recording::new();
    recording.script(&ONLY_COUNTED, r#"ulimit -f 0; exec "$0" many_calls"#).run();
    assert_accounts_for(&recording, 100_000, json!(["system", libc::EFBIG]));
}

#[test]
fn losses_are_told_even_if_the_folder_is_gone() {
    for script in [r#"exec "$0" removes_the_trace"#, r#"rm -r "$ZETRACE_OUTPUT"; exec "$0" many_calls"#] {
        let run = Recording::new().script(&ONLY_COUNTED, script).finish();
        let told = "100000 calls were lost: the file could not be written: No such file";
        assert!(run.status.success() && run.stderr.contains(told), "{}", run.stderr);
    }
}

#[test]
fn max_size_caps_all_processes_together() {
    let recording = Recording::new();
    let options = [&ONLY_COUNTED[..], &["--max-size", "5MB"]].concat();
    recording.script(&options, r#""$0" many_calls & "$0" many_calls; wait; "$0" many_calls"#).run();
    assert!((4_500_000..=5_000_000).contains(&size_of_folder(&recording.0)));
    assert_accounts_for(&recording, 300_000, json!(["max-size", null]));
}

#[test]
fn a_trace_leaves_its_reserve_of_the_disk() {
    let recording = Recording::new();
    // No test can fill a disk, so this makes the reserve larger than the disk.
    let script = r#"
        echo "$ZETRACE_SETTINGS"
        ZETRACE_SETTINGS=$(echo "$ZETRACE_SETTINGS" | sed 's/"disk_reserve":[0-9]*/"disk_reserve":1000000000000000000/')
        exec "$0" many_calls"#;
    let settings: Value = serde_json::from_str(&recording.script(&ONLY_COUNTED, script).run()).unwrap();
    assert!((1..=1 << 30).contains(&number(&settings["disk_reserve"])));
    assert_accounts_for(&recording, 100_000, json!(["disk-reserve", null]));
}

#[test]
fn work_that_a_killed_process_leaves_is_counted() {
    let recording = Recording::new();
    recording.habit(&["--device"], "killed_with_work_in_flight").finish();
    let [loss] = &recording.losses()[..] else { panic!("one loss") };
    assert_eq!(
        json!([loss["what"], loss["count"], loss["cause"]]),
        json!(["device-work", 1, "process-ended"])
    );
}

#[test]
fn losses_come_first_in_every_reader() {
    let recording = Recording::new();
    recording.habit(&["--quiet"], "no_descriptors").run();
    let is_loss = |text: &str| text.lines().next().is_some_and(|line| line.contains(" calls were lost: "));
    for reader in ["log", "log --format json", "summary", "summary --leaks", "info"] {
        let read = recording.read(&Vec::from_iter(reader.split(' ')));
        assert!(is_loss(&read.stdout) && is_loss(&read.stderr), "{reader}: {}", read.stdout);
    }
    assert!(is_loss(&recording.read(&["summary", "--format", "csv"]).stderr));
    let summary = recording.read(&["summary", "--format", "json"]).success();
    assert!(summary.find("\"losses\"") < summary.find("\"calls\": ["));
    assert_eq!(recording.json(&["summary"])["dropped"], recording.losses()[0]["count"]);

    let timeline = recording.0.with_file_name("timeline.json");
    recording.read(&["export", "-o", timeline.to_str().unwrap()]).success();
    let timeline: Value = serde_json::from_slice(&fs::read(timeline).unwrap()).unwrap();
    let first_slice = timeline["traceEvents"].as_array().unwrap().iter().find(|event| event["ph"] == "X");
    assert!(is_loss(first_slice.unwrap()["name"].as_str().unwrap()));
}

#[test]
fn a_trace_that_is_being_written_is_not_called_damaged() {
    let recording = Recording::new();
    let stop = recording.0.with_file_name("stop");
    let mut command = recording.habit(&["--quiet"], "busy");
    let mut run = command.env("STOP", &stop).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| recording.read(&["summary"]).stdout.contains(COUNTED));
    let told: Vec<_> = (0..10).map(|_| recording.read(&["summary"]).stderr).collect();
    let info = recording.json(&["info"]);
    fs::write(stop, "").unwrap();
    assert!(run.wait().unwrap().success());
    for text in told {
        assert_eq!(text, "zetrace: the program is still running, so this trace is still being written\n");
    }
    assert_eq!(json!([info["runs"][0]["ending"], info["processes"][0]["running"]]), json!(["running", true]));
    assert_eq!(recording.read(&["summary"]).stderr, "");
}

#[test]
fn a_daemon_is_not_said_to_have_made_no_calls() {
    let recording = Recording::new();
    let go = recording.0.with_file_name("go");
    let script = r#"(until [ -e "$GO" ]; do sleep 0.01; done; exec "$0" leak) &"#;
    let told = recording.script(&[], script).env("GO", &go).finish().stderr;
    fs::write(go, "").unwrap();
    assert!(told.contains("still running") && !told.contains("no Level Zero calls"), "{told}");
    wait_until(|| recording.calls("zeContextDestroy") == 1);
}

#[test]
fn a_program_that_is_started_without_our_variables_is_a_loss() {
    let causes = |script: &str| {
        let recording = Recording::new();
        recording.script(&[], &format!(r#""$0" leak; {script}; true"#)).run();
        Value::from_iter(recording.losses().iter().map(|loss| json!([loss["what"], loss["cause"]])))
    };
    for script in [r#"env -i "$0" leak"#, r#"env -u LD_PRELOAD "$0" leak"#, r#"LD_PRELOAD= "$0" leak"#] {
        assert_eq!(causes(script), json!([["processes", "cleared-environment"]]), "{script}");
    }
    assert_eq!(causes(r#"env A=1 "$0" leak; env -i /no/such/program"#), json!([]));
    let told = Recording::new().script(&[], r#""$0" leak; env -i true"#).finish().stderr;
    assert!(told.contains("may have been lost") && !told.contains("were lost"), "{told}");
}

#[test]
fn an_api_that_is_loaded_and_never_started_is_named_and_others_leave_no_file() {
    let recording = Recording::new();
    let told = recording.script(&[], r#""$0" leak; "$0" no_such_habit; "$0" no_such_habit"#).finish().stderr;
    let named = "2 processes loaded Level Zero, and our layer never started there";
    assert!(told.contains(named) && recording.read(&["summary"]).stderr.contains(named), "{told}");
    for reader in ["summary", "info"] {
        assert_eq!(recording.json(&[reader])["unstarted"], json!([{"api": "ze", "processes": 2}]));
    }
    assert_eq!(recording.0.read_dir().unwrap().count(), 3, "the run's two files, and one process's");
}

#[test]
fn a_library_in_a_namespace_of_its_own_is_a_loss() {
    let recording = Recording::new();
    recording.habit(&[], "own_namespace").run();
    assert_eq!(recording.losses()[0]["cause"], "own-namespace");
}
