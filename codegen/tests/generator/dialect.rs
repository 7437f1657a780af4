//! What the YAML means, and the ways of writing it that mean the same.

use layergen::Generator;

use crate::{MANIFEST, Project, SPEC, assert_has, edited, file};

#[test]
fn values_layouts_and_slots_follow_the_dialect() {
    let output = Project::with_spec(SPEC).generate();
    assert_eq!(output.api_version().to_string(), "1.10");
    assert_has(
        output.lock(),
        &[
            "WI_RESULT_OK = 0\n",
            "WI_RESULT_BUSY = 18\n",
            "WI_WIDGET_FLAG_ROUND = 1\n",
            "WI_WIDGET_FLAG_LOUD = 32\n",
            "wi_value_t self [in] @24\n",
            "size: 48\n",
            "const char* cloth [in]\n",
            "phWidgets [out][range(0, count)]\n",
        ],
    );
    let slots = output.lock().lines().filter_map(|line| line.strip_prefix("    - pfn")?.split(' ').next());
    assert_eq!(slots.collect::<Vec<_>>(), ["Create", "ForgetAll", "Weigh", "Polish"]);
}

#[test]
fn an_older_version_drops_what_is_newer_and_renumbers_nothing() {
    let output = Project::with_spec(SPEC).generator().api_version("1.9".parse().unwrap()).generate().unwrap();
    assert_has(output.lock(), &["wiWidgetWeigh", "WI_RESULT_BUSY = 18\n"]);
    assert!(!output.lock().contains("Polish") && !output.lock().contains("LATE"));
}

#[test]
fn a_newer_type_stays_if_an_older_item_uses_it() {
    let spec = edited(SPEC, "type: union\n", "type: union\nversion: 1.7\n")
        + "--- { type: handle, name: unused, version: 1.7 }\n";
    let output = Project::with_spec(spec).generator().api_version("1.2".parse().unwrap()).generate().unwrap();
    assert!(output.lock().contains("name: wi_value_t") && !output.lock().contains("unused"));
}

#[test]
fn the_ways_people_save_a_file_change_nothing() {
    let expected = Project::with_spec(SPEC).generate();
    let variants = [
        SPEC.replace('\n', "\r\n"),
        SPEC.replace('\n', "\r"),
        format!("\u{feff}{SPEC}"),
        format!("%YAML 1.2\n{SPEC}...\n"),
        SPEC.replace("\"1.10\"", "1.10")
            .replace("\"1.2\"", "1.2")
            .replace("\"0x10\"", "0x10")
            .replace("\"16\"", "16"),
        SPEC.replace("---\n", "---\n# nothing\n--- #-----\n\n---\n"),
        SPEC.replace('\n', "  \n").trim_end().to_owned(),
        edited(SPEC, "name: Polish", "name: Dust\nname: Polish\nresults: a key that nobody reads"),
        edited(SPEC, "- type: uint32_t\n", "- <<: { type: uint32_t }\n"),
    ];
    for variant in variants {
        let project = Project::with_spec(&variant);
        project.write("layer.toml", format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")));
        project.write("spec/._widget.yml", [0xff, 0]);
        assert!(project.generate().files().eq(expected.files()), "{variant}");
    }
}

#[test]
fn the_lock_gives_the_same_files_as_the_yaml() {
    let project = Project::with_spec(SPEC);
    let from_yaml = project.generate();
    project.write("api.lock.yml", from_yaml.lock().replace('\n', "\r\n"));
    let from_lock =
        Generator::new(project.path("api.lock.yml")).manifest(project.path("layer.toml")).generate().unwrap();
    assert!(from_lock.files().eq(from_yaml.files()));
}

#[test]
fn spec_text_stays_text() {
    let spec = edited(SPEC, r#"'"hello"'"#, r#""\"a\"; fn evil() {} \n*/ \"""#);
    let output = Project::with_spec(edited(&spec, "what to call it", "*/ #[evil] \\n")).generate();
    assert_has(file(&output, "api/src/wi/common.rs"), &[r#"c"a\"; fn evil() {} \n*/ ";"#]);
    assert!(!file(&output, "api/src/wi/widget.rs").contains("evil"));
}

#[test]
fn an_enum_may_extend_another() {
    let extension =
        "--- { type: enum, name: $x_result_t, extend: true, etors: [{ name: SOGGY, value: 77 }] }\n";
    let output = Project::with_spec(format!("{extension}{SPEC}")).generate();
    assert_has(output.lock(), &["WI_RESULT_OK = 0", "WI_RESULT_SOGGY = 77"]);

    let misspelt = Project::with_spec(format!("{}{SPEC}", extension.replace("result", "resolt"))).errors();
    assert_has(&misspelt, &["there is no enum `wi_resolt_t` to extend", "widget.yml:1", "`wi_result_t`"]);
}
