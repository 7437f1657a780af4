//! The survival cases that need a C++ compiler or valgrind.

use layer_tests::program::{compile, on_layer, run_three_ways, source};
use layergen_harness::{Run, tool};

#[test]
fn a_cpp_exception_reaches_the_application() {
    run_three_ways("survival/exceptions.cpp", &[]);
}

fn under_valgrind(file: &str, arguments: &[&str]) {
    let mut valgrind = on_layer(tool(&["valgrind"], "install it (Debian: valgrind)"));
    valgrind.args(["--quiet", "--error-exitcode=9", "--fair-sched=yes"]);
    valgrind.args(["--leak-check=full", "--errors-for-leak-kinds=definite"]);
    valgrind.arg(format!("--suppressions={}", source("survival/glibc.supp").display()));
    valgrind.arg(compile(file)).args(arguments).run();
}

#[test]
fn valgrind_finds_no_fault_under_stress() {
    under_valgrind("survival/stress.c", &["300"]);
}

#[test]
fn valgrind_finds_no_fault_when_tracers_or_threads_go_away_during_a_call() {
    for case in ["from_own_callback", "waiting_destroy", "enable_in_flight", "thread_ends"] {
        under_valgrind(&format!("survival/{case}.c"), &[]);
    }
    under_valgrind("extension.c", &[]);
}
