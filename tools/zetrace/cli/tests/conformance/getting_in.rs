//! However Level Zero starts, Intel's loaders take our layers, and the program keeps its own checks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::{Lines, own_folder, trace};
use layergen_harness::{Cc, Loader, Run, installed, root};

use crate::here;

/// A program that links the library which starts Level Zero, and one that finds that library by its RUNPATH.
fn early_programs() -> [PathBuf; 2] {
    let folder = own_folder();
    let library = Cc::c(here("conformance/early.c")).level_zero().shared(folder.join("libearly.so"));
    let late = || {
        Cc::c(here("conformance/late.c"))
            .args(["-Wl,--no-as-needed,--allow-shlib-undefined", "-Wl,-rpath,$ORIGIN"])
    };
    [late().arg(library).program(folder.join("linking")), late().program(folder.join("opening"))]
}

fn with_library_path<'a>(command: &'a mut Command, folder: Option<&Path>) -> &'a mut Command {
    command.envs(folder.map(|folder| ("ZEL_LIBRARY_PATH", folder))).env("ZET_ENABLE_METRICS", "1")
}

#[test]
fn our_layers_win_from_a_constructor_and_against_zel_library_path() {
    let [linking, opening] = early_programs();
    let lib = installed().join("lib");
    let expected = format!(
        "{0}/libze_tracing_layer.so.1\n{0}/validation/libze_validation_layer.so.1\nseen\n",
        lib.display()
    );
    let sorted = |printed: String| {
        let mut lines = Vec::from_iter(printed.split_inclusive('\n'));
        lines.sort_unstable();
        lines.concat()
    };
    for loader in Loader::all() {
        let intels = Some(&*loader.lib);
        let starts: [(&Path, &[&str], _); 4] = [
            (&linking, &[], None),
            (&linking, &[], intels),
            (&opening, &["libearly.so"], intels),
            (&opening, &["libearly.so", "deep"], None),
        ];
        for (program, arguments, library_path) in starts {
            let case = format!("{loader} {arguments:?} {library_path:?}");
            let mut stub = loader.command_with_our_layer(program);
            let switches =
                ["ZE_ENABLE_TRACING_LAYER", "ZE_ENABLE_VALIDATION_LAYER", "ZEL_ENABLE_TOOLS_TRACING"];
            stub.args(arguments).envs(switches.map(|name| (name, "1")));
            assert_eq!(sorted(with_library_path(&mut stub, library_path).run()), expected, "{case}");

            let folder = own_folder();
            let mut zetrace = trace(&loader, &folder, &["--device"]);
            zetrace.arg(program).args(arguments);
            assert_eq!(sorted(with_library_path(&mut zetrace, library_path).run()), expected, "{case}");
            let log = Lines::log(&folder);
            let calls = log.texts("call", "function");
            assert!(["zeDriverGet", "zetMetricGroupGet"].iter().all(|name| calls.contains(name)), "{case}");
            assert_eq!((log.work().len(), log.of(&["loss", "message"])), (1, vec![]), "{case}");
        }
    }
}

#[test]
fn a_foreign_layer_that_wins_is_named() {
    let ([_, opening], loader, folder) = (early_programs(), Loader::newest(), own_folder());
    let mut zetrace = trace(&loader, &folder, &[]);
    zetrace.arg(opening).args(["libearly.so", "deep"]);
    let told = with_library_path(&mut zetrace, Some(&loader.lib)).finish().stderr;
    let named = format!("the loader took {}: ZEL_LIBRARY_PATH leads there", loader.intel_layer().display());
    assert!(told.contains(&named), "{told}");
    assert_eq!(Lines::log(&folder).texts("loss", "cause"), ["foreign-layer"]);
}

#[test]
fn a_program_built_with_address_sanitizer_runs() {
    let compiler = Cc::c(root().join("examples/zetrace/saxpy.c")).arg("-fsanitize=address");
    let program = compiler.level_zero().program(own_folder().join("saxpy"));
    let loader = Loader::newest();
    // The example leaks on purpose.
    let run = |command: &mut Command| command.env("ASAN_OPTIONS", "detect_leaks=0").run();
    assert_eq!(run(loader.command_with_our_layer(&program).env("ZE_ENABLE_TRACING_LAYER", "1")), "done\n");
    let folder = own_folder();
    let script = ["sh", "-c", r#"ASAN_OPTIONS=detect_leaks=0 exec "$0""#];
    assert_eq!(run(trace(&loader, &folder, &["--device"]).args(script).arg(&program)), "done\n");
    assert_eq!(Lines::log(&folder).work().len(), 3);
}

#[test]
fn validation_is_on_exactly_when_it_would_be() {
    let program = Cc::c(here("conformance/invalid.c")).level_zero().program(own_folder().join("invalid"));
    let scripts = [
        (r#"exec "$0""#, "0\n"),
        (r#"ZE_ENABLE_VALIDATION_LAYER=0 exec "$0""#, "0\n"),
        (r#"ZE_ENABLE_VALIDATION_LAYER=1 exec "$0""#, "0x7800000c\n"),
        (r#"exec "$0" by-itself"#, "0x7800000c\n"),
    ];
    for loader in Loader::all() {
        for (script, result) in scripts {
            let arguments = ["-c".as_ref(), script.as_ref(), program.as_os_str()];
            let run = |command: &mut Command| {
                command.args(arguments).env("ZE_ENABLE_PARAMETER_VALIDATION", "1").run()
            };
            assert_eq!(run(&mut loader.command("sh")), result, "{loader}: {script}");
            assert_eq!(run(trace(&loader, &own_folder(), &[]).arg("sh")), result, "{loader}: {script}");
        }
    }
}

#[test]
fn the_validation_layers_log_still_appears() {
    let program = Cc::c(here("conformance/invalid.c")).level_zero().program(own_folder().join("invalid"));
    let mentions = |command: &mut Command| {
        let folder = own_folder();
        command
            .arg("by-itself")
            .env("ZE_ENABLE_PARAMETER_VALIDATION", "1")
            .env("ZEL_LOADER_LOG_DIR", &folder);
        command.env("ZEL_ENABLE_LOADER_LOGGING", "1").env("ZEL_LOADER_LOGGING_LEVEL", "trace").run();
        fs::read_to_string(folder.join("ze_loader.log")).unwrap().matches("zeContextCreate").count()
    };
    let [_, _, newer @ ..] = Loader::all();
    for loader in newer {
        let alone = mentions(&mut loader.command(&program));
        assert!(alone > 0, "{loader}");
        assert_eq!(mentions(trace(&loader, &own_folder(), &[]).arg(&program)), alone, "{loader}");
    }
}

#[test]
fn functions_that_the_program_may_call_and_no_layer_sees_are_named() {
    let (loader, source) = (Loader::stand_in(), Cc::c(here("conformance/gaps.c")));
    let program = source.arg(loader.library()).program(own_folder().join("gaps"));
    let named = |arguments: &[&str]| {
        let folder = own_folder();
        trace(&loader, &folder, &[]).arg(&program).args(arguments).run();
        let log = Lines::log(&folder);
        Vec::from_iter(
            log.texts("message", "text").iter().map(|text| text.split([' ', ',']).nth(4).unwrap().to_owned()),
        )
    };
    assert_eq!(named(&[]), ["zeKernelForetell", "zeModuleForetell"]);
    assert_eq!(named(&["as 1.11"])[2..], ["zeKernelGetBinaryExp"]);
}
