//! Is my program wrong?

use layergen_harness::Run;
use serde_json::json;

use crate::{HANG, HEALTHY, Trace, assert_has};

#[test]
fn each_fault_is_found_with_both_of_its_calls() {
    const LAUNCH: &str = "zeCommandListAppendLaunchKernel";
    for options in ["", "--device"] {
        for (case, rule, calls) in [
            ("use-after-destroy", "use-after-destroy", &["zeKernelSetGroupSize", "zeKernelDestroy"][..]),
            ("double-free", "double-free", &["zeMemFree", "zeMemFree"]),
            ("wrong-context", "wrong-context", &["zeCommandListAppendBarrier", "zeEventCreate"]),
            ("wrong-stype", "wrong-stype", &["zeDeviceGetProperties"]),
            ("reset", "pending-work", &["zeEventHostReset", LAUNCH]),
            ("destroy", "pending-work", &["zeEventDestroy", LAUNCH]),
            ("free", "pending-work", &["zeMemFree", LAUNCH]),
            ("leak", "leak", &["zeMemAllocHost"]),
        ] {
            let trace = Trace::of(case, options);
            let findings = trace.json("check")["findings"].take();
            let [finding] = &findings.as_array().unwrap()[..] else { panic!("{case}: {findings:#}") };
            let functions = finding["calls"].as_array().unwrap().iter().map(|call| &call["function"]);
            assert_eq!((&finding["rule"], json!(Vec::from_iter(functions))), (&json!(rule), json!(calls)));
            assert_eq!(trace.reader("check").finish().status.code(), Some(1));
            trace.text(&format!("check --ignore {rule}"));
        }
    }
}

#[test]
fn a_wait_that_nothing_will_signal_names_the_event() {
    let said = HANG.reader("check").finish().stdout;
    assert_has(
        &said,
        &["endless-wait: ", "scale waits for event2, which nothing signals", "in zeEventHostSynchronize"],
    );
}

#[test]
fn leaks_are_grouped_with_their_sizes() {
    let finding = Trace::of("leak", "").json("check")["findings"][0].take();
    assert_eq!((&finding["count"], &finding["bytes"]), (&json!(3), &json!(3072)));
    // This program ends without destroying its context.
    let left = Trace::of("wrong-context", "");
    assert_has(
        &left.text("check --ignore wrong-context"),
        &["1 memory never released, 1.0 MiB", "0 findings"],
    );
    assert_eq!(left.reader("check --ignore wrong-context --all-leaks").finish().status.code(), Some(1));
}

#[test]
fn a_healthy_program_has_no_finding() {
    assert_eq!(HEALTHY.text("check --all-leaks"), "0 findings\n");
    for case in ["queue", "spin"] {
        assert_eq!(Trace::of(case, "").text("check --all-leaks"), "0 findings\n");
    }
}

#[test]
fn a_trace_with_gaps_is_not_blamed_for_them() {
    let checked = Trace::of("healthy 1", "--exclude *Synchronize").reader("check").finish();
    assert_has(&checked.stderr, &["recorded with a filter, so lifetimes and pending work are not checked"]);
    assert_eq!(
        (checked.status.code(), &*checked.stdout),
        (Some(3), "0 findings, but not every rule could be checked\n")
    );
}
