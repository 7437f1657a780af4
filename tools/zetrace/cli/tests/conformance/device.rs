//! Device timing under Intel's loaders, and on Debian 12's release of Intel's driver.

use layergen_harness::timing::{FourWays, trap, zetrace};
use layergen_harness::{IntelDriver, Loader, Run};

#[test]
fn work_is_timed_and_counted_under_every_loader() {
    for loader in Loader::all() {
        for (name, count) in
            [("no_event", 200), ("own_events", 2), ("closed_list", 30), ("ipc", 2), ("fenced", 3)]
        {
            trap(name).under(loader.clone()).is_exact(count);
        }
        let counted = trap("own_events").under(loader.clone()).counting("ComputeBasic").is_exact(2);
        assert_eq!(counted.log.work()[0]["counters"][1]["value"], 1000, "{loader}");
        assert!(zetrace(&loader).args(["metrics", "--sim"]).run().contains("MemoryBasic"), "{loader}");
    }
}

#[test]
fn newer_functions_and_other_tools_under_the_newest_loader() {
    for (name, count) in [("appended_lists", 3), ("intels_events", 3), ("beside_a_profiler", 3)] {
        trap(name).under(Loader::newest()).is_exact(count);
    }
    trap("captured").under(Loader::newest()).run().misses(2, 4, "graph");
}

#[test]
fn handles_that_the_loader_wraps() {
    let wrapped = trap("closed_list").under(Loader::newest()).with("ZE_ENABLE_LOADER_INTERCEPT", "1");
    let log = wrapped.counting("ComputeBasic").run().log;
    assert_eq!(log.work().iter().filter(|record| record["counters"][2].is_object()).count(), 30);
}

#[test]
fn intels_validation_layer_sees_nothing_amiss() {
    for (name, count) in [("closed_list", 30), ("transfers", 4)] {
        let validated = trap(name).under(Loader::newest()).with("ZE_ENABLE_VALIDATION_LAYER", "1");
        let outcome =
            validated.with("ZE_ENABLE_PARAMETER_VALIDATION", "1").counting("ComputeBasic").is_exact(count);
        assert!(
            !outcome.stderr.contains("warning") && outcome.log.of(&["message"]).is_empty(),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn programs_run_alike_on_debian_12s_driver() {
    let ways = FourWays::new(IntelDriver::of_debian_12());
    for (name, work) in [
        ("no_event", 200),
        ("transfers", 4),
        ("fenced", 3),
        ("device_reset", 18),
        ("pool_destroyed_first", 1),
    ] {
        ways.run_trap(name, work);
    }
}

#[test]
fn memory_stays_flat_on_debian_12s_driver() {
    let ways = FourWays::new(IntelDriver::of_debian_12());
    for event in ["none", "plain", "timed"] {
        ways.check_memory(&[event]);
    }
}
