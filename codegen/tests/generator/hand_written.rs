//! A user's YAML is never misread, and nothing in it is dropped without a word.

use layergen::Generator;

use crate::{MANIFEST, Project, SPEC, assert_has, edited, file, level_zero_lock};

/// The text to replace, its replacement, and what the message must say.
type Case = (&'static str, &'static str, &'static str);

fn line_of(text: &str) -> String {
    format!("widget.yml:{}:", SPEC[..SPEC.find(text).unwrap()].matches('\n').count() + 1)
}

#[test]
fn what_would_give_a_wrong_layer_is_an_error_at_its_line() {
    const CASES: &[Case] = &[
        ("returns: { type: double }", "returns: uint64_t", "write `returns: { type: uint64_t }`"),
        ("returns: { type: double }", "returns: $x_widget_handle_t", "must be a mapping"),
        ("returns: { type: double }", "returns: [void*]", "must be a mapping"),
        ("returns: { type: double }", "returns: [{ type: double }]", "must be a mapping"),
        ("returns: { type: double }", "return: { type: double }", "meant to be `returns`"),
        ("returns: { type: double }", "return_type: double", "meant to be `returns`"),
        ("returns: { type: double }", "failure: 1", "`failure` has no effect here"),
        ("returns: { type: double }", "returns: { type: int, failiure: 1 }", "meant to be `failure`"),
        ("returns: { type: double }", "returns: { type: int, failure: [[1]] }", "must be a number"),
        ("version: \"1.2\"", "Version: 1.2", "meant to be `version`"),
        ("value: \"0x10\"", "vaule: 16", "meant to be `value`"),
        ("class: $xWidget", "clas: $xWidget", "meant to be `class`"),
        ("name: $x_value_t", "base: $x_widget_desc_t\nname: $x_value_t", "only a struct or an enum"),
        ("  - name: LOUD", "    name: LOUD", "`- ` before each entry"),
        ("---\ntype: function\nclass: $xWidget\nname: Weigh", "type: function\nname: Weigh", "`---` between"),
        ("desc: \"[in] how many\"", "description: \"[out]\"", "meant to be `desc`"),
        ("[in] how many", "[otu]", "meant to be `[out]`"),
        ("[in] how many", "[OUT]", "meant to be `[out]`"),
        ("[in] how many", "[output]", "meant to be `[out]`"),
        ("[in] how many", "[inout]", "meant to be `[in,out]`"),
        ("[in] how many", "[in/out]", "meant to be `[in,out]`"),
        ("[in] how many", "[in][optinal]", "meant to be `[optional]`"),
        ("[in] how many", "[in, relase]", "meant to be `[release]`"),
        ("[in] how many", "[out how many", "no closing `]`"),
        ("[in] how many", "how many [out]", "follows the prose"),
        ("range(0, count)", "range(count)", "write `[range(0, count)]`"),
        ("range(0, count)", "range(0, count + 1)", "write `[range(0, count)]`"),
        ("range(0, count)", "rnage(0, count)", "write `[range(0, count)]`"),
        ("range(0, count)", "range (0, count)", "write `[range(0, count)]`"),
        ("type: double\n", "type: long double\n", "no type for `long double`"),
        ("name: $x_value_t", "name: Option", "`Option` is reserved"),
        ("type: uint32_t\n    name: count", "type: uint32_t\n    name: Api", "`Api` is reserved"),
    ];
    for (from, to, message) in CASES {
        assert_has(&Project::with_spec(edited(SPEC, from, to)).errors(), &[message, &line_of(from)]);
    }
    let counts_again = "--- { type: enum, name: $x_result_t, extend: true, etors: [{ name: SOGGY }] }";
    assert_has(&Project::with_spec(format!("{SPEC}{counts_again}")).errors(), &["needs a `value`"]);
}

#[test]
fn what_is_passed_over_gets_a_warning_at_its_line() {
    const CASES: &[Case] = &[
        ("name: Polish", "colour: red\nname: Polish", "unknown key `colour` is ignored"),
        ("desc: \"[in] how many\"", "description: how many", "unknown key `description` is ignored"),
        ("[in] how many", "[in][nocheck]", "unknown note `[nocheck]` is ignored"),
        ("[in] how many", "[in] how many [optional]", "follows the prose"),
        ("value: '\"hello\"'", "value: 1.5f", "is no integer and no string"),
        ("value: '\"hello\"'", "value: $X_GREETING", "is no integer and no string"),
        ("value: '\"hello\"'", "value: 1\ncondition: _WIN32", "has a condition"),
    ];
    assert!(Project::with_spec(SPEC).generate().warnings().is_empty());
    for (from, to, message) in CASES {
        let output = Project::with_spec(edited(SPEC, from, to)).generate();
        assert_has(&output.warnings().to_string(), &["warning: ", message, &line_of(from)]);
    }
    let project = Project::with_spec(SPEC);
    project.write("spec/more/gadget.yml", "");
    assert_has(&project.generate().warnings().to_string(), &["subfolder are not read", "spec/more"]);
}

#[test]
fn what_upstream_writes_is_taken_without_a_word() {
    for returns in ["[$X_RESULT_BUSY, { $X_RESULT_LATE: [why] }]", "$x_result_t"] {
        let prose = format!("name: Create\nreturns: {returns}\ndecl: static\ndetails: [a]\ndesc: see [1]");
        let spec =
            edited(&edited(SPEC, "name: Create", &prose), "[in] how many", "[in][range(0.0, 1.0)] a[i]");
        assert_eq!(Project::with_spec(spec).generate().warnings().to_string(), "");
    }
}

#[test]
fn upstreams_own_typos_stay_tolerated() {
    let project = Project::with_spec(edited(SPEC, "name: Create", "name: Create\nreturn: [$X_RESULT_BUSY]"));
    project.write("config.ini", "[spec]\nnamespace=wi\nx=wi\n");
    project.write("layer.toml", edited(MANIFEST, "namespace = \"wi\"", ""));
    let output = Generator::new(project.path("")).manifest(project.path("layer.toml")).generate().unwrap();
    assert!(output.warnings().is_empty());
}

#[test]
fn cs_usual_spellings_of_a_type_are_accepted() {
    for (spelling, plain) in [
        ("long unsigned int", "unsigned long"),
        ("signed long long int", "long long"),
        ("short int", "short"),
        ("signed", "int"),
        ("char signed", "signed char"),
        ("_Bool", "bool"),
        ("char const * const * restrict", "const char**"),
        ("volatile int*", "int*"),
        ("const struct $x_widget_desc_t *", "const wi_widget_desc_t*"),
        ("enum $x_result_t", "wi_result_t"),
    ] {
        let output =
            Project::with_spec(edited(SPEC, "type: uint32_t", &format!("type: {spelling}"))).generate();
        assert_has(output.lock(), &[&format!("- {plain} count [in]")]);
    }
}

#[test]
fn a_limit_holds_in_any_order_of_declarations() {
    let chain = |names: &mut dyn Iterator<Item = u32>| {
        let (mut spec, mut inner) = (SPEC.to_owned(), "int".to_owned());
        for name in names {
            spec +=
                &format!("--- {{ type: struct, name: t{name}, members: [{{ type: {inner}, name: a }}] }}\n");
            inner = format!("t{name}");
        }
        Project::with_spec(spec).generator().load().map(drop).map_err(|errors| errors.to_string())
    };
    assert_eq!((chain(&mut (100..165)), chain(&mut (100..165).rev())), (Ok(()), Ok(())));
    for errors in [chain(&mut (100..166)), chain(&mut (100..166).rev())] {
        assert_has(&errors.unwrap_err(), &["limit of 64 types"]);
    }
}

#[test]
fn every_name_in_a_manifest_is_checked() {
    let project = Project::with_spec(SPEC);
    let tools = "[tools]\ncreates = []\n";
    for (lines, message) in [
        ("version-enum = 'wi_reslut_t'".into(), "unknown enum `wi_reslut_t`"),
        ("callback-table = { name = 'all', groups = ['Widgit'] }".into(), "unknown table `Widgit`"),
        (
            "[api.headers]\nversion-macro = 'V'\nassumed-version = '1.0'\nfiles.wii = []".into(),
            "unknown namespace",
        ),
        (format!("{tools}releases.wiWidgetPolsh = 'hWidget'"), "unknown function `wiWidgetPolsh`"),
        (format!("{tools}releases.wiWidgetPolish = 'hWidgit'"), "unknown parameter or constant `hWidgit`"),
        (
            format!("{tools}releases = {{}}\nunread = ['wiWidgetPolish.clth']"),
            "nearest known name is `cloth`",
        ),
    ] {
        project.write("layer.toml", format!("{MANIFEST}{lines}"));
        assert_has(&project.errors(), &[message, "layer.toml:"]);
        // A manifest that follows a pin may be tried on another release.
        project.write("layer.toml", format!("{MANIFEST}{lines}\n[upstream]\nrepository = ''"));
        assert_has(&project.generate().warnings().to_string(), &[message]);
    }
}

#[test]
fn a_lock_without_its_manifest_says_so() {
    let project = Project::with_spec(SPEC);
    project.write("api.lock.yml", project.generate().lock());
    let errors = Generator::new(project.path("api.lock.yml")).generate().unwrap_err().to_string();
    assert_has(&errors, &["this is not Level Zero", "--manifest"]);
}

#[test]
fn in_an_extra_folder_x_is_its_own_namespace_unless_only_the_spec_has_the_name() {
    let project = Project::empty();
    project.write(
        "extra/a.yml",
        "--- { type: handle, name: $x_fence_handle_t }
--- { type: enum, name: $x_result_t, extend: true, etors: [{ name: HOARSE, value: $X_RESULT_NOT_READY + 70 }] }
--- { type: function, class: $xFence, name: Hum, params: [{ type: $x_fence_handle_t, name: a }, { type: $x_device_handle_t, name: b }] }
--- { type: function, class: zeFence, name: Reset, params: [] }",
    );
    let generate = |option: &str| {
        project.write(
            "layer.toml",
            format!("format = 1\nlayer.extra = [{{ folder = 'extra', namespace = 'zex'{option} }}]"),
        );
        Generator::new(level_zero_lock()).manifest(project.path("layer.toml")).generate()
    };
    assert_has(&generate("").unwrap_err().to_string(), &["duplicate function `zeFenceReset`", "a.yml:4:"]);

    let output = generate(", on-clash = 'yield'").unwrap();
    assert_has(&output.warnings().to_string(), &["the spec has `zeFenceReset`"]);
    assert_has(
        file(&output, "api/src/zex/fence.rs"),
        &["struct zexFenceHum", "a: zex_fence_handle_t", "b: ze_device_handle_t"],
    );
    assert_has(file(&output, "api/src/ze/common.rs"), &["ZE_RESULT_HOARSE: ze_result_t = ze_result_t(71)"]);
}

#[test]
fn a_function_that_its_version_leaves_out_of_an_extra_folder_is_named() {
    let project = Project::with_spec(SPEC);
    project.write(
        "extra/a.yml",
        "\n--- { type: function, class: $xWidget, name: Hum, version: '2.0', params: [] }",
    );
    project.write(
        "layer.toml",
        format!("{MANIFEST}[layer]\nextra = [{{ folder = 'extra', namespace = 'wix' }}]"),
    );
    assert_has(&project.generate().warnings().to_string(), &["WidgetHum` is not traced", "a.yml:2:"]);
}
