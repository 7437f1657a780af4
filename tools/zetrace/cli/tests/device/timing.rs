//! One test for each trap of timing.

use layergen_harness::timing::{self, text, trap};

#[test]
fn launches_without_an_event() {
    trap("no_event").is_exact(200);
}

#[test]
fn the_programs_events_keep_their_order_and_timestamps() {
    let outcome = trap("own_events").is_exact(2);
    assert_eq!(outcome.stdout, "status 0x1\nstatus 0x1\nstatus 0\n480 ticks\n");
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
    trap("closed_list").is_exact(30);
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
    // Each captures twice. A captured launch counts, and so does the graph's.
    trap("captured").run().misses(2, 4, "graph");
    trap("captured_under_old_names").run().misses(2, 4, "graph");
    trap("cloneable").run().misses(0, 3, "cloned");
}

#[test]
fn events_reset_on_the_host() {
    trap("host_reset").is_exact(200);
}

const REUSED: &str = "reset, signalled again or destroyed";

/// Only a timestamp query on the device could save those of the program's own events, and we append none.
#[test]
fn timestamps_that_the_device_erases_are_counted() {
    trap("device_reset").run().misses(9, 9, REUSED);
    trap("reset_elsewhere").run().misses(0, 1, REUSED);
    trap("erased").run().misses(0, 1, REUSED);
}

#[test]
fn a_list_that_resets_its_event_first_is_read_at_its_fence() {
    trap("fenced").is_exact(3);
}

#[test]
fn counter_based_events_that_are_signalled_again_keep_the_programs_own_figures() {
    let outcome = trap("counter_based").run();
    outcome.misses(5, 4, REUSED);
    assert!(outcome.stdout.ends_with("648 ticks\n672 ticks\n"), "{}", outcome.stdout);
}

#[test]
fn ipc_pools_made_here_and_opened() {
    trap("ipc").is_exact(2);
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
    let pairs = timing::pair(&outcome.journal, &outcome.log);
    assert!(pairs.len() == 2 && pairs.iter().all(|(_, record)| record["appended_by"].is_null()), "{pairs:?}");
}
