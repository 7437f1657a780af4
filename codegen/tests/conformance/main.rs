//! The generator on the real spec.

mod installed;

use std::fs;
use std::path::Path;
use std::process::Command;

use layergen::{Generator, Spec};
use layergen_harness::{RELEASES, Run, debian_include, pinned, root, spec_release};

/// At the API version of its tag.
fn release(tag: &str) -> Generator {
    let version: Vec<_> = tag[1..].split('.').take(2).collect();
    Generator::new(spec_release(tag)).api_version(version.join(".").parse().unwrap())
}

fn load(tag: &str) -> Spec {
    release(tag).load().unwrap_or_else(|errors| panic!("{tag}: {errors}"))
}

#[test]
fn the_yaml_and_the_lock_give_the_same_bytes() {
    let (spec, tag) = (root().join("spec/level-zero"), pinned("tag").expect("the pin has a tag"));
    let generate = |from: &Path| {
        Generator::new(from).manifest(spec.join("manifest.toml")).generate_in_workspace().unwrap()
    };
    let from_lock = generate(&spec.join("api.lock.yml"));
    assert_eq!(from_lock.warnings().to_string(), "");
    let from_yaml = generate(&spec_release(&tag).join("scripts"));
    assert!(from_yaml.files().eq(from_lock.files()));
    assert!(from_yaml.lock().lines().eq(fs::read_to_string(spec.join("api.lock.yml")).unwrap().lines()));
}

/// Only loading and checking can fail on a spec. The layer's tests generate and compile four releases.
#[test]
fn every_release_is_sound() {
    let specs: Vec<_> = RELEASES.split(' ').map(load).collect();
    assert_eq!(specs.len(), 43);
    assert!(specs.is_sorted_by_key(Spec::api_version));
}

#[test]
fn every_older_api_comes_out_of_the_newest_spec() {
    let load = |minor| release("v1.17.24").api_version(format!("1.{minor}").parse().unwrap()).load().unwrap();
    let specs: Vec<_> = (0..=17).map(load).collect();
    for [older, newer] in specs.array_windows() {
        let diff = older.diff(newer).to_string();
        assert!(diff.contains("added function") && !diff.contains("removed function"), "{diff}");
    }
}

#[test]
fn verify_holds_a_release_to_debians_headers() {
    let verify = |tag| {
        let mut layergen = Command::new(env!("CARGO_BIN_EXE_layergen"));
        layergen.args(["verify", "--spec"]).arg(spec_release(tag)).arg("-I").arg(debian_include());
        layergen.args(["ze", "zes", "zet"].map(|namespace| format!("level_zero/{namespace}_ddi.h"))).finish()
    };
    assert!(verify("v1.4.8").success().ends_with("none differs\n"));
    let older = verify("v1.2");
    assert_eq!(older.status.code(), Some(1));
    assert!(
        older.stderr.contains("the offset of `pfnEnumPsus` is 152 here, and 160 in the headers"),
        "{}",
        older.stderr
    );
}

#[test]
fn the_real_breaks_are_caught() {
    for (old, new, message) in [
        ("v1.2", "v1.3", "zes_device_dditable_t: slot pfnEnumPsus moved from position 19 to 20"),
        (
            "v1.9.3",
            "v1.10",
            "ze_command_list_exp_dditable_t: slot pfnGetNextCommandIdExp moved from position 2 to 1",
        ),
        (
            "v1.11",
            "v1.11.8",
            "ze_command_list_exp_dditable_t: slot pfnGetNextCommandIdExp moved from position 1 to 2",
        ),
    ] {
        let text = load(old).diff(&load(new)).to_string();
        assert!(text.lines().any(|line| line.starts_with("ABI break") && line.contains(message)), "{text}");
    }
    let additions = load("v1.13.1").diff(&load("v1.17.24"));
    assert!(
        !additions.is_breaking() && additions.to_string().contains("added function zerGetDefaultContext")
    );
}
