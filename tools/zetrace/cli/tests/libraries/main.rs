//! From a C header to a trace, on a library of our own, and the Metrics Library example.

mod places;
mod reed;
#[path = "../cli/traced.rs"]
#[expect(dead_code, reason = "shared with the other tests")]
mod traced;
mod vendored;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build_layer, import, layergen};
use layergen_harness::{Cc, Run, root};

use crate::traced::{Traced, zetrace};

/// What `client.c` calls, with the library's call to itself left out, and that of the callback within.
const CALLS: [&str; 9] = [
    "abacus_open",
    "abacus_open",
    "abacus_name",
    "abacus_four_times",
    "abacus_apply",
    "abacus_twice",
    "abacus_mix",
    "abacus_edition",
    "abacus_close",
];

struct Abacus {
    library: PathBuf,
    draft: PathBuf,
    printed: String,
    layer: PathBuf,
}

static ABACUS: LazyLock<Abacus> = LazyLock::new(|| {
    let flags = [
        format!("-Wl,-soname,libabacus.so.1,--version-script,{}", here("abacus.map").display()),
        "-O2".into(),
    ];
    let library = Cc::c(here("abacus.c")).args(flags).shared(own_folder().join("libabacus.so.1"));
    let (draft, printed) = import(&here("abacus.h"), &library);
    Abacus { layer: build_layer(&draft), library, draft, printed }
});

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/libraries").join(file)
}

/// Optimised, so that the callback jumps to the library and does not call it.
fn client() -> Cc {
    Cc::c(here("client.c")).arg("-O2").arg(&ABACUS.library)
}

fn trace(library: &Path, layer: &Path, command: &[&Path]) -> Traced {
    let mut zetrace = zetrace();
    zetrace.env("LD_LIBRARY_PATH", library.with_file_name(""));
    let command = Vec::from_iter(command.iter().map(|part| part.as_os_str()));
    let traced = Traced::in_folder(own_folder(), zetrace, &["--layer", layer.to_str().unwrap()], &command);
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    traced
}

fn functions(traced: &Traced) -> Vec<String> {
    let log = traced::lines(&zetrace().args(["log", "--format", "json"]).arg(&traced.folder).run());
    log.iter().filter_map(|call| Some(call["function"].as_str()?.to_owned())).collect()
}

#[test]
fn the_draft_agrees_with_its_header_and_lists_what_it_leaves_out() {
    for line in [
        "abacus_sum is variadic",
        "abacus_exact returns a kind of number that Rust cannot pass",
        "abacus_one is compiled into its caller",
        "8 functions described, and 3 not traced",
    ] {
        assert!(ABACUS.printed.contains(line), "{}", ABACUS.printed);
    }
    let mut verify = layergen();
    verify.current_dir(&ABACUS.draft).args(["verify", "--spec", "spec", "--manifest", "layer.toml"]);
    assert!(verify.arg(here("abacus.h")).run().ends_with("none differs\n"));
}

#[test]
fn without_lifetimes_leaks_are_unknown_and_check_says_that_it_could_not_check() {
    let traced = trace(&ABACUS.library, &ABACUS.layer, &[&client().program(own_folder().join("client"))]);
    let read = |arguments: &[&str]| zetrace().args(arguments).arg(&traced.folder).finish();
    assert!(read(&["summary", "--leaks"]).stdout.starts_with("unknown: "));
    let check = read(&["check"]);
    assert_eq!(check.status.code(), Some(3));
    assert!(check.stderr.contains("so lifetimes are not checked"), "{}", check.stderr);
    assert_eq!(read(&["check", "--ignore", "leak,double-free,use-after-destroy"]).success(), "0 findings\n");
}

#[test]
fn a_linked_library_is_traced_with_strings_outputs_and_names() {
    let traced = trace(&ABACUS.library, &ABACUS.layer, &[&client().program(own_folder().join("client"))]);
    assert_eq!(functions(&traced), CALLS);
    let log = traced.read(&["log", "--full"]);
    for text in [
        "material=ABACUS_WOOD, made=0x",
        ") = ABACUS_JAMMED",
        r#"abacus_open(name="a \"fine\" one", material=ABACUS_JADE, made->0x"#,
        r#") = "a \"fine\" one""#,
        "   abacus_twice(number=4) = 8",
        r#"row={weight=0.5, beads=100, label="top"}, a=1"#,
        r#"g=7, h=8.0) = {weight=9.5, beads=127, label="mixed"}"#,
    ] {
        assert!(log.contains(text), "no `{text}` in\n{log}");
    }
}

#[test]
fn a_library_that_is_opened_later_is_traced_each_time() {
    let opener = Cc::c(here("opener.c")).program(own_folder().join("opener"));
    let plugin = client().shared(own_folder().join("plugin.so"));
    let traced = trace(&ABACUS.library, &ABACUS.layer, &[&opener, &plugin]);
    assert_eq!(functions(&traced), [&CALLS[..], &["abacus_twice"]].concat().repeat(2));
}

#[test]
fn an_older_version_of_a_symbol_is_still_called_and_zetrace_says_so() {
    let old = client().arg("-DOLD=1").program(own_folder().join("client"));
    let traced = trace(&ABACUS.library, &ABACUS.layer, &[&old]);
    assert!(traced.run.stderr.contains("abacus_edition@ABACUS_1 are not recorded"), "{}", traced.run.stderr);
    assert_eq!(functions(&traced).len(), CALLS.len() - 1);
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
