//! Types and exported names.

use std::collections::BTreeSet;

use layergen_harness::oracle::Oracle;
use layergen_harness::{Run, layer, root, tool};
use layergen_runtime::{Api, Function, Visitor};

#[test]
fn layouts_values_and_signatures_agree_with_the_c_headers() {
    Oracle::pinned().check_crate(&root().join("generated/api"), "abi-pinned").success();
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
    // No oracle has the functions that we describe ourselves. Each gets a setter, and nothing else.
    struct Extras<'a>(&'a Oracle, &'a mut BTreeSet<String>);
    impl Visitor for Extras<'_> {
        fn visit<F: Function>(&mut self) {
            let name = F::NAME.to_string_lossy();
            if !self.0.functions.contains_key(&*name) {
                let stem = name
                    .strip_prefix("zex")
                    .map_or_else(|| name[2..].to_owned(), |stem| format!("Zex{stem}"));
                self.1.insert(format!("zelTracer{stem}RegisterCallback"));
            }
        }
    }
    ze_tracing::Api::visit(&mut Extras(&oracle, &mut expected));

    let mut nm = tool(&["nm"], "it comes with the C compiler (Debian: binutils)");
    let symbols = nm.args(["--dynamic", "--defined-only"]).arg(layer()).run();
    let exported =
        BTreeSet::from_iter(symbols.lines().filter_map(|line| Some(line.rsplit_once(' ')?.1.into())));
    assert_eq!(Vec::from_iter(exported.symmetric_difference(&expected)), [""; 0]);
}
