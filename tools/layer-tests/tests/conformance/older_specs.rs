//! Older releases: layers generated from their specs, and their tables under today's layer.

use std::path::PathBuf;

use layer_tests::guarded::{fill, getter};
use layergen::Generator;
use layergen_harness::oracle::Oracle;
use layergen_harness::{PATIENCE, Run, cargo, installed, scratch, spec_release};

/// Each release, with its minor version.
const RELEASES: [(&str, u32); 2] = [("1.4.8", 4), ("1.13.1", 13)];

/// Checks a vendored folder's `api` crate with warnings as errors, and gives its metadata.
fn check(tag: &str, version: &str) -> PathBuf {
    let folder = scratch(&format!("conformance/spec-{tag}"));
    Generator::new(spec_release(tag))
        .api_version(version.parse().unwrap())
        .generate()
        .unwrap()
        .write(&folder)
        .unwrap();
    let mut check = cargo();
    check.current_dir(&folder).env("CARGO_TARGET_DIR", folder.join("target")).env("RUSTFLAGS", "-Dwarnings");
    check.args(["check", "--offline"]).finish_within(PATIENCE).success();
    let files = folder.join("target/debug/deps").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_api = |file: &PathBuf| file.to_string_lossy().contains("/libze_tracing-");
    files.into_iter().find(is_api).unwrap()
}

#[test]
fn a_layer_from_an_older_spec_agrees_with_that_releases_headers() {
    for (release, minor) in RELEASES {
        let library = check(&format!("v{release}"), &format!("1.{minor}"));
        Oracle::of_release(release).check_crate(&library).success();
        if minor == 4 {
            let mismatch = Oracle::of_release("1.13.1").check_crate(&library);
            assert!(
                mismatch.stderr.contains("assertion failed: size_of::<ze_dditable_t>"),
                "the check can fail"
            );
        }
    }
}

#[test]
fn the_first_release_and_an_older_api_of_a_new_one_compile() {
    check("v1.0", "1.0");
    check("v1.17.24", "1.11");
}

#[test]
fn an_older_releases_tables_are_not_overrun_and_their_slots_have_not_moved() {
    let (lib, today) = (installed().join("lib"), Oracle::pinned());
    for (release, minor) in RELEASES {
        for (name, table) in Oracle::of_release(release).traced_tables() {
            let layer = getter(&lib.join("libze_tracing_layer.so.1"), name);
            let validation = getter(&lib.join("validation/libze_validation_layer.so.1"), name);
            for getter in [layer, validation] {
                let (result, changed) = fill(getter, 1 << 16 | minor, table.slots.len());
                assert_eq!(result, 0, "{name} in {release}");
                for at in changed {
                    assert_eq!(table.slots[at].function, today.tables[name].slots[at].function, "{release}");
                }
            }
        }
    }
}
