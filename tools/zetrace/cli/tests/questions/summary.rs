//! Where did the time go? Which rank is slow? Only these iterations? What changed?

use layergen_harness::timing::{self, number, own_folder};
use layergen_harness::{Loader, Run};
use serde_json::{Value, json};

use crate::{HEALTHY, MILLISECOND, PROGRAM, Trace, assert_about, assert_has};

#[test]
fn the_overview_has_busy_and_idle_time_gaps_memory_and_failures() {
    let summary = HEALTHY.json("summary");
    let figure = |name| number(&summary["overview"][name]);
    let fill = number(&summary["copies"][0]["total_ns"]);
    assert_about(&json!(figure("device_busy_ns") - fill), 30);
    assert_eq!(figure("wall_ns"), figure("device_busy_ns") + figure("device_idle_ns"));
    assert_eq!(figure("peak_memory_bytes"), 1 << 20);
    assert!(figure("launch_latency_median_ns") > 0);
    assert!(
        summary["gaps"][0]["ended_by"] == "solve"
            && number(&summary["gaps"][0]["idle_ns"]) >= 100 * MILLISECOND
    );
    let failure = json!({ "kind": "failure", "function": "zeMemAllocDevice", "result": "ZE_RESULT_ERROR_UNSUPPORTED_SIZE", "failed": 1 });
    assert_eq!(summary["failures"], json!([failure]));
    assert!(HEALTHY.text("summary").starts_with("wall time  "));
}

#[test]
fn tables_have_shares_and_quantiles_and_can_be_split() {
    let kernels = HEALTHY.json("summary")["kernels"].take();
    assert_about(&kernels[1]["median_ns"], 1);
    assert_about(&kernels[1]["p99_ns"], 1);
    assert_eq!(kernels[0]["share"].as_f64().unwrap().round(), 67.0);
    assert_has(&HEALTHY.text("summary --table kernels"), &["100.0%  (total)"]);

    let trace = Trace::of("queue", "--device");
    let split = |by: &str| {
        let rows = trace.json(&format!("summary --by {by}"))["kernels"].take();
        Value::from_iter(rows.as_array().unwrap().iter().map(|row| json!([row[by], row["launches"]])))
    };
    assert_eq!(split("shape"), json!([["10000x1x1", 200], ["99900x1x1", 1]]));
    assert_eq!(split("queue"), json!([["queue1", 200], ["list1", 1]]));
    assert_ne!(split("thread")[0][0], split("thread")[1][0]);
}

#[test]
fn percentages_are_averaged() {
    let counters = Trace::of("healthy 1", "--metrics ComputeBasic").json("summary")["counters"].take();
    let percent = counters
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["unit"] == "percent" && row["kernel"] == "scale")
        .unwrap();
    assert_eq!(percent["total"], percent["max"]);
}

#[test]
fn tables_fit_the_terminal() {
    let narrow = HEALTHY.reader("summary").env("COLUMNS", "80").run();
    assert!(narrow.lines().all(|line| line.chars().count() <= 80), "{narrow}");
    assert_has(&narrow, &["zeCommandListAppendLaunchKernel", "1.0 MiB"]);
}

#[test]
fn the_summary_after_a_run_shows_what_failed_and_mentions_the_device() {
    let said = Trace::of("healthy 1", "").run.stderr;
    assert_has(&said, &["zeMemAllocDevice  ZE_RESULT_ERROR_UNSUPPORTED_SIZE", "which `--device` would time"]);
    assert!(!HEALTHY.run.stderr.contains("--device"));
}

#[test]
fn the_slow_rank_is_named() {
    let folder = own_folder();
    let script =
        r#"for rank in 0 1 2 3; do PMI_RANK=$rank "$0" healthy $((rank == 2 ? 30 : 10 + rank)) & done; wait"#;
    let run = timing::trace(&Loader::stand_in(), &folder, &["--device"])
        .args(["sh", "-c", script])
        .arg(&*PROGRAM)
        .finish();
    let trace = Trace { folder, run };
    let solve = trace.json("summary")["kernels"][0].take();
    assert_eq!((&solve["least_rank"], &solve["most_rank"]), (&json!(0), &json!(2)));
    assert_about(&solve["least_ns"], 10);
    assert_about(&solve["most_ns"], 30);
    assert_eq!(trace.json("summary --by rank")["kernels"][0]["rank"], 2);
    assert_has(&trace.text("summary"), &["(rank 0) to 40.", "(rank 2)"]);
}

#[test]
fn a_window_leaves_out_what_began_outside_it() {
    let gap = HEALTHY.json("summary")["gaps"][0].take();
    let within_gap = number(&gap["elapsed_ns"]) + 50 * MILLISECOND;
    for (option, kernel, launches) in [("--to", "scale", 10), ("--from", "solve", 1)] {
        let window = format!("{option} {within_gap}ns");
        let kernels = HEALTHY.json(&format!("summary {window}"))["kernels"].take();
        assert_eq!((kernels.as_array().unwrap().len(), &kernels[0]["kernel"]), (1, &json!(kernel)));
        assert_eq!(
            HEALTHY.log(&format!("{window} --include *LaunchKernel")).texts("call", "function").len(),
            launches
        );
    }
    assert_has(&HEALTHY.reader("log --from warm-up").finish().stderr, &["`warm-up` is no time and no mark"]);
}

#[test]
fn a_diff_puts_the_greatest_change_first() {
    let slower = Trace::of("healthy 60", "--device");
    let diff = slower.json(&format!("diff {}", HEALTHY.folder.display()));
    assert_eq!(diff["kernels"][0]["kernel"], "solve");
    assert_about(&diff["kernels"][0]["change_ns"], 40);
    let options = diff["facts"].as_array().unwrap().iter().find(|row| row["fact"] == "options").unwrap();
    assert_eq!((&options["a"], &options["b"]), (&json!("--sim --device --stacks"), &json!("--sim --device")));
}
