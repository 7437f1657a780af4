//! One test for each trap of timing.

use layergen_harness::{Loader, Run, scratch};

use crate::support::{self, number, text};
use crate::trap;

#[test]
fn launches_without_an_event_under_every_loader() {
    for loader in Loader::all() {
        trap("no_event").under(loader).is_exact(200);
    }
}

#[test]
fn the_programs_events_keep_their_order_and_timestamps() {
    for loader in Loader::all() {
        let outcome = trap("own_events").under(loader).is_exact(2);
        assert_eq!(outcome.stdout, "status 0x1\nstatus 0x1\nstatus 0\n480 ticks\n");
    }
}

#[test]
fn each_record_names_the_call_that_appended_it() {
    let log = trap("transfers").is_exact(4).log;
    let appends =
        log.of(&["call"]).into_iter().filter(|call| text(&call["function"]).contains("AppendMemory"));
    let origin =
        |call: &serde_json::Value| ["function", "thread", "start_ns"].map(|field| call[field].clone());
    let origins: Vec<_> = log.work().into_iter().map(|record| origin(&record["appended_by"])).collect();
    assert_eq!(origins, appends.map(origin).collect::<Vec<_>>());
}

#[test]
fn copies_and_fills_say_where_their_bytes_went() {
    let outcome = trap("transfers").is_exact(4);
    assert_eq!(outcome.stdout, "bcdfgh\n");
    assert_eq!(outcome.log.texts("fill", "to"), ["host"]);
    assert_eq!(outcome.log.texts("copy", "from"), ["host", "device", "shared"]);
    assert_eq!(outcome.log.texts("copy", "to"), ["device", "shared", "system"]);
}

#[test]
fn each_run_of_a_closed_list_is_a_record() {
    for loader in Loader::all() {
        trap("closed_list").under(loader).is_exact(30);
    }
    trap("back_to_back").is_exact(5);
    trap("appended_lists").is_exact(3);
}

#[test]
fn runs_of_a_list_that_overlap_are_counted() {
    trap("overlapped").run().misses(0, 2, "executed again");
}

#[test]
fn lists_that_may_change_and_graphs_are_left_alone_and_counted() {
    trap("mutable_list").run().misses(0, 1, "mutable");
    trap("captured").run().misses(1, 1, "graph");
    trap("cloneable").run().misses(0, 3, "cloned");
}

#[test]
fn events_reset_on_the_host() {
    trap("host_reset").is_exact(200);
}

#[test]
fn events_reset_on_the_device() {
    trap("device_reset").is_exact(18);
}

#[test]
fn an_event_reset_by_another_immediate_list() {
    trap("reset_elsewhere").is_exact(1);
}

#[test]
fn timestamps_that_a_reset_erased_are_counted() {
    trap("erased").run().misses(0, 1, "was reset");
}

#[test]
fn counter_based_events() {
    trap("counter_based").is_exact(9);
}

#[test]
fn ipc_pools_made_here_and_opened() {
    for loader in [Loader::debian(), Loader::newest()] {
        trap("ipc").under(loader).is_exact(2);
    }
}

#[test]
fn timestamps_that_wrap_in_a_kernel_whichever_counter_is_wider() {
    for global_bits in ["30", "64"] {
        trap("long_run")
            .with("ZE_SIM_WRAP_AFTER_NS", "300000000")
            .with("ZE_SIM_TIMESTAMP_BITS", global_bits)
            .is_exact(40);
    }
}

#[test]
fn timestamps_that_wrap_too_often_are_not_guessed() {
    // They wrap every 213 us, and each kernel takes 1 ms.
    trap("back_to_back").with("ZE_SIM_KERNEL_TIMESTAMP_BITS", "12").run().misses(0, 5, "wrapped");
}

#[test]
fn a_timer_resolution_in_nanoseconds() {
    trap("no_event").with("ZE_SIM_OLD_TIMER", "1").is_exact(200);
}

#[test]
fn work_pending_when_its_list_or_context_is_destroyed() {
    trap("pending_at_destroy").is_exact(2);
    trap("pending_at_context_end").is_exact(1);
}

#[test]
fn work_that_never_ends_is_counted() {
    trap("never_ends").run().misses(0, 1, "had not finished");
    trap("pending_at_exit").run().misses(2, 1, "had not finished");
}

#[test]
fn a_refused_launch_leaves_no_record() {
    trap("refused").is_exact(1);
    trap("refused").counting("ComputeBasic").is_exact(1);
}

#[test]
fn a_forked_child_times_its_own_work() {
    assert_eq!(trap("forked").is_exact(3).stdout, "child 0\n");
}

#[test]
fn handles_that_the_loader_wraps() {
    let log = trap("closed_list").with("ZE_ENABLE_LOADER_INTERCEPT", "1").counting("ComputeBasic").run().log;
    assert_eq!(log.work().iter().filter(|record| record["counters"][2].is_object()).count(), 30);
}

#[test]
fn intels_validation_layer_accepts_the_calls_that_timing_adds() {
    for (name, count) in [("closed_list", 30), ("transfers", 4), ("reset_elsewhere", 1)] {
        let validated =
            trap(name).with("ZE_ENABLE_VALIDATION_LAYER", "1").with("ZE_ENABLE_PARAMETER_VALIDATION", "1");
        let outcome = validated.counting("ComputeBasic").is_exact(count);
        assert!(
            !outcome.stderr.contains("warning") && outcome.log.of(&["message"]).is_empty(),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn four_threads_at_once() {
    trap("threads").is_exact(2400);
}

#[test]
fn names_are_demangled_and_stay_text() {
    let outcome = trap("names").is_exact(3);
    assert_eq!(
        outcome.log.texts("kernel", "name"),
        ["scale", "math::saxpy(float*, int)", "a\"b\\c\n\x1b[2J\\xff"]
    );
    assert!(!outcome.stderr.contains('\x1b'));
}

#[test]
fn work_is_timed_when_its_call_is_excluded() {
    let outcome = trap("own_events").run_with(&["--device", "--exclude", "*Launch*"]);
    let pairs = support::pair(&outcome.journal, &outcome.log);
    assert!(pairs.len() == 2 && pairs.iter().all(|(_, record)| record["appended_by"].is_null()), "{pairs:?}");
}

#[test]
fn memory_stays_flat_over_a_million_launches() {
    let (loader, trace) = (Loader::newest(), scratch("device-million").join("trace"));
    let program = support::compile("launches", "device-launches");
    let output =
        support::trace(&loader, &trace, &["--device", "--quiet"]).arg(program).args(["10", "none"]).run();
    let sizes: Vec<_> = support::rounds(&output).into_iter().map(|(_, kilobytes)| kilobytes).collect();
    // The pieces of the trace that are mapped come and go. A leak of 16 bytes a launch would be 14 MB.
    assert!(sizes.iter().all(|&size| size < sizes[0] + 8192), "{sizes:?}");

    let summary = support::zetrace(&loader).args(["summary", "--format", "json"]).arg(&trace).run();
    let summary: serde_json::Value = serde_json::from_str(&summary).expect("JSON");
    assert_eq!(number(&summary["kernels"][0]["launches"]), 1_000_000, "{summary}");
    scratch("device-million");
}
