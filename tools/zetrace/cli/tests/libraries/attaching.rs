//! How a layer gets between a program and a library.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::timing::{Lines, own_folder};
use layergen_harness::vendored::{build, build_layer};
use layergen_harness::{Run, installed};

use crate::knot::{Knot, source};
use crate::trace;

pub static KNOT: LazyLock<Knot> = LazyLock::new(|| Knot {
    zetrace: installed().join("bin/zetrace"),
    layer: build_layer(&source("")),
    flags: Vec::new(),
});

#[test]
fn a_linked_program_is_traced_however_it_was_built() {
    KNOT.check_linked_programs();
}

#[test]
fn a_library_is_traced_however_it_is_opened() {
    KNOT.check_opened_libraries();
}

#[test]
fn a_variadic_call_has_its_fixed_arguments_and_its_result() {
    let library = KNOT.library(&[]);
    let log =
        trace(&library, &KNOT.layer, &[&KNOT.program(&[], &library), "variadic".as_ref()]).read(&["log"]);
    for text in [
        r#"knot_sum(kinds="id", ...) = 1.5"#,
        "a=1, b=2, c=3, d=4, e=5, f=6, g=7.5, ...) = -72",
        "g=0.0, ...) <never returned>",
    ] {
        assert!(log.contains(text), "no `{text}` in\n{log}");
    }
}

#[test]
fn the_address_says_what_a_look_up_has_found_and_the_name_only_if_nothing_else_could() {
    let (calls, messages) = KNOT.calls(&KNOT.program(&[], &KNOT.library(&[])), &["look-ups"]);
    assert_eq!(calls, "find hidden find find find_version scale find_version scale_v2 find_version");
    let expected = ["unknown", "scale", "twice"]
        .map(|it| format!("the program looked up knot_{it}, whose calls cannot be recorded"));
    assert_eq!(messages, expected.join("\n"));
}

#[test]
fn a_preloaded_tool_works_alone_and_beside_zetrace() {
    let folder = own_folder();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'tool'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\npath = {:?}\n\
         [dependencies]\nknot_tracing_layer.path = {:?}",
        source("tool.rs"),
        KNOT.layer.join("layer")
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    build(&folder);
    let (tool, library) = (folder.join("target/release/libtool.so"), KNOT.library(&[]));
    let (program, output) =
        (KNOT.program(&["-Dmalloc=a", "-Dcalloc=b", "-Drealloc=c"], &library), own_folder());
    let mut zetrace = Command::new(&KNOT.zetrace);
    zetrace.args(["run", "--quiet", "--layer"]).arg(&KNOT.layer).arg("-o").arg(&output).arg(&program);
    for mut command in [Command::new(&program), zetrace] {
        let run = command.arg("variadic").env("LD_PRELOAD", &tool).finish();
        assert_eq!(
            run.stderr.lines().skip(1).collect::<Vec<_>>(),
            ["tool: knot_each = -72", "tool: knot_sum = 1"]
        );
        assert!(run.success().ends_with(" -72 1 "));
    }
    assert_eq!(Lines::log(&output).of(&["call"]).len(), 5);

    for (way, printed, called) in [("itself", "1 ", "finds_itself = 1"), ("unwinding", "0 ", "each = 0")] {
        let mut both = Command::new(&KNOT.zetrace);
        both.args(["run", "--quiet", "--layer"]).arg(&KNOT.layer).arg("-o").arg(own_folder()).arg(&program);
        let run = both.arg(way).env("LD_PRELOAD", &tool).finish();
        assert_eq!((&*run.stdout, run.stderr), (printed, format!("tool: knot_{called}\n")));
    }
}
