//! Which changes count as ABI breaks.

use std::process::Command;

use layergen::{Diff, Generator};
use layergen_harness::Run;

use crate::{Project, SPEC, assert_has, edited, level_zero_lock};

fn diff(from: &str, to: &str) -> Diff {
    let load = |spec: &str| Project::with_spec(spec).generator().load().unwrap();
    load(SPEC).diff(&load(&edited(SPEC, from, to)))
}

#[test]
fn breaks_are_named() {
    for (from, to, message) in [
        ("version: \"1.2\"", "version: \"1.11\"", "slot pfnWeigh moved from position 2 to 3"),
        ("name: Polish", "name: Shine", "slot pfnPolish was removed"),
        ("type: uint32_t", "type: uint64_t", "parameter count changed from uint32_t to uint64_t"),
        ("params: []", "params: [{ type: int, name: x }]", "from 0 to 1 parameters"),
        ("{ type: double }", "{ type: float }", "the return type changed"),
        ("value: \"16\"", "value: \"32\"", "the layout went from size 48"),
        ("  - name: LATE", "  - name: EARLY\n  - name: LATE", "WI_RESULT_BUSY: value 18 became 19"),
    ] {
        let text = diff(from, to).to_string();
        assert!(text.lines().any(|line| line.starts_with("ABI break: ") && line.contains(message)), "{text}");
    }
}

#[test]
fn what_built_programs_cannot_notice_is_listed_but_no_break() {
    for (from, to, message) in [
        (
            "params: []",
            "params: []\n--- { type: function, class: $xWidget, name: Hum, version: 1.11, params: [] }",
            "added function wiWidgetHum",
        ),
        ("name: BUSY", "name: BUSY\n  - name: TIRED", "added enumerator WI_RESULT_TIRED"),
        ("name: hWidget", "name: widget", "hWidget was renamed widget"),
        ("type: const char\n", "type: char\n", "from const char* to char*"),
        ("name: bytes[3]", "name: bytes[3]\n  - { type: int, name: whole }", "member whole was added"),
    ] {
        let diff = diff(from, to);
        assert!(!diff.is_breaking(), "{diff}");
        assert_has(&diff.to_string(), &[message]);
    }
    assert_eq!(diff("how many", "the count").to_string(), "API 1.10 to 1.10: 0 changes, 0 ABI breaks\n");
}

#[test]
fn the_command_reports_a_grown_callback_table_in_every_format() {
    let (project, lock) = (Project::empty(), std::fs::read_to_string(level_zero_lock()).unwrap());
    let last = "    - pfnResetCb = zeFenceReset\n";
    project.write("new.yml", edited(&lock, last, &format!("{last}    - pfnMoreCb = zeInitDrivers\n")));
    let run = |format| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layergen"));
        let ran = command
            .arg("diff")
            .args([level_zero_lock(), project.path("new.yml")])
            .args(["--format", format])
            .finish();
        assert_eq!(ran.status.code(), Some(1), "{}", ran.stderr);
        ran.stdout
    };
    assert_has(
        &run("text"),
        &["ABI break: changed table ze_callbacks_t: the frozen table grew from 120 to 121"],
    );
    assert_has(&run("markdown"), &["| **ABI break** | changed table | `ze_callbacks_t` |"]);
    let json: serde_json::Value = serde_json::from_str(&run("json")).unwrap();
    assert_eq!((&json["breaking"], &json["changes"][0]["name"]), (&true.into(), &"ze_callbacks_t".into()));

    let same = Generator::new(level_zero_lock()).load().unwrap();
    assert!(!same.diff(&same).is_breaking());
}
