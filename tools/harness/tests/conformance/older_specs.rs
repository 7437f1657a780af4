//! Older releases: layers generated from their specs, and their tables under today's layer.

use layergen::Generator;
use layergen_harness::oracle::Oracle;
use layergen_harness::{dist, reference, scratch};

use crate::guarded::{fill, getter};

/// Each release, with its minor version.
const RELEASES: [(&str, u32); 2] = [("1.4.8", 4), ("1.13.1", 13)];

fn oracle(release: &str) -> Oracle {
    Oracle::read(&reference(&format!("abi/level-zero-{release}.json")))
}

#[test]
fn a_layer_from_an_older_spec_agrees_with_that_releases_headers() {
    for (release, minor) in RELEASES {
        let out = scratch(&format!("conformance/spec-{release}")).join("layer");
        let generator = Generator::new(reference(&format!("spec/v{release}")));
        generator.api_version(format!("1.{minor}").parse().unwrap()).generate().unwrap().write(&out).unwrap();

        oracle(release).check_crate(&out.join("api"), &format!("abi-1-{minor}")).success();
        let mismatch = Oracle::pinned().check_crate(&out.join("api"), "abi-mismatch");
        assert!(mismatch.stderr.contains("assertion failed: size_of::<ze_dditable_t>"), "the check can fail");
    }
}

#[test]
fn an_older_releases_tables_are_not_overrun_and_their_slots_have_not_moved() {
    let (lib, today) = (dist(&["layer"]).join("lib"), Oracle::pinned());
    for (release, minor) in RELEASES {
        for (name, table) in oracle(release).traced_tables() {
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
