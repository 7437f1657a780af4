//! The generator on the real spec.

mod installed;

use std::fs;
use std::path::Path;

use layergen::{Generator, Spec};
use layergen_harness::{PATIENCE, Run, cargo, every_release, reference, root, scratch, target};

/// At the API version of its tag.
fn release(tag: &str) -> Generator {
    let version: Vec<_> = tag[1..].split('.').take(2).collect();
    Generator::new(every_release().join(tag)).api_version(version.join(".").parse().unwrap())
}

fn load(tag: &str) -> Spec {
    release(tag).load().unwrap()
}

#[test]
fn the_yaml_and_the_lock_give_the_same_bytes() {
    let spec = root().join("spec/level-zero");
    let generate = |from: &Path| {
        Generator::new(from).manifest(spec.join("manifest.toml")).generate_in_workspace().unwrap()
    };
    let from_lock = generate(&spec.join("api.lock.yml"));
    for folder in ["spec/v1.17.24", "spec/v1.17.24/scripts"] {
        let from_yaml = generate(&reference(folder));
        assert!(from_yaml.files().eq(from_lock.files()));
        assert_eq!(from_yaml.lock(), fs::read_to_string(spec.join("api.lock.yml")).unwrap());
    }
}

#[test]
fn every_release_generates() {
    let names =
        fs::read_dir(every_release()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let tags: Vec<_> = names.filter(|name| name.starts_with('v')).collect();
    assert_eq!(tags.len(), 43);
    for tag in tags {
        let output = release(&tag).generate().unwrap_or_else(|errors| panic!("{tag}: {errors}"));
        assert!(output.traced_functions() >= 256, "{tag}");
    }
}

#[test]
fn every_older_api_comes_out_of_the_newest_spec() {
    let functions = |minor| {
        let generator =
            Generator::new(reference("spec/v1.17.24")).api_version(format!("1.{minor}").parse().unwrap());
        generator.generate().unwrap_or_else(|errors| panic!("1.{minor}: {errors}")).traced_functions()
    };
    let counts: Vec<_> = (0..=17).map(functions).collect();
    assert!(counts.is_sorted_by(|older, newer| older < newer), "{counts:?}");
}

#[test]
fn a_spread_of_releases_compiles() {
    let older_api = Generator::new(reference("spec/v1.17.24")).api_version("1.11".parse().unwrap());
    let folder = scratch("conformance/spread");
    for generator in ["v1.0", "v1.9", "v1.15.31"].map(release).into_iter().chain([older_api]) {
        generator.generate().unwrap().write(&folder).unwrap();
        let mut check = cargo();
        check
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", target().join("spread"))
            .env("RUSTFLAGS", "-Dwarnings");
        check.args(["check", "--offline"]).finish_within(PATIENCE).success();
    }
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
