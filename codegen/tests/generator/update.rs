//! A vendored folder keeps its options, and says when they or its API change.

use std::fs;

use layergen_harness::Run;

use crate::{MANIFEST, Project, SPEC, assert_has, edited};

const HUM: &str =
    "--- { type: function, class: $xWidget, name: Hum, params: [{ type: int, name: pitch }] }\n";

#[test]
fn a_folder_needs_nothing_but_itself() {
    let project = Project::with_spec(SPEC);
    project.write("a/extra/hum.yml", HUM);
    project.write("extra/buzz.yml", HUM.replace("Hum", "Buzz"));
    project.write("mine/banner.tera", "Mine");
    let options = format!(
        "[layer]\nexclude = ['*Weigh']\ntemplates = {:?}\n\
         [[layer.extra]]\nfolder = '../extra'\nnamespace = 'wix'\n[[layer.extra]]\nfolder = './extra'\nnamespace = 'wix'",
        project.path("mine")
    );
    project.write("a/layer.toml", format!("{MANIFEST}{options}"));
    assert_has(
        &project.layergen("gen --spec spec --manifest a/layer.toml --out out").run(),
        &["5 functions"],
    );
    for folder in ["a", "extra", "mine"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }
    for again in ["update out", "gen --spec spec --out out"] {
        assert_has(&project.layergen(again).run(), &["5 functions traced: 0 written, 0 removed"]);
    }
    assert!(!project.read("out/input/layer.toml").contains("my project"));
}

#[test]
fn the_kept_input_is_the_users_to_edit_and_is_never_lost() {
    let project = Project::with_spec(SPEC);
    project.command().run();
    project.write("out/input/mine/hum.yml", HUM);
    project.write(
        "out/input/layer.toml",
        format!("{MANIFEST}[layer]\nextra = [{{ folder = 'mine', namespace = 'wix' }}]"),
    );
    assert_has(&project.command().finish().stderr, &["will not overwrite", "input/layer.toml"]);
    assert_has(&project.layergen("update out").run(), &["5 functions"]);

    project.write("out/input/layer.toml", MANIFEST);
    assert_has(&project.layergen("update out").run(), &["4 functions"]);
    assert_eq!(project.read("out/input/mine/hum.yml"), HUM);
}

#[test]
fn update_lists_what_a_newer_spec_changes_and_refuses_a_break() {
    let project = Project::with_spec(SPEC);
    project.command().run();
    let newer = format!("{SPEC}{}", HUM.replace("params", "version: 1.11, params"));
    project.write("spec/widget.yml", &newer);
    assert_has(
        &project.layergen("update out --spec spec").run(),
        &["added function wiWidgetHum: wi_result_t wiWidgetHum(int pitch)\n", "API 1.11, 5 functions"],
    );

    project.write("spec/widget.yml", edited(&newer, "type: int", "type: long"));
    let refused = project.layergen("update out --spec spec").finish();
    assert_eq!(refused.status.code(), Some(1));
    assert_has(&refused.stdout, &["ABI break: changed function wiWidgetHum"]);
    assert_has(&project.read("out/api.lock.yml"), &["int pitch"]);
    project.layergen("update out --spec spec --allow-breaking").run();
    assert_has(&project.read("out/api.lock.yml"), &["long pitch"]);
}

#[test]
fn gen_says_when_it_changes_the_spec_or_the_options() {
    let project = Project::with_spec(SPEC);
    project.command().run();
    project.write("spec/widget.yml", edited(SPEC, "type: uint32_t", "type: long"));
    project.write("layer.toml", format!("{MANIFEST}[layer]\nexclude = ['*Weigh']"));
    assert_has(
        &project.command().run(),
        &["the spec changed. API 1.10 to 1.10: 1 change, 1 ABI break", "the options changed"],
    );
    assert!(!project.command().run().contains(" changed"));

    let other_api = project.layergen("gen --api level-zero --out out").finish();
    assert_has(&other_api.stderr, &["describes the API `wi`, not level-zero"]);
}

#[test]
fn a_version_that_holds_the_api_back_is_kept() {
    let project = Project::with_spec(SPEC);
    project.command().args(["--api-version", "1.2"]).run();
    for again in ["update out --spec spec", "gen --spec spec --out out"] {
        let ran = project.layergen(again).finish();
        assert_has(&ran.stderr, &["hold the API at 1.2"]);
        assert_has(&ran.success(), &["API 1.2, 3 functions traced: 0 written"]);
    }
    // The command that the first release's README gives.
    project
        .layergen("gen --spec out/api.lock.yml --api-version 1.2 --manifest layer.toml --out out --check")
        .run();
    assert_has(
        &project.layergen("update out --spec spec --api-version 1.10").run(),
        &["API 1.10, 4 functions"],
    );
    project.layergen("update out --check").run();
}

#[test]
fn a_folder_of_the_first_release_asks_for_its_manifest_once() {
    let project = Project::with_spec(SPEC);
    project.write("layer.toml", format!("{MANIFEST}[layer]\nexclude = ['*Weigh']"));
    project.command().run();
    fs::remove_dir_all(project.path("out/input")).unwrap();
    for command in ["update out", "gen --api level-zero --out out"] {
        assert_has(&project.layergen(command).finish().stderr, &["has not kept its manifest"]);
    }
    project.layergen("update out --manifest layer.toml").run();
    assert_has(&project.layergen("update out").run(), &["3 functions traced: 0 written"]);
    assert_has(&project.layergen("update spec").finish().stderr, &["no folder that layergen wrote"]);
}

#[test]
fn the_command_carries_level_zero() {
    let project = Project::empty();
    assert_eq!(project.layergen("gen --out out").finish().status.code(), Some(2));
    project.layergen("gen --api level-zero --out out").run();
    assert_eq!(project.read("out/api.lock.yml"), fs::read_to_string(crate::level_zero_lock()).unwrap());
    // As the first release left it.
    fs::remove_dir_all(project.path("out/input")).unwrap();
    assert_has(&project.layergen("update out").run(), &[": 1 written"]);
}

#[test]
fn gen_and_update_take_the_same_version_from_a_releases_folder() {
    let project = Project::with_spec(SPEC);
    project.write("v1.2.7/scripts/widget.yml", SPEC);
    let generated = project.layergen("gen --spec v1.2.7/scripts --manifest layer.toml --out out").run();
    assert_has(&generated, &["API 1.2, 3 functions"]);
    assert_has(
        &project.layergen("update out --spec v1.2.7/scripts").run(),
        &["API 1.2, 3 functions traced: 0 written"],
    );
}
