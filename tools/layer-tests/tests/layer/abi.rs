//! Types and exported names.

use std::collections::BTreeSet;

use layer_tests::exports;
use layergen_harness::oracle::Oracle;
use layergen_harness::{dev_build, layer, sim};
use layergen_runtime::{Api, Function, Visitor};

#[test]
fn layouts_values_and_signatures_agree_with_the_c_headers() {
    let (oracle, library) = (Oracle::pinned(), dev_build().join("libze_tracing.rlib"));
    if oracle.is_current() {
        oracle.check_crate(&library).success();
    } else {
        oracle
            .check_newer_crate(&library, include_str!("../../../../spec/level-zero/api.lock.yml"))
            .success();
    }
}

#[test]
fn only_the_documented_names_are_exported() {
    let oracle = Oracle::pinned();
    let slots = oracle.traced_tables().flat_map(|(_, table)| &table.slots);
    let mut expected = BTreeSet::from_iter(slots.map(|slot| oracle.setter(&slot.function)));
    assert!(oracle.register_callbacks.keys().all(|setter| expected.contains(setter)));
    expected.extend(oracle.tables.keys().cloned());
    let others =
        ["zelLoaderGetVersion", "zelTracerDriverExtensionRegisterCallback", "zelTracerResetAllCallbacks"];
    expected.extend(others.map(String::from));
    expected.extend(["zelTracerRegisterAllCallback", "zelTracerAnswerCall"].map(String::from));
    // The oracle lacks the functions that we describe ourselves, and those of a newer spec.
    struct Extras<'a>(&'a Oracle, &'a mut BTreeSet<String>);
    impl Visitor for Extras<'_> {
        fn visit<F: Function>(&mut self) {
            let name = F::NAME.to_string_lossy();
            if !self.0.functions.contains_key(&*name) {
                let (prefix, stem) = name.split_at(name.find(char::is_uppercase).unwrap());
                let mark =
                    if matches!(prefix, "ze" | "zer") { String::new() } else { format!("Z{}", &prefix[1..]) };
                self.1.insert(format!("zelTracer{mark}{stem}RegisterCallback"));
                self.1.extend(F::PLACE.map(|place| place.getter.to_string_lossy().into_owned()));
            }
        }
    }
    ze_tracing::Api::visit(&mut Extras(&oracle, &mut expected));

    assert_eq!(Vec::from_iter(exports(&layer()).symmetric_difference(&expected)), [""; 0]);
}

#[test]
fn a_driver_in_rust_exports_only_its_own_symbols() {
    let mut symbols = exports(&sim());
    assert!(symbols.contains("zeGetFenceProcAddrTable"));
    symbols.retain(|name| !(name.contains("Get") && name.ends_with("ProcAddrTable")));
    assert_eq!(Vec::from_iter(symbols), [""; 0]);
}
