//! What is remembered or left out for the sake of speed changes no answer.

use std::path::PathBuf;
use std::sync::LazyLock;

use layergen_harness::timing::{self, own_folder};
use layergen_harness::{Cc, Run};
use serde_json::Value;

use crate::{Trace, assert_has};

static MANY: LazyLock<PathBuf> = LazyLock::new(|| timing::compile("many"));

#[test]
fn a_poll_takes_the_bytes_of_a_success_and_keeps_its_result() {
    let [polls, successes] =
        ["polls 30000", "successes 30000"].map(|case| Trace::of_program(&MANY, case, ""));
    let size = |trace: &Trace| {
        trace.folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).max()
    };
    assert_eq!(size(&polls), size(&successes));
    for (trace, result) in [(polls, "= ZE_RESULT_NOT_READY <"), (successes, "= ZE_RESULT_SUCCESS <")] {
        assert_eq!(trace.text("log --include zeEventQueryStatus").matches(result).count(), 30000);
    }
}

#[test]
fn a_use_of_an_event_that_is_long_gone_is_not_passed_as_right() {
    let check = |case| Trace::of_program(&MANY, case, "").reader("check").finish();
    for case in ["events 30000", "events 90000 last"] {
        assert_has(&check(case).stdout, &["use-after-destroy: "]);
    }
    let forgotten = check("events 90000");
    assert_eq!(forgotten.status.code(), Some(3));
    assert_has(&forgotten.stderr, &["released too long ago"]);
}

#[test]
fn memory_that_was_read_a_moment_ago_may_be_gone() {
    let trace = Trace::of_program(&MANY, "unmapped 1", "");
    assert!(trace.run.status.success());
    assert_has(
        &trace.text("log"),
        &["argIndex=0, argSize=4, pArgValue=<07000000>", "argIndex=1, argSize=4, pArgValue=0x"],
    );
}

#[test]
fn a_stack_names_the_library_that_is_loaded_now_and_passes_a_signal() {
    const NAMES: [&str; 3] = ["first", "other", "third_with_a_larger_frame"];
    let plugins = NAMES.map(|name| {
        let compiler = Cc::c("tools/zetrace/cli/tests/programs/many.c").arg(format!("-DPLUGIN={name}"));
        compiler.shared(own_folder().join(format!("{name}.so"))).display().to_string()
    });
    let log = Trace::of_program(&MANY, &format!("stacks 2 {}", plugins.join(" ")), "--stacks")
        .log("--include zeEventHostSynchronize");
    let functions = |call: &Value| {
        Vec::from_iter(call["stack"].as_array().unwrap().iter().map(|frame| frame["function"].clone()))
    };
    let stacks = Vec::from_iter(log.0.iter().map(functions));
    for (stack, name) in stacks.iter().zip(NAMES.iter().flat_map(|name| [name; 2])) {
        assert_eq!(stack[..4], ["wait", name, "enter", "main"]);
    }
    assert!(
        stacks.len() == 7 && stacks[6][1] == "on_signal" && stacks[6].contains(&"main".into()),
        "{stacks:?}"
    );
}
