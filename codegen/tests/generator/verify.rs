//! `layergen verify`, and what the C compiler says of our constants and headers.

use layergen::Generator;
use layergen_harness::oracle::Oracle;
use layergen_harness::{Cc, Finished, Run};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::{Project, SPEC, assert_has, edited, level_zero_lock};

const HEADER: &str = include_str!("../widget/widget.h");

fn verify(spec: &str, header: &str) -> Finished {
    let project = Project::with_spec(spec);
    project.write("my headers/widget.h", header);
    project.layergen("verify --spec spec --manifest layer.toml widget.h -I").arg("my headers").finish()
}

#[test]
fn a_true_description_passes() {
    assert_has(&verify(SPEC, HEADER).success(), &["facts agree with the headers, and none differs"]);
    let spec = format!("{SPEC}--- {{ type: typedef, name: names, value: const char* const* }}");
    verify(&spec, &format!("{HEADER}typedef const char *const *names;")).success();
}

#[test]
fn each_difference_is_reported_at_its_line_of_yaml() {
    // What to change in the header, the YAML that it contradicts, and the message.
    for (from, to, yaml, message) in [
        ("NAME 16", "NAME 15", "name: $X_LONGEST_NAME", "the value is 16 here, and 15 in the headers"),
        ("hello", "hullo", "name: $X_GREETING", "the value is \"hello\" here"),
        ("= 0x10", "= 0x11", "name: BUSY", "`WI_RESULT_BUSY` is 18 here, and 19"),
        (" WI_RESULT_LATE,", "", "name: LATE", "no enumerator `WI_RESULT_LATE`"),
        (
            "uint32_t wi_widget_flags_t",
            "uint64_t wi_widget_flags_t",
            "name: $x_widget_flags_t",
            "size is 4 here, and 8",
        ),
        ("struct wi_widget *", "uint64_t ", "name: $x_widget_handle_t", "is a pointer here"),
        ("double real", "int64_t real", "type: double", "the headers have `int64_t`"),
        ("double real", "double number", "type: double", "no member `real`"),
        (
            "    union wi_value_t self",
            "    char gap[8]; union wi_value_t self",
            "type: $x_value_t",
            "`self` is 24 here, and 32",
        ),
        ("(const wi_widget_desc_t *desc)", "(int)", "name: $x_visitor_t", "the headers have `wi_visitor_t`"),
        ("(uint32_t count,", "(uint64_t count,", "name: Create", "have `wi_result_t (*)(uint64_t,"),
        ("double wiWidgetWeigh", "float wiWidgetWeigh", "name: Weigh", "the signature is `double (*)"),
        ("ForgetAll)(void)", "ForgetAll)(int)", "name: ForgetAll", "signature of slot `pfnForgetAll`"),
        (
            "    double (*pfnWeigh)",
            "    void *more; double (*pfnWeigh)",
            "name: Weigh",
            "`pfnWeigh` is 16 here, and 24",
        ),
        ("wi_widget_dditable_t", "other", "name: ForgetAll", "no function `wiWidgetForgetAll`"),
    ] {
        let ran = verify(SPEC, &edited(HEADER, from, to));
        let line = SPEC[..SPEC.find(yaml).unwrap()].matches('\n').count() + 1;
        assert_has(&ran.stderr, &[message, &format!("widget.yml:{line}:")]);
        assert_eq!(ran.status.code(), Some(1));
    }
}

#[test]
fn headers_that_say_nothing_are_no_success() {
    for (header, message) in [("", "declare nothing of this API"), ("int (;", "do not compile as C")] {
        let ran = verify(SPEC, header);
        assert_has(&ran.stderr, &[message]);
        assert_eq!(ran.status.code(), Some(2));
    }
}

