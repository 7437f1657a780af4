//! Bad input gets an error that says where, what and what next.

use layergen::Generator;
use layergen_harness::Run;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::{Project, SPEC, assert_has, edited};

/// The text to replace, its replacement, and what the one error must say beside its position.
const FAULTS: &[(&str, &str, &[&str])] = &[
    ("\"[in] how many\"", "[in] how many", &["invalid YAML", "put the text in quotes", "in `Create`"]),
    ("\"[in] how many\"", "[in]", &["`desc` must be text", "put the text in quotes"]),
    ("type: union", "type: onion", &["unknown kind of document `onion`", "nearest known name is `union`"]),
    (
        "type: uint32_t",
        "type: $x_widgit_handle_t",
        &["unknown type `wi_widgit_handle_t`", "`wi_widget_handle_t`", "function `wiWidgetCreate`"],
    ),
    (
        "type: uint32_t\n    name: count",
        "type: uint32_t\n    nmae: count",
        &["missing field `name`", "is `nmae` meant"],
    ),
    ("name: count", "name: 'count); evil('", &["is not an identifier"]),
    ("type: double\n", "type: double; evil\n", &["is not a C type"]),
    ("name: ForgetAll", "name: Create", &["duplicate function `wiWidgetCreate`", "first used in"]),
    ("name: LOUD", "name: ROUND", &["duplicate enumerator `WI_WIDGET_FLAG_ROUND`"]),
    ("version: \"1.2\"", "version: one", &["bad version `one`", "`$xWidgetWeigh`"]),
    ("value: \"0x10\"", "value: 1 + evil()", &["not an integer"]),
    ("- name: BUSY", "- { name: BUSY, value: 0x100000000 }", &["does not fit `uint32_t`"]),
    ("name: bytes[3]", "name: bytes[$X_LONGEST_NAMES]", &["unknown array length", "`WI_LONGEST_NAME`"]),
    ("type: double\n", "type: void\n", &["has no size"]),
    (
        "name: $x_widget_desc_t\n",
        "base: $x_nothing_t\nname: $x_widget_desc_t\n",
        &["unknown base struct `wi_nothing_t`"],
    ),
];

#[test]
fn each_fault_is_reported_once_with_its_line() {
    for (from, to, parts) in FAULTS {
        let spec = edited(SPEC, from, to);
        let line = SPEC[..SPEC.find(from).unwrap()].matches('\n').count() + 1;
        let errors = Project::with_spec(&spec).errors();
        assert_has(&errors, parts);
        assert_has(&errors, &[&format!("widget.yml:{line}:"), spec.lines().nth(line - 1).unwrap()]);
        assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
    }
}

#[test]
fn one_run_reports_every_fault_and_writes_nothing() {
    let spec =
        [0, 2, 8, 9].iter().fold(SPEC.to_owned(), |spec, &at| edited(&spec, FAULTS[at].0, FAULTS[at].1));
    let project = Project::with_spec(edited(&spec, "type: const char", "type: const chra"));
    let ran = project.command().finish();
    assert_eq!(ran.status.code(), Some(2));
    assert_has(
        &ran.stderr,
        &["invalid YAML", "onion", "duplicate enumerator", "bad version", "unknown type `chra`", "5 errors"],
    );
    assert!(!project.path("out").exists());
}

#[test]
fn types_that_contain_themselves_are_refused() {
    for addition in [
        "--- { type: struct, name: a, members: [{ type: b, name: b }] }\n--- { type: union, name: b, members: [{ type: a, name: 'a[2]' }] }",
        "--- { type: typedef, name: a, value: a* }",
        "--- { type: callback, name: a, returntype: a, params: [] }",
        "--- { type: struct, name: a, base: a, members: [{ type: int, name: x }] }",
    ] {
        assert_has(
            &Project::with_spec(format!("{SPEC}{addition}")).errors(),
            &["contains itself", "widget.yml:"],
        );
    }
}

#[test]
fn tables_name_each_slot_and_function_once() {
    for (slots, message) in [
        ("{ name: a, function: wiWidgetCreate }, { name: a, function: wiWidgetWeigh }", "duplicate slot `a`"),
        (
            "{ name: a, function: wiWidgetCreate }, { name: b, function: wiWidgetCreate }",
            "duplicate slot: `wiWidgetCreate`",
        ),
        ("{ function: wiWidgetCraete }", "nearest known name is `wiWidgetCreate`"),
        ("{ reserved: 99999999999 }", "`reserved` must be a count"),
    ] {
        assert_has(
            &Project::with_spec(format!("{SPEC}--- {{ type: table, name: t, slots: [{slots}] }}")).errors(),
            &[message],
        );
    }
}

