//! The program cannot tell. Each test is a habit of Intel's real driver, or of a real neighbour.

use layergen_harness::timing::{self, number, own_folder, trap};
use layergen_harness::{Loader, Run};
use serde_json::{Value, json};

#[test]
fn a_copy_engine_gets_no_timestamp_query() {
    trap("copy_engine").is_exact(3);
}

#[test]
fn a_refusal_for_the_programs_event_reaches_the_program() {
    assert_eq!(trap("unsuited_events").is_exact(0).stdout, "0x78000004\n".repeat(3));
}

#[test]
fn intels_events_are_traced_and_keep_their_timestamps() {
    let outcome = trap("intels_events").is_exact(3);
    assert_eq!(outcome.stdout, "480 ticks\n");
    let calls = outcome.log.of(&["call"]);
    let made: Vec<_> =
        calls.iter().filter(|call| call["function"] == "zexCounterBasedEventCreate2").collect();
    assert_eq!(made[1]["arguments"]["desc"]["flags"][2], "ZEX_COUNTER_BASED_EVENT_FLAG_KERNEL_TIMESTAMP");
    assert_eq!(made.len(), 3);
}

#[test]
fn an_event_may_have_no_descriptor() {
    trap("null_descriptor").is_exact(1);
}

#[test]
fn a_graphs_true_and_false_are_no_errors() {
    let outcome = trap("captured_under_old_names").run();
    assert_eq!(outcome.stdout, "capturing 0x7fff0000\n".repeat(2));
    assert!(outcome.log.texts("call", "result").contains(&"ZE_RESULT_QUERY_TRUE_EXP"));
    assert!(outcome.stderr.contains(" 0 failed"), "{}", outcome.stderr);
}

#[test]
fn no_poll_of_ours_waits_for_a_kernel() {
    let outcome = trap("gated_in_order").with("ZE_SIM_BLOCKING_POLLS", "1").is_exact(4);
    assert!(outcome.journal.of(&["stall"]).is_empty());
}

#[test]
fn what_a_kernel_prints_appears_when_it_would_have() {
    assert_eq!(trap("printing").is_exact(3).stdout, "before the wait\nprinted by a kernel\nafter the wait\n");
}

#[test]
fn a_profiler_that_swaps_events_keeps_its_figures_and_so_do_we() {
    assert_eq!(trap("beside_a_profiler").is_exact(3).stdout, "480 ticks\n".repeat(3));
}

#[test]
fn pointers_that_lead_nowhere_are_shown_as_addresses() {
    let log = trap("unreadable_pointers").is_exact(1).log;
    let query = log.0.iter().find(|call| call["function"] == "zeCommandListAppendQueryKernelTimestamps");
    let arguments = &query.expect("the call is recorded")["arguments"];
    assert!(
        arguments["pOffsets"].is_string() && arguments["pOffsets"] == arguments["phEvents"],
        "{arguments}"
    );
}

#[test]
fn an_event_is_read_before_its_pool_goes() {
    let outcome = trap("pool_destroyed_first").is_exact(1);
    assert!(
        outcome.stderr.contains("violation in zeEventPoolDestroy: a pool was destroyed before its events"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn work_that_is_not_timed_names_the_call_that_failed() {
    for function in ["zeDeviceGetGlobalTimestamps", "zeCommandListCreate", "zeEventQueryKernelTimestamp"] {
        let why = format!("{function} gave ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY");
        trap("no_event").with("ZE_SIM_FAIL", function).run().misses(0, 200, &why);
    }
}

#[test]
fn a_function_that_cannot_be_wrapped_is_named_once() {
    let outcome = trap("unwrappable").run_with(&[]);
    let message = "the program looked up zexSimEcho, whose calls cannot be recorded";
    assert_eq!(outcome.log.texts("message", "text"), [message]);
    assert_eq!(outcome.stderr.matches(message).count(), 1);
    let version = outcome.log.0.iter().find(|call| call["function"] == "zeIntelGetDriverVersionString");
    assert_eq!(version.unwrap()["outputs"], json!({ "pVersionSize": 9, "pDriverVersion": "1.6.40000" }));
}

#[test]
fn a_probe_that_never_ends_loses_no_work_behind_it() {
    let silent = || trap("behind_a_silent_kernel").with("ZE_SIM_SILENT_KERNEL", "silent");
    silent().run().misses(200, 1, "had not finished");
    // Nor does that work have to wait for the end of the list.
    let before_death = silent().with("DIE", "1").run().log.work().len();
    assert!(before_death > 200 - 64, "{before_death}");
}

#[test]
fn a_poll_does_not_visit_every_busy_list() {
    let outcome = trap("many_busy_lists").is_exact(1000);
    let polls = number(&outcome.journal.of(&["context destroyed"])[0]["polls"]);
    // The program makes a thousand. To visit every list at each would make a million.
    assert!(polls < 10_000, "{polls}");
}

#[test]
fn memory_stays_flat() {
    let (loader, program) = (Loader::stand_in(), timing::compile("launches"));
    // With a silent kernel, the device is as Intel's driver has it without a GPU: waits end, and no event does.
    for (event, silent, timed) in
        [("none", "", 80_000), ("plain", "", 80_000), ("timed", "", 80_000), ("none", "scale", 0)]
    {
        let trace = own_folder().join("trace");
        let mut command = timing::trace(&loader, &trace, &["--device", "--quiet"]);
        let output =
            command.arg(&program).args(["4", "20000", event]).env("ZE_SIM_SILENT_KERNEL", silent).run();
        let sizes: Vec<_> = timing::rounds(&output).into_iter().map(|(_, kilobytes)| kilobytes).collect();
        // A leak of 8 bytes a launch would be 480 KB.
        assert!(sizes.iter().all(|&size| size < sizes[0] + 384), "{event}: {sizes:?}");

        let summary = timing::zetrace(&loader).args(["summary", "--format", "json"]).arg(&trace).run();
        let summary: Value = serde_json::from_str(&summary).expect("JSON");
        let count = |table: &str, column: &str| summary[table][0][column].as_u64().unwrap_or(0);
        assert_eq!((count("kernels", "launches"), count("untimed", "not_timed")), (timed, 80_000 - timed));
        std::fs::remove_dir_all(trace).expect("target/ is writable");
    }
}
