//! Which slots a caller of each version gets.

use std::ptr;

use layer_tests::guarded::{fill, getter};
use layergen_harness::layer;
use layergen_harness::oracle::{Oracle, Slot};
use layergen_runtime::table::{Place, Version};
use layergen_runtime::{Api, Function, Visitor};

const UNSUPPORTED_VERSION: u32 = 0x7800_0002;
const INVALID_NULL_POINTER: u32 = 0x7800_0007;

/// Released loaders that ask for this minor version disagree on the function's slot, so it is left alone.
fn is_doubtful(function: &str, minor: u32) -> bool {
    let minors = match function {
        "zeKernelGetBinaryExp"
        | "zeCommandListImmediateAppendCommandListsExp"
        | "zeCommandListGetNextCommandIdExp"
        | "zeCommandListGetNextCommandIdWithKernelsExp"
        | "zeCommandListUpdateMutableCommandsExp"
        | "zeCommandListUpdateMutableCommandSignalEventExp"
        | "zeCommandListUpdateMutableCommandWaitEventsExp"
        | "zeCommandListUpdateMutableCommandKernelsExp" => 11..12,
        "zesDeviceGetCardPowerDomain"
        | "zesDeviceEnumPsus"
        | "zesDeviceEnumRasErrorSets"
        | "zesDeviceEnumSchedulers"
        | "zesDeviceEnumStandbyDomains"
        | "zesDeviceEnumTemperatureSensors" => 0..3,
        "zesPowerGetLimitsExt" | "zesPowerSetLimitsExt" => 0..4,
        "zesRasGetStateExp" | "zesRasClearStateExp" => 0..8,
        "zetMetricGroupCalculateMultipleMetricValuesExp" | "zetMetricGroupGetGlobalTimestampsExp" => 5..6,
        "zetMetricGroupGetExportDataExp" | "zetMetricGroupCalculateMetricExportDataExp" => 6..7,
        _ => 0..0,
    };
    let tools_or_sysman = function.starts_with("zet") || function.starts_with("zes");
    let experimental = function.trim_end_matches(char::is_numeric).ends_with("Exp");
    minors.contains(&minor) || (minor == 11 && tools_or_sysman && experimental)
}

fn is_served(slot: &Slot, minor: u32) -> bool {
    slot.since() <= minor && !is_doubtful(&slot.function, minor)
}

/// For the slots of a spec that is newer than the oracle, the layer's own word must do.
struct Places(Vec<Place>);

impl Visitor for Places {
    fn visit<F: Function>(&mut self) {
        self.0.extend(F::PLACE);
    }
}

#[test]
fn each_version_gets_its_own_slots_and_nothing_beyond_them_is_touched() {
    let (oracle, mut places, mut wrong) = (Oracle::pinned(), Places(Vec::new()), Vec::new());
    ze_tracing::Api::visit(&mut places);
    if oracle.is_current() {
        // Those of API 1.18, which conformance holds to Intel's layer.
        places.0.retain(|place| !place.is_in(Version::new(1, 17)));
    }
    for (name, table) in &oracle.tables {
        let mut newer = places.0.clone();
        newer.retain(|place| place.getter.to_bytes() == name.as_bytes() && place.index >= table.slots.len());
        newer.sort_by_key(|place| place.index);
        let getter = getter(&layer(), name);
        for minor in (0..=20).chain([0xffff]) {
            let mut served =
                Vec::from_iter((0..table.slots.len()).filter(|&at| is_served(&table.slots[at], minor)));
            served.extend(
                newer.iter().filter(|place| place.is_in(Version(1 << 16 | minor))).map(|place| place.index),
            );
            // A longer table, as a newer loader has, shows a stray write; then the shortest shows a stray read.
            for length in [table.slots.len() + newer.len() + 8, served.last().map_or(0, |last| last + 1)] {
                let (result, changed) = fill(getter, 1 << 16 | minor, length);
                if (result, &changed) != (0, &served) {
                    wrong.push(format!("{name} 1.{minor}: {result:#x}, {changed:?} in place of {served:?}"));
                    break;
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn another_major_version_and_a_null_table_are_refused() {
    for name in Oracle::pinned().tables.keys() {
        let getter = getter(&layer(), name);
        for version in [0, 17, 2 << 16, u32::MAX] {
            assert_eq!(fill(getter, version, 0).0, UNSUPPORTED_VERSION, "{name} {version:#x}");
        }
        // SAFETY: a null table is allowed.
        assert_eq!(unsafe { getter(1 << 16, ptr::null_mut()) }, INVALID_NULL_POINTER, "{name}");
    }
}