#[test]
fn a_range_that_names_nothing_is_a_warning() {
    let output = Project::with_spec(edited(SPEC, "range(0, count)", "range(0, cuont)")).generate();
    assert_has(
        &output.warnings().to_string(),
        &["warning: ", "names no parameter `cuont`", "nearest known name is `count`"],
    );
    assert!(!output.lock().contains("range"));
}

#[test]
fn what_is_no_spec_is_named() {
    let project = Project::empty();
    project.write("notes.txt", "hello");
    project.write("future.yml", "format: 3\nsomething: new\n");
    for (path, message) in [
        ("", "this folder is no spec"),
        ("missing", "cannot read"),
        ("notes.txt", "expected a lock"),
        ("future.yml", "has format 3"),
    ] {
        assert_has(
            &Generator::new(project.path(path)).generate().unwrap_err().to_string(),
            &[message, "my project"],
        );
    }
    assert_has(
        &Project::with_spec(b"---\ntype: header\ndesc: caf\xe9\n").errors(),
        &["not UTF-8", "widget.yml:3:"],
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}, *k{0}]\n", n - 1)).collect();
    let indented: String = (0..100).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    let chain: String =
        (0..5000).map(|n| format!("--- {{ type: typedef, name: t{n}, value: t{} }}\n", n + 1)).collect();
    for (spec, message) in [
        ("#".repeat(5 << 20), "limit of 4 MiB"),
        (format!("a: {}", "[".repeat(3 << 20)), "limit of 32 levels"),
        (format!("a: {}", "[\"]\", ".repeat(1 << 19)), "limit of 32 levels"),
        (indented, "limit of 32 levels"),
        (format!("k0: &k0 lol\n{laughs}"), "limit"),
        (
            format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(1 << 16)),
            "aliases expand past the limit",
        ),
        (format!("{SPEC}{chain}"), "limit of 64 types"),
        (edited(SPEC, "bytes[3]", "bytes[4000000000]"), "limit of 1 GiB"),
    ] {
        assert_has(&Project::with_spec(spec).errors(), &[message]);
    }
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let errors = Project::with_spec(edited(SPEC, "name: count", "name: \"\\e[2J\u{e9}\"")).errors();
    assert!(errors.contains("is not an identifier") && !errors.contains('\x1b'), "{errors:?}");
}

const FRAGMENTS: &[&str] = &[
    "",
    "\n",
    "---\n",
    "- ",
    ": ",
    "[",
    "]",
    "{",
    "\"",
    "*",
    "&a ",
    "$",
    "$x",
    "_",
    "é",
    "\0",
    "\t",
    "!t ",
    "0",
    "-1",
    "~",
    "void",
    "self",
    "Self",
    "Option",
    "wi",
    "1.65536",
    "99999999999999999999999",
    "type: table\nslots: []\n",
    "base: $x_widget_desc_t\n",
    "prefix: ''\n",
];

fn mutated(text: &str, edits: &[(Index, usize, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |mut text, (at, words, fragment)| {
        let starts: Vec<_> =
            text.match_indices([' ', '\n']).map(|(at, _)| at + 1).chain([text.len()]).collect();
        let first = at.index(starts.len());
        let end = starts[(first + words).min(starts.len() - 1)];
        // Keeps the separator, so that most edits leave valid YAML.
        text.replace_range(starts[first]..text.floor_char_boundary(end - 1).max(starts[first]), fragment);
        text
    })
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_spec_lock_or_manifest_panics(edits in prop::collection::vec((any::<Index>(), 0..3usize, select(FRAGMENTS)), 1..3)) {
        static LOCK: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| Project::with_spec(SPEC).generate().lock().into());
        let project = Project::with_spec(mutated(SPEC, &edits));
        project.write("sound.yml", &*LOCK);
        project.write("mutated.yml", mutated(&LOCK, &edits));
        project.write("mutated.toml", mutated(crate::MANIFEST, &edits));
        for (spec, manifest) in [("spec", "layer.toml"), ("mutated.yml", "layer.toml"), ("sound.yml", "mutated.toml")] {
            if let Err(errors) = Generator::new(project.path(spec)).manifest(project.path(manifest)).generate() {
                prop_assert!(errors.to_string().starts_with("error: "));
            }
        }
    }
}
