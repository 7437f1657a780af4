//! Tools in C, and calls that never reach the library.

use std::path::PathBuf;
use std::process::Command;

use layergen_harness::timing::{Lines, own_folder};
use layergen_harness::{Cc, Finished, Run};

use crate::attaching::KNOT;
use crate::knot::source;
use crate::traced::{read, zetrace};

fn tool(label: &str, answers: bool) -> PathBuf {
    let flags = [format!("-DLABEL=\"{label}\""), format!("-DANSWER={}", u8::from(answers))];
    Cc::c(source("tool.c"))
        .include(KNOT.layer.join("include"))
        .args(flags)
        .shared(own_folder().join("tool.so"))
}

fn run(mut zetrace: Command, way: &str) -> Finished {
    let program = KNOT.program(&["-Dmalloc=a", "-Dcalloc=b", "-Drealloc=c"], &KNOT.library(&[]));
    zetrace.arg("--layer").arg(&KNOT.layer).arg(program).arg(way).finish()
}

fn record(options: &[&str], way: &str) -> (Finished, PathBuf) {
    let (mut command, trace) = (zetrace(), own_folder());
    command.args(["run", "--quiet", "-o"]).arg(&trace).args(options);
    (run(command, way), trace)
}

#[test]
fn tools_share_a_layer_with_each_other_and_with_zetrace() {
    let tools = [tool("a", true), tool("b", false)];
    let options = Vec::from_iter(tools.iter().flat_map(|tool| ["--tool", tool.to_str().unwrap()]));
    let mut exec = zetrace();
    exec.arg("exec").args(&options);
    let (alone, (recorded, trace)) = (run(exec, "plain").success(), record(&options, "plain"));
    assert!(alone.starts_with("b:knot_twice a:knot_twice 1001 "), "{alone}");
    assert!(alone.ends_with("b:knot_chosen a:knot_chosen 7 "), "{alone}");
    assert_eq!(recorded.success(), alone);
    let log = read(&trace, &["log"]);
    assert!(
        log.contains("knot_twice(x=1) = 1001 (injected) <") && log.matches("injected").count() == 1,
        "{log}"
    );

    let variadic = record(&options, "variadic").0.success();
    assert!(variadic.ends_with("b:knot_sum a:knot_sum 1.5 "), "{variadic}");
}

#[test]
fn fail_counts_the_calls_that_a_pattern_matches() {
    let options =
        ["--include", "knot_edition", "--fail", "knot_{twice,four_times}=-3@2", "--fail", "*chosen=0x10"];
    let (run, trace) = record(&options, "plain");
    assert_eq!(run.success(), "2 16 0 -3 -5 2 16 ");
    let log = Lines::log(&trace);
    let injected = log.of(&["call"]).into_iter().filter(|call| call["injected"] == true);
    assert_eq!(Vec::from_iter(injected.map(|call| &call["function"])), ["knot_four_times", "knot_chosen"]);
}

#[test]
fn a_bad_request_to_fail_is_refused_before_the_program_starts() {
    for (request, message) in [
        ("knot_none=1", "no function matches `knot_none`"),
        ("knot_twice=BROKEN", "`BROKEN` is no code of knot_twice"),
        ("knot_twice=0x100000000", "does not fit"),
        ("knot_each=1", "variadic"),
        ("knot_twice=1@0", "from 1"),
        ("knot_twice", "FUNCTION=CODE"),
        ("urQueueFinish=UR_RESULT_ERROR_UNKNOWN", "cannot skip them"),
        ("zeInit=ZE_RESULT_SUCCESS", "is no failure of zeInit"),
        ("zeInit=CL_OUT_OF_RESOURCES", "is no code of zeInit"),
    ] {
        let run = record(&["--fail", request], "plain").0;
        assert!(
            !run.status.success() && run.stdout.is_empty() && run.stderr.contains(message),
            "{}",
            run.stderr
        );
    }
}
