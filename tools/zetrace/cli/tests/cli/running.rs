//! `zetrace run` stays out of the program's way.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use layergen_harness::{Run, installed, scratch};

use crate::traced::{Traced, read, zetrace};
use crate::{SUBJECT, trace};

fn script(name: &str, script: &str) -> Traced {
    Traced::new(name, zetrace(), &[], &["sh".as_ref(), "-c".as_ref(), OsStr::new(script), SUBJECT.as_ref()])
}

#[test]
fn streams_and_status_are_the_programs() {
    let run = script("streams", "echo out; echo err >&2; exit 7").run;
    assert_eq!((run.status.code(), &*run.stdout), (Some(7), "out\n"));
    let told = "err\nzetrace: no Level Zero, OpenCL or Unified Runtime calls were recorded";
    assert!(run.stderr.starts_with(told), "{}", run.stderr);
}

#[test]
fn a_script_s_children_are_traced() {
    let traced = script("children", r#""$0" return 2; cd /; "$0" return 3"#);
    assert!(traced.run.stderr.contains("5 calls in 2 processes"), "{}", traced.run.stderr);
}

#[test]
fn signals_are_forwarded() {
    let run = script("signals", "trap 'exit 42' TERM; kill -TERM $PPID; while :; do sleep 0.05; done").run;
    assert_eq!(run.status.code(), Some(42));
}

#[test]
fn the_program_gains_no_thread_or_descriptor_and_no_handler_but_for_faults() {
    let mut plain = Command::new("sh");
    plain
        .args(["-c", r#"exec "$0" footprint 10"#])
        .arg(&*SUBJECT)
        .env("LD_LIBRARY_PATH", installed().join("lib"));
    // Signals 32 and 33 are the C library's own, and depend on how a process was spawned.
    let visible = |text: String| {
        text.replace("SigIgn:\t000000018", "SigIgn:\t000000000")
            .replace("SigIgn:\t000000010", "SigIgn:\t000000000")
    };
    // Rust catches `SIGBUS` by itself, and the recorder adds `SIGSEGV`. `sigaction` shows neither as ours.
    let expected = visible(plain.run()).replace("SigCgt:\t0000000000000040", "SigCgt:\t0000000000000440");
    assert_eq!(visible(script("footprint", r#"exec "$0" footprint 10"#).run.success()), expected);
}

#[test]
fn errno_is_left_alone() {
    assert_eq!(trace("errno", &[], "limit", 50_000).run.success(), format!("errno {}\n", libc::EDOM));
}

#[test]
fn filters_choose_what_is_recorded() {
    let log = trace("filters", &["--include", "zeKernel*,zes*", "--exclude", "*Name"], "decode", 5).log();
    let names: Vec<_> = log.iter().map(|call| &call["function"]).collect();
    assert_eq!(names, ["zeKernelCreate", "zesTemperatureGetState"]);

    let mistyped = trace("mistyped", &["--include", "zeKernal*"], "return", 1).run;
    assert_eq!(
        (mistyped.status.code(), &*mistyped.stderr),
        (Some(125), "zetrace: no function matches `zeKernal*`\n")
    );
}

#[test]
fn an_earlier_trace_is_kept() {
    let folder = scratch("zetrace-earlier");
    let run = |options: &[&str], count| {
        zetrace()
            .current_dir(&folder)
            .arg("run")
            .args(options)
            .arg(&*SUBJECT)
            .args(["return", count])
            .finish()
    };
    run(&[], "1").success();
    run(&[], "2").success();
    let refused = run(&["-o", "zetrace-1"], "3");
    assert_eq!((refused.status.code(), &*refused.stdout), (Some(125), ""));
    assert!(refused.stderr.contains("zetrace-1 holds an earlier trace"));
    assert_eq!(
        ["zetrace-1", "zetrace-2"].map(|name| read(&folder.join(name), &["log"]).lines().count()),
        [1, 2]
    );
}

#[test]
fn a_missing_program_is_127() {
    let run = Traced::new("missing", zetrace(), &[], &["no-such-program".as_ref()]).run;
    assert_eq!(run.status.code(), Some(127));
    assert!(run.stderr.starts_with("zetrace: cannot run no-such-program"));
}

#[test]
fn it_runs_from_any_folder() {
    let (from, to) = (installed(), scratch("zetrace moved"));
    let layers = [
        "lib/libze_tracing_layer.so.1",
        "lib/validation/libze_validation_layer.so.1",
        "lib/libcl_tracing_layer.so",
        "lib/libur_tracing_layer.so",
    ];
    for file in ["bin/zetrace", "lib/libzetrace_recorder.so"].iter().chain(&layers) {
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        // By another process, so that no child of this one inherits a program open for writing.
        Command::new("cp").arg(from.join(file)).arg(to.join(file)).run();
    }
    let command = [SUBJECT.as_ref(), "return".as_ref(), "4".as_ref()];
    assert_eq!(Traced::new("moved", Command::new(to.join("bin/zetrace")), &[], &command).log().len(), 4);
}
