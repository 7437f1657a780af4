//! From a C header to a trace, which needs libclang.

mod cuda;
mod random;
mod real;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build_layer, import, layergen};
use layergen_harness::{Cc, Run};

use crate::traced::{Traced, zetrace};

fn here(file: &str) -> PathBuf {
    crate::here("conformance/import").join(file)
}

#[track_caller]
fn assert_has(whole: &str, parts: &[&str]) {
    for part in parts {
        assert!(whole.contains(part), "no `{part}` in\n{whole}");
    }
}

fn assert_verifies(draft: &Path, header: &Path) {
    let mut verify = layergen();
    verify.current_dir(draft).args(["verify", "--spec", "spec", "--manifest", "layer.toml"]);
    assert!(verify.arg(header).run().ends_with("none differs\n"));
}

/// Requires that the program prints what it prints alone.
fn trace(library: &Path, layer: &Path, program: &Path) -> Traced {
    let (mut zetrace, folder) = (zetrace(), library.with_file_name(""));
    zetrace.env("LD_LIBRARY_PATH", &folder);
    let traced =
        Traced::in_folder(own_folder(), zetrace, &["--layer", layer.to_str().unwrap()], &[program.as_ref()]);
    assert!(traced.run.status.success(), "{}", traced.run.stderr);
    assert_eq!(traced.run.stdout, Command::new(program).env("LD_LIBRARY_PATH", folder).run());
    traced
}

/// For a source that is the library with `-DLIBRARY`, and else its program. Gives what `import` printed, and the log.
fn import_and_trace(header: &Path, source: &Path) -> (String, String) {
    let (folder, cc) =
        (own_folder(), || Cc::c(source).arg("-w").arg("-Wno-psabi").arg("-Wno-packed-bitfield-compat"));
    let library = cc().args(["-DLIBRARY", "-Wl,-soname,libshapes.so"]).shared(folder.join("libshapes.so"));
    let (draft, printed) = import(header, &library);
    assert_verifies(&draft, header);
    let layer = build_layer(&draft);
    // The lock has all that the spec has.
    layergen().args(["update", "--check"]).arg(&layer).run();
    (
        printed,
        trace(&library, &layer, &cc().arg(&library).program(folder.join("program"))).read(&["log", "--full"]),
    )
}

#[test]
fn what_real_headers_have_is_described_exactly_or_left_untraced_with_the_reason() {
    let (printed, log) = import_and_trace(&here("shapes.h"), &here("shapes.c"));
    assert_has(
        &printed,
        &[
            "shape_tight_value passes `tight` by value",
            "shape_point passes `point` by value",
            "shape_vector takes `__attribute__((__vector_size__(",
            "shape_foreign has another calling convention",
            "shape_disputed has a type that the C compiler does not confirm",
            "not traced: 1: shape_undeclared\n",
            "18 functions described, and 5 not traced",
        ],
    );
    assert_has(
        &log,
        &[
            "shape_truth(value=1) = 256",
            "shape_bits(value={low=5, negative=-9, wide=549755813888})",
            "shape_tight(value={tag=1, x=1000, y=7})",
            "shape_roomy(value={tag=1, a=20, b=30, c=40}) = 60",
            "shape_aligned(before=1, value={first=64}) = 65",
            "shape_either(value={kind=1, whole=196610, half=2, rest=3}) = 3",
            "shape_grid(value={cells=[[1, 2, 3], [4, 5, 6]]})",
            "shape_odd(value={count=8})",
            "shape_stat(value={size=0}->{size=9})",
            "shape_rows(rows=0x",
            r#"shape_list(format="%d", arguments=0x"#,
            "shape_other_name(x=1) = 2",
            "shape_renamed_v2(x=1) = 3",
            "shape_twin(arg1=2)",
            "shape_fixed(values=[4, 5, 6], ends=[0, 0]->[4, 6])",
            "shape_counted(values=0x",
            r#"shape_atom(arg1="WHOLE", arg2=0)"#,
        ],
    );
}

static ABACUS: LazyLock<PathBuf> = LazyLock::new(|| {
    let names = format!("-Wl,-soname,libabacus.so.1,--version-script,{}", here("abacus.map").display());
    Cc::c(here("abacus.c")).arg(names).shared(own_folder().join("libabacus.so.1"))
});

#[test]
fn a_guess_shows_as_one_until_it_is_confirmed() {
    let (draft, printed) = import(&here("abacus.h"), &ABACUS);
    assert_has(
        &printed,
        &[
            "abacus_exact returns `long double`",
            "abacus_one is compiled into its caller",
            "results of 7 are not judged",
        ],
    );
    let program = Cc::c(here("client.c")).arg(&*ABACUS).program(own_folder().join("client"));
    let answers = || {
        let traced = trace(&ABACUS, &build_layer(&draft), &program);
        let check = zetrace().arg("check").arg(&traced.folder).finish();
        (traced.read(&["log", "--full"]), traced.run.stderr, check.stdout, check.status.code())
    };
    let (log, summary, check, status) = answers();
    assert_has(
        &log,
        &[
            ") = ABACUS_JAMMED (a failure, by a guess)",
            r#"abacus_open(name="a \"fine\" one", material=ABACUS_JADE, made->0x"#,
            r#") = "a \"fine\" one""#,
            r#"row={weight=0.5, beads=100, label="top"}, a=1"#,
            r#"g=7, h=8.0) = {weight=9.5, beads=127, label="mixed"}"#,
        ],
    );
    assert_has(&summary, &["abacus_open  guess  ABACUS_JAMMED"]);
    assert!(check.starts_with("leak, by a guess: 1 abacus never released") && status == Some(3), "{check}");

    let meaning = draft.join("meaning.toml");
    fs::write(&meaning, fs::read_to_string(&meaning).unwrap().replace("[guess.", "[")).unwrap();
    let (log, summary, check, status) = answers();
    assert!(
        !(log + &summary + &check).contains("guess")
            && summary.contains("ABACUS_JAMMED")
            && status == Some(1),
        "{check}"
    );
}

