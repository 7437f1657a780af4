//! C programs and SYCL on the current release of Intel's driver, which runs nothing without a GPU.

mod headers;
#[path = "../libraries/reed.rs"]
#[expect(dead_code, reason = "shared with the other tests")]
mod reed;

use std::collections::BTreeSet;
use std::process::Command;

use layergen_harness::timing::{FourWays, Lines, own_folder, text, trace};
use layergen_harness::{Cc, IntelDriver, Loader, Run, root, sim, sycl_clients};

#[test]
fn c_programs_run_alike() {
    let ways = FourWays::new(IntelDriver::current());
    let traps = [
        ("no_event", 200),
        ("transfers", 4),
        ("copy_engine", 3),
        ("fenced", 3),
        ("back_to_back", 5),
        ("appended_lists", 3),
        ("host_reset", 200),
        ("device_reset", 18),
        ("gated_in_order", 4),
        ("intels_events", 3),
        ("null_descriptor", 1),
        ("unsuited_events", 1),
        ("captured", 6),
        ("captured_under_old_names", 6),
        ("mutable_list", 1),
        ("two_contexts", 4),
        ("pool_destroyed_first", 1),
        ("pending_at_exit", 3),
        ("threads", 2400),
    ];
    for (name, work) in traps {
        ways.run_trap(name, work);
    }
}

/// These tests get the release build.
#[test]
fn no_call_needs_more_than_four_kibibytes_of_stack() {
    const BUDGET: u64 = 4096;
    reed::REED.check_stack(BUDGET);

    let program =
        Cc::c("tools/zetrace/cli/tests/driver/small_stack.c").arg("-Wl,-z,now").stand_in_level_zero();
    let program = program.program(own_folder().join("small_stack"));
    let used =
        |command: &mut Command, room: u64| command.arg(room.to_string()).run().trim().parse::<u64>().unwrap();
    // The first calls, and then calls that take little stack alone.
    for phase in ["start", "work"] {
        let alone = used(
            Loader::stand_in().command(&program).env("ZE_ENABLE_ALT_DRIVERS", sim()).arg(phase),
            1 << 17,
        );
        for options in [&[][..], &["--device", "--stacks"]] {
            let mut zetrace = trace(&Loader::stand_in(), &own_folder(), options);
            let traced = used(zetrace.arg(&program).arg(phase), (alone + BUDGET).next_multiple_of(16));
            println!("{phase} {options:?}: {alone} bytes alone, and {traced} traced");
        }
    }
}

#[test]
fn memory_stays_flat() {
    let ways = FourWays::new(IntelDriver::current());
    for event in ["none", "plain", "timed"] {
        ways.check_memory(&[event]);
        ways.check_memory(&[event, "copies"]);
    }
}

fn run_sycl(settings: &[(&str, &str)]) -> Lines {
    let python = sycl_clients();
    let mut ways = FourWays::new(IntelDriver::current()).with_sycl(python.join("lib"));
    for (variable, value) in settings {
        ways = ways.with(variable, value);
    }
    let script = root().join("tools/zetrace/cli/tests/programs/queues.py");
    // Three copies on each of four queues, and two kernels on two of them.
    let log = ways.run(&[python.join("bin/python").as_os_str(), script.as_os_str()], 16);
    check_health(&log);
    log
}

/// No result is an error or lacks a name, every looked-up function was wrapped, and every event was seen to be made.
fn check_health(log: &Lines) {
    assert_eq!(log.texts("message", "text"), [""; 0]);
    let mut events = BTreeSet::new();
    for call in log.of(&["call"]).into_iter().filter(|call| call["api"] == "ze") {
        // The driver really refuses this one when it has no GPU.
        assert!(
            call["function"] == "zeContextMakeMemoryResident" || !text(&call["result"]).contains("_ERROR_"),
            "{call}"
        );
        events.extend(call["outputs"]["phEvent"].as_str());
        for used in [&call["arguments"]["hSignalEvent"], &call["arguments"]["hEvent"]] {
            assert!(used.as_str().is_none_or(|event| events.contains(event)), "{call}");
        }
    }
}

#[test]
fn sycls_older_adapter_runs_alike() {
    for immediate in ["1", "0"] {
        let log =
            run_sycl(&[("SYCL_UR_USE_LEVEL_ZERO_V2", "0"), ("UR_L0_USE_IMMEDIATE_COMMANDLISTS", immediate)]);
        let on_copy_engine = |call: &&serde_json::Value| {
            let arguments = &call["arguments"];
            [&arguments["altdesc"], &arguments["desc"]].iter().any(|desc| desc["ordinal"].as_u64() > Some(0))
        };
        assert!(log.of(&["call"]).iter().any(on_copy_engine));
    }
}

#[test]
fn sycls_newer_adapter_runs_alike() {
    let compiler = Cc::c("tools/zetrace/cli/tests/driver/resident.c").include(Loader::stand_in().lib);
    let driver = compiler
        .arg("-Wl,--no-as-needed")
        .arg(IntelDriver::current().library())
        .shared(own_folder().join("libresident.so"));
    let log = run_sycl(&[
        ("SYCL_UR_USE_LEVEL_ZERO_V2", "1"),
        ("ZE_ENABLE_ALT_DRIVERS", driver.to_str().expect("a path in UTF-8")),
        ("ZE_ENABLE_LOADER_DRIVER_DDI_PATH", "0"),
    ]);
    assert!(log.texts("call", "function").contains(&"zexCounterBasedEventCreate2"));
}