fn expression() -> impl Strategy<Value = String> {
    let literals =
        "0 1 7 010 0b101 'A' 255u 1L 1ULL 0x7fffffff 0x80000000 2147483648 0xffffffffffffffff UINT32_MAX SUM";
    let literal = select(Vec::from_iter(literals.split(' '))).prop_map(String::from);
    literal.prop_recursive(3, 8, 2, |inner| {
        let unary = select(&["-", "~", "+", "(uint8_t)", "(unsigned long)", "(int)"][..]);
        let binary = select(&["+", "-", "*", "|", "&", "^"][..]);
        prop_oneof![
            (unary, inner.clone()).prop_map(|(operator, value)| format!("{operator}({value})")),
            (inner.clone(), binary, inner.clone())
                .prop_map(|(left, operator, right)| format!("{left} {operator} {right}")),
            (inner, select(&["<< 3", ">> 1", "/ 3", "% 7u"][..]))
                .prop_map(|(left, rest)| format!("({left} {rest})")),
        ]
    })
}

#[test]
fn constants_have_the_values_that_the_compiler_gives_them() {
    let mut runner = TestRunner::deterministic();
    let mut values = Vec::from_iter((0..400).map(|_| expression().new_tree(&mut runner).unwrap().current()));
    values.extend(["(~0)", "-1U", r#""a\tb\x41\101\"" "c\\""#].map(String::from));
    let (mut spec, mut header) = (SPEC.to_owned(), HEADER.to_owned());
    let named = values.iter().enumerate().map(|(at, value)| (format!("C{at}"), &**value));
    for (name, value) in named.chain([("SUM".into(), "1 + 2")]) {
        spec += &format!("--- {{ type: macro, name: {name}, value: {value:?} }}\n");
        header += &format!("#define {name} {value}\n");
    }
    assert_eq!(Project::with_spec(&spec).generate().warnings().to_string(), "");
    verify(&spec, &header).success();
}

const EXTRA: &str = r#"
--- { type: macro, name: $X_NAME, value: '"a \"b\" */"' }
--- { type: macro, name: $X_LEAST, value: -5 }
--- { type: enum, name: $x_hum_flags_t, etors: [{ name: LOW }, { name: HIGH }] }
--- { type: callback, name: $x_listener_t, returntype: ssize_t, params: [{ type: $x_hum_t*, name: default }] }
--- { type: struct, name: $x_hum_t, base: $x_base_desc_t, members: [{ type: zey_tone_t, name: tone }, { type: $x_listener_t, name: listener }] }
--- { type: function, class: $xDevice, name: Hum, params: [{ type: $x_device_handle_t, name: int }, { type: $x_hum_t, name: hum }] }
--- { type: function, class: $xDevice, name: Hush, params: [] }
"#;

#[test]
fn an_extra_folders_header_compiles_and_agrees_with_its_yaml() {
    let project = Project::empty();
    project.write("x/hum.yml", EXTRA);
    project.write(
        "y/tone.yml",
        "--- { type: union, name: $x_tone_t, members: [{ type: float, name: 'pitch[2]' }] }",
    );
    project.write(
        "layer.toml",
        "format = 1\n[layer]\ninclude = ['zex*']\nextra = [{ folder = 'x', namespace = 'zex' }, { folder = 'y', namespace = 'zey' }]",
    );
    let output = Generator::new(level_zero_lock()).manifest(project.path("layer.toml")).generate().unwrap();
    output.write(project.path("out")).unwrap();
    project.write("oracle.h", Oracle::pinned().c_header());
    for file in ["ze_ddi", "zet_ddi", "zes_ddi", "layers/zel_tracing_api", "layers/zel_tracing_register_cb"] {
        project.write(&format!("level_zero/{file}.h"), "#include <oracle.h>");
    }
    project.write(
        "tool.c",
        r#"#include <ze_tracing_zex.h>
        _Static_assert(sizeof(zex_hum_t) == 32 && ZEX_LEAST == -5 && ZEX_HUM_FLAG_HIGH == 2 && sizeof ZEX_NAME == 9, "");
        int main(void) { return !zelTracerZexDeviceHushRegisterCallback(0, 0, 0); }"#,
    );
    let compiler =
        Cc::c(project.path("tool.c")).include(project.path("")).include(project.path("out/include"));
    std::process::Command::new(compiler.program(project.path("tool"))).run();
}
