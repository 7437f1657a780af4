//! Answers that depend on what each function does.

use std::path::PathBuf;
use std::sync::LazyLock;

use layergen_harness::Run;
use layergen_harness::timing::{self, number, text};
use serde_json::{Value, json};

use crate::{MILLISECOND, Trace, assert_has};

static ORDERS: LazyLock<PathBuf> = LazyLock::new(|| timing::compile("orders"));

fn trace(case: &str, options: &str) -> Trace {
    let trace = Trace::of_program(&ORDERS, case, options);
    assert!(trace.run.status.success(), "{}", trace.run.stderr);
    trace
}

fn members(trace: &Trace, member: &str) -> Value {
    trace.log("").0.iter().filter_map(|line| line.get(member)).cloned().collect()
}

#[test]
fn a_free_is_a_finding_only_if_nothing_orders_it_after_the_work() {
    for (case, options, fault) in [
        ("out-of-order", "", "alloc1 is freed"),
        ("ping-pong", "", "alloc1 is freed"),
        ("long-list", "", "alloc1 is freed"),
        ("host-function", "", "alloc1 is freed"),
        ("slow-host-function", "--device", "alloc1 is freed"),
        ("image", "", "alloc1 is freed"),
        ("policy", "", "alloc1 is freed"),
        ("mapped", "", "physical_mem1 is unmapped"),
    ] {
        assert_eq!(trace(case, options).text("check"), "0 findings\n", "{case}");
        let findings = trace(&format!("{case} early"), options).json("check")["findings"].take();
        let [finding] = &findings.as_array().unwrap()[..] else { panic!("{case}: {findings:#}") };
        assert!(text(&finding["text"]).starts_with(fault), "{case}: {finding}");
    }
}

#[test]
fn a_wait_names_only_what_its_event_depends_on() {
    assert_eq!(members(&trace("out-of-order", ""), "waited_for"), json!([["first", "second"]]));
    assert_eq!(members(&trace("out-of-order early", ""), "waited_for"), json!([["second"], ["first"]]));
    assert_eq!(members(&trace("image", ""), "waited_for"), json!([["copy"]]));
}

#[test]
fn peak_memory_counts_images_and_physical_memory_but_no_addresses() {
    let peak = |case, options| trace(case, options).json("summary")["overview"]["peak_memory_bytes"].take();
    assert_eq!([peak("image", ""), peak("mapped", "")], [(1 + 4) << 20, (1 + 8) << 20]);
    assert_eq!(peak("image", "--exclude zeMemFree"), Value::Null);
}

#[test]
fn an_argument_is_a_number_only_if_its_type_is_known() {
    let launches = members(&trace("typed", ""), "launch");
    assert_eq!(launches[0]["arguments"], json!(["alloc1", "1e-20f", "1000000000", "local[8]"]));
    assert_eq!(launches[0]["parameters"][1], json!({ "name": null, "type": "float" }));
    assert_eq!(launches[1]["arguments"], json!(["alloc1", "<08e53c1e>", "?"]));
}

#[test]
fn nothing_from_before_a_pause_is_stated_after_it() {
    let paused = trace("paused", "--paused");
    let launches = members(&paused, "launch");
    assert_eq!([&launches[0]["arguments"], &launches[1]["arguments"]], [&json!(["alloc1"]), &json!([])]);
    assert_has(&paused.text("summary"), &["peak memory     at least 1.0 MiB"]);
    assert_eq!(paused.reader("check").finish().status.code(), Some(3));
}

#[test]
fn check_passes_only_if_its_rules_have_run() {
    let status = |case, options, check| trace(case, options).reader(check).finish().status.code().unwrap();
    assert_eq!(status("image", "--exclude zeDriverGet", "check"), 3);
    assert_eq!(status("image early", "--exclude zeDriverGet", "check"), 1);
    assert_eq!(status("image", "--exclude *Synchronize", "check"), 3);
}

#[test]
fn a_foreign_struct_has_only_its_number_and_a_probe_is_no_failure() {
    let foreign = trace("foreign", "");
    assert_has(&foreign.text("log --include zeCommandQueueCreate"), &["desc={pNext={stype=0x1}, ordinal=0"]);
    assert_has(&foreign.text("summary"), &["failures        0 calls (besides 1 probe in"]);
    assert_eq!(foreign.json("summary")["failures"][0]["kind"], "probe");
}

#[test]
fn one_object_has_one_name_for_every_reader() {
    let leaky = Trace::of("wrong-context", "--device");
    let leaks = leaky.json("summary --leaks")["leaks"].take();
    assert!(leaks.as_array().unwrap().len() > 5);
    let (log, lines) = (leaky.text("log"), leaky.log(""));
    for leak in leaks.as_array().unwrap() {
        assert_has(
            &log,
            &[text(&leak["made_by"]), &format!("{}@{}", text(&leak["name"]), text(&leak["address"]))],
        );
        assert!(lines.0.iter().any(|line| line["objects"][text(&leak["name"])] == leak["address"]), "{leak}");
    }
    assert_eq!(trace("typed", "--device").log("").texts("kernel", "queue"), ["list1", "list1"]);
}

#[test]
fn marks_are_paired_as_itt_pairs_them() {
    let marked = Trace::of_program(&timing::compile("marks"), "", "");
    let rows = marked.json("summary")["marks"].take();
    let row = |row: &Value| {
        (
            format!("{}: {} x{}", text(&row["domain"]), text(&row["mark"]), row["count"]),
            number(&row["total_ns"]),
        )
    };
    let (names, totals): (Vec<_>, Vec<_>) = rows.as_array().unwrap().iter().map(row).unzip();
    assert_eq!([&names[0], &names[5]], ["solver: step x1", "tbb: tbb_parallel_for x1"]);
    assert_has(
        &names.join(", "),
        &["reader: step x1", "solver: function 0x1234 x1", "solver: timed x1", "frame: frame x1"],
    );
    // The others lie before the sleep, which the first and the last enclose.
    assert!(
        names.len() == 6
            && totals[0] >= 100 * MILLISECOND
            && totals[1..5].iter().sum::<u64>() + 100 * MILLISECOND <= totals[5]
    );
    assert_eq!(
        marked.reader("check").finish().status.code(),
        Some(3),
        "no rule has run on a trace without calls"
    );
    let log = marked.log("");
    let ticks = log.of(&["mark"]).into_iter().filter(|mark| mark["name"] == "tick");
    assert_eq!(Vec::from_iter(ticks.map(|tick| number(&tick["duration_ns"]))), [0; 3]);
}