#[test]
fn importing_again_keeps_the_users_edits_and_lists_the_changes() {
    let folder = own_folder();
    let (header, out) = (folder.join("pot.h"), folder.join("pot"));
    let names = ["create", "destroy", "fill", "stir", "old", "unwanted"];
    fs::write(folder.join("pot.c"), names.map(|it| format!("int pot_{it}() {{ return 0; }}\n")).concat())
        .unwrap();
    let library = Cc::c(folder.join("pot.c")).shared(folder.join("libpot.so"));
    let import = |functions: &str| {
        let kept = "typedef struct pot_s* pot; int pot_create(pot* made); int pot_destroy(pot gone); int pot_unwanted(void);";
        fs::write(&header, format!("{kept}{functions}")).unwrap();
        layergen().arg("import").arg(&header).arg("--library").arg(&library).arg("--out").arg(&out).run()
    };
    let edit = |file: &str, old: &str, new: &str| {
        let text = fs::read_to_string(out.join(file)).unwrap();
        assert_has(&text, &[old]);
        fs::write(out.join(file), text.replace(old, new).replace("\r\n", "\n").replace('\n', "\r\n"))
            .unwrap();
    };
    import("int pot_fill(pot, const void* water, int litres); int pot_old(void);");
    edit(
        "spec/functions.yml",
        "---\ntype: function\nname: pot_unwanted\nreturns: { type: int }\nparams: []\n",
        "",
    );
    edit("spec/functions.yml", "name: gone }", "name: gone, desc: \"[release] mine\" } # and a comment");
    edit("spec/functions.yml", "name: water }", "name: water, desc: \"[bytes(litres)]\" }");
    edit("spec/functions.yml", "name: arg1", "name: which");
    edit("meaning.toml", "[guess.pot_create]", "[pot_create]");
    edit("layer.toml", "[api]", "layer.crate = 'mine'\n[api]");

    let printed =
        import("int pot_fill(pot, const void* water, long litres, int hot); int pot_stir(pot which);");
    assert_has(
        &printed,
        &["changed function pot_fill, keeping", "added function pot_stir", "removed function pot_old"],
    );
    let read = |file| fs::read_to_string(out.join(file)).unwrap();
    let (spec, meaning) = (read("spec/functions.yml"), read("meaning.toml"));
    assert_has(
        &spec,
        &[
            "mine\" } # and a comment",
            "  - { type: pot, name: which }\n  - { type: const void*, name: water, desc: \"[bytes(litres)]\" }\n  - { type: long, name: litres }\n  - { type: int, name: hot }\n",
        ],
    );
    assert!(
        !spec.contains("name: pot_old")
            && !spec.contains("pot_unwanted")
            && read("layer.toml").contains("'mine'")
    );
    assert!(meaning.contains("[pot_create]") && !meaning.contains("guess.pot_create"), "{meaning}");
    assert_verifies(&out, &header);
    let again =
        import("int pot_fill(pot, const void* water, long litres, int hot); int pot_stir(pot which);");
    assert!(!again.contains(" function ") && read("spec/functions.yml") == spec, "{again}");
}

#[test]
fn pkg_configs_flags_and_a_launcher_name_several_libraries() {
    let (folder, out) = (own_folder(), own_folder());
    fs::write(
        folder.join("both.h"),
        "#include <abacus.h>\n#if defined _REENTRANT && !defined GONE\n#include <zlib.h>\n#endif",
    )
    .unwrap();
    std::os::unix::fs::symlink(&*ABACUS, folder.join("libabacus.so")).unwrap();
    let mut import = layergen();
    import.env("CC", "env cc").arg("import").arg(folder.join("both.h")).arg("-isystem").arg(here(""));
    import
        .args(["-pthread", "-DGONE", "-UNOTHING", "-Wl,--as-needed", "-lm", "-labacus", "-l", "z", "--out"])
        .arg(&out);
    import.args([&folder, &ABACUS.with_file_name("")].map(|it| format!("-L{}", it.display())));
    let mut without = layergen();
    without.args(import.get_args().filter(|it| *it != "-DGONE")).run();
    assert_has(
        &fs::read_to_string(out.join("layer.toml")).unwrap(),
        &[r#"library = "libabacus.so.1", also = ["libz.so.1"]"#],
    );
    assert_has(&import.run(), &["removed function deflate\n", "9 functions described"]);
}

#[test]
fn a_long_chain_of_structs_is_imported() {
    let header = own_folder().join("chain.h");
    let chain = (0..5000).map(|at| format!("struct s{at} {{ struct s{} *next; }};\n", at + 1));
    fs::write(&header, String::from_iter(chain) + "int abacus_twice(struct s0* first);").unwrap();
    assert_verifies(&import(&header, &ABACUS).0, &header);
}
