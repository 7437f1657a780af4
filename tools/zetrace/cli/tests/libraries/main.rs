//! Layers for libraries of our own, whose specs are written by hand, and the Metrics Library example.

mod attaching;
mod knot;
mod places;
mod reed;
mod tools;
#[path = "../cli/traced.rs"]
#[expect(dead_code, reason = "shared with the other tests")]
mod traced;
mod vendored;

use std::path::Path;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build_layer, layergen};
use layergen_harness::{Cc, Run, root};

use crate::reed::REED;
use crate::traced::{Traced, zetrace};

fn trace(library: &Path, layer: &Path, command: &[&Path]) -> Traced {
    let mut zetrace = zetrace();
    zetrace.env("LD_LIBRARY_PATH", library.with_file_name(""));
    let command = Vec::from_iter(command.iter().map(|part| part.as_os_str()));
    let traced = Traced::in_folder(own_folder(), zetrace, &["--layer", layer.to_str().unwrap()], &command);
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    traced
}

#[test]
fn without_libclang_import_says_what_to_install() {
    let mut import = layergen();
    import.env("LIBCLANG_PATH", own_folder()).arg("import").arg(knot::source("knot.h"));
    let run = import.args(["--library", "libknot.so.1", "--out"]).arg(own_folder()).finish();
    assert!(run.status.code() == Some(2) && run.stderr.contains("install libclang-dev"), "{}", run.stderr);
}

#[test]
fn without_lifetimes_leaks_are_unknown_and_check_says_that_it_could_not_check() {
    let trace = own_folder();
    REED.command(&trace, &[]).arg("durations").run();
    let read = |arguments: &[&str]| zetrace().args(arguments).arg(&trace).finish();
    assert!(read(&["summary", "--leaks"]).stdout.starts_with("unknown: "));
    let check = read(&["check"]);
    assert_eq!(check.status.code(), Some(3));
    assert!(check.stderr.contains("so lifetimes are not checked"), "{}", check.stderr);
    assert_eq!(read(&["check", "--ignore", "leak,double-free,use-after-destroy"]).success(), "0 findings\n");
}

/// The client checks that each call reaches the table of its own context.
#[test]
fn each_context_of_the_metrics_library_keeps_its_table() {
    let example = root().join("examples/metrics-library");
    let stand_in = Cc::c(example.join("tests/stand_in.c")).arg("-Wl,-soname,libigdml.so.1");
    let library = stand_in.shared(own_folder().join("libigdml.so.1"));
    let client = Cc::c(example.join("tests/client.c")).arg(&library).program(own_folder().join("client"));
    let traced = trace(&library, &build_layer(&example), &[&client]);
    let log = traced.log();
    let results = log.iter().filter(|call| call["function"] == "GetData").map(|call| &call["result"]);
    assert_eq!(Vec::from_iter(results), ["ReportLost", "TbsUnableToRead"]);
    assert_eq!(log.len(), 20);
}
