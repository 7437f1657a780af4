//! A manifest's options, on the Level Zero lock.

use layergen::{Diagnostics, Generator, Output};

use crate::{Project, SPEC, assert_has, edited, file, level_zero_lock};

fn generate(project: &Project, options: &str) -> Result<Output, Diagnostics> {
    project.write("layer.toml", format!("format = 1\n[layer]\n{options}\n"));
    Generator::new(level_zero_lock()).manifest(project.path("layer.toml")).generate()
}

#[test]
fn mistakes_are_errors_with_their_line() {
    for (options, parts) in [
        ("exclud = []", ["unknown field `exclud`", "layer.toml:3:"]),
        ("exclude = ['zeFenceRest']", ["matches no function", "`zeFenceReset`"]),
        ("include = ['zeFence*', 'vk*']", ["`vk*` matches no function", "layer.toml:3:"]),
        ("include = ['ze[']", ["unclosed", "layer.toml:3:"]),
        ("namespaces = ['zed']", ["unknown namespace `zed`", "zet, zes"]),
        ("crate = 'my\"crate'", ["not an identifier", "layer.toml:3:"]),
        ("api-version = 1.10", ["text in quotes", "layer.toml:3:"]),
        ("api-version = '1.4'", ["the lock holds API 1.", "needs the spec's YAML"]),
        ("extra = [{ folder = 'nowhere', namespace = 'zex' }]", ["cannot read", "nowhere"]),
    ] {
        assert_has(&generate(&Project::empty(), options).unwrap_err().to_string(), &parts);
    }
}

#[test]
fn a_manifest_states_its_format() {
    let project = Project::with_spec(SPEC);
    for (manifest, message) in [
        ("[layer]", "start the manifest with `format = 1`"),
        ("format = 2\nnew = 1", "reads manifests of format 1"),
    ] {
        project.write("layer.toml", manifest);
        assert_has(&project.errors(), &[message]);
    }
}

#[test]
fn a_description_is_checked_against_its_spec() {
    let project = Project::with_spec(SPEC);
    for (manifest, message) in [
        (
            edited(crate::MANIFEST, "WI_RESULT_OK", "WI_RESULT_FINE"),
            "`WI_RESULT_FINE` is not a value of `wi_result_t`",
        ),
        (format!("{}roles = {{ wiWidgetCreate = 'look-up' }}", crate::MANIFEST), "does not fit its role"),
        (format!("{}roles = {{ wiWidgetCraete = 'create' }}", crate::MANIFEST), "unknown function"),
    ] {
        project.write("layer.toml", manifest);
        assert_has(&project.errors(), &[message, "layer.toml:"]);
    }
}

#[test]
fn templates_can_be_overridden() {
    let project = Project::empty();
    project.write("mine/banner.tera", "Copyright Example, API {{ api_version }}\r\n");
    let output = generate(&project, "templates = 'mine'\ninclude = ['zeInit']").unwrap();
    assert!(file(&output, "api/src/ze/global.rs").starts_with("// Copyright Example, API 1."));

    for (name, text, message) in [
        ("banner", "{{ nothing }}", "bad template"),
        ("banner", "{% if", "bad template"),
        ("baner", "", "no template `baner.tera`"),
    ] {
        project.write(&format!("mine/{name}.tera"), text);
        assert_has(
            &generate(&project, "templates = 'mine'").unwrap_err().to_string(),
            &[message, &format!("{name}.tera")],
        );
    }
}
