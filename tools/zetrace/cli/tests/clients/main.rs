//! dpctl and dpnp, traced by zetrace and by intel-pti. The tests in this file run on the simulated driver.

#[path = "../conformance/job.rs"]
mod job;
#[path = "../conformance/opencl/cases.rs"]
mod opencl_cases;
#[path = "../cli/traced.rs"]
#[expect(dead_code, reason = "shared with the other tests")]
mod traced;

mod images;
mod stack;
mod viewers;

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::timing::{self, Lines, number};
use layergen_harness::{Cc, Loader, Run, layer, root, scratch, sycl_clients};
use serde_json::Value;

/// SYCL has two Level Zero back ends: one with queues and event pools, and
/// one with immediate lists and counter-based events.
const BACK_ENDS: [&str; 2] = ["0", "1"];
/// Each tool rounds a duration to the device's ticks.
const TWO_TICKS_NS: u64 = 105;

static PYTHON: LazyLock<PathBuf> = LazyLock::new(sycl_clients);

static PROFILER: LazyLock<PathBuf> = LazyLock::new(|| {
    let compiler = Cc::c("tools/zetrace/cli/tests/clients/pti.c").arg(PYTHON.join("lib/libpti_view.so.1"));
    compiler.shared(scratch("clients-pti").join("libprofiler.so"))
});

/// Completes a command that runs its arguments.
fn arrays<'a>(command: &'a mut Command, back_end: &str) -> &'a mut Command {
    python(command, "clients/arrays.py", back_end)
}

fn python<'a>(command: &'a mut Command, script: &str, back_end: &str) -> &'a mut Command {
    let libraries =
        env::join_paths([Loader::newest().lib, PYTHON.join("lib")]).expect("paths without colons");
    command.arg(PYTHON.join("bin/python")).arg(root().join("tools/zetrace/cli/tests").join(script));
    command.env("LD_LIBRARY_PATH", libraries).env("SYCL_UR_USE_LEVEL_ZERO_V2", back_end)
}

/// The driver's journal, and zetrace's log.
fn trace(name: &str, back_end: &str, options: &[&str]) -> (Lines, Lines) {
    let folder = scratch(&format!("clients-{name}"));
    let (trace, journal) = (folder.join("trace"), folder.join("journal"));
    arrays(&mut timing::trace(&Loader::newest(), &trace, options), back_end)
        .env("ZE_SIM_JOURNAL", &journal)
        .run();
    (Lines::journal(&journal), Lines::log(&trace))
}

/// intel-pti's records, from a run that loaded `layer` and no other.
fn profile(mut command: Command, layer: PathBuf, back_end: &str) -> Lines {
    // Whether SYCL reuses an event depends on timing.
    command.env("UR_L0_DISABLE_EVENTS_CACHING", "1");
    let finished = arrays(&mut command, back_end).arg(&*PROFILER).finish();
    let loaded = PathBuf::from(finished.stderr.trim());
    let records = Lines::parse(&finished.success());
    assert_eq!(loaded, layer.canonicalize().expect("the layer exists"));
    records
}

fn profile_on_intels_layer(back_end: &str) -> Lines {
    let loader = Loader::newest();
    profile(loader.command("env"), loader.intel_layer(), back_end)
}

#[track_caller]
fn assert_same_work(left: &Lines, right: &Lines) {
    // The two demanglers spell a template's numbers differently.
    let template =
        |record: &Value| record["name"].as_str().and_then(|name| name.split('<').next()).map(str::to_owned);
    let identity = |record: &Value| {
        let name = template(record).filter(|_| record["type"] == "kernel");
        (name, ["type", "from", "to", "bytes"].map(|field| record[field].clone()))
    };
    assert_eq!((left.work().len(), right.work().len()), (6, 6));
    for (left, right) in left.work().into_iter().zip(right.work()) {
        assert_eq!(identity(left), identity(right));
        assert!(
            number(&left["duration_ns"]).abs_diff(number(&right["duration_ns"])) <= TWO_TICKS_NS,
            "{left} {right}"
        );
    }
}

#[test]
fn zetrace_reports_what_the_driver_ran_for_dpnp() {
    for back_end in BACK_ENDS {
        let (journal, log) = trace("metrics", back_end, &["--api", "ze", "--metrics", "ComputeBasic"]);
        assert_eq!(journal.texts("violation", "rule"), [""; 0]);
        assert_eq!(timing::pair(&journal, &log).len(), 6);
        for kernel in log.of(&["kernel"]) {
            assert_eq!(kernel["counters"][1]["value"], kernel["groups"][0]);
        }
        let calls = log.texts("call", "function");
        assert!(calls[0].starts_with("zeInit"), "{calls:?}");
        assert_eq!(
            calls.iter().filter(|name| name.starts_with("zeCommandListAppendLaunchKernel")).count(),
            2
        );
    }
}

#[test]
fn check_finds_nothing_in_healthy_runs_of_dpnp() {
    for back_end in BACK_ENDS {
        for options in [&["--api", "ze"][..], &["--device", "--stacks"]] {
            let trace = timing::own_folder();
            arrays(&mut timing::trace(&Loader::newest(), &trace, options), back_end).run();
            assert!(traced::read(&trace, &["check"]).ends_with("\n0 findings\n"));
        }
    }
}

#[test]
fn intel_pti_gets_the_same_records_from_our_layer_as_from_intels() {
    for back_end in BACK_ENDS {
        let intels = profile_on_intels_layer(back_end);
        let ours = profile(Loader::newest().command_with_our_layer("env"), layer(), back_end);
        assert_same_work(&ours, &intels);
        let [ours, intels] = [&ours, &intels].map(|records| {
            // How often SYCL polls depends on timing.
            let mut calls = records.texts("call", "function");
            calls.retain(|name| !name.ends_with("QueryStatus"));
            calls.sort_unstable();
            calls
        });
        assert!(intels.contains(&"zeModuleCreate"), "{intels:?}");
        assert_eq!(ours, intels);
    }
}

#[test]
fn intel_pti_and_zetrace_report_the_same_kernels_and_copies() {
    for back_end in BACK_ENDS {
        assert_same_work(&trace("device", back_end, &["--device"]).1, &profile_on_intels_layer(back_end));
    }
}

#[test]
fn in_one_process_intel_pti_and_zetrace_both_keep_their_records() {
    for back_end in BACK_ENDS {
        let folder = timing::own_folder();
        let (trace, journal) = (folder.join("trace"), folder.join("journal"));
        let mut both = timing::trace(&Loader::newest(), &trace, &["--quiet", "--device"]);
        both.env("ZE_SIM_JOURNAL", &journal);
        let (pti, log) = (profile(both, layer(), back_end), Lines::log(&trace));
        let alone = profile_on_intels_layer(back_end);
        assert_same_work(&pti, &alone);
        // intel-pti has these from XPTI, which our layer for Unified Runtime uses too.
        assert!(alone.texts("runtime", "function").len() >= 6);
        // Several threads make them, in no fixed order.
        let [with_us, alone] = [&pti, &alone].map(|records| {
            let mut calls = records.texts("runtime", "function");
            calls.sort_unstable();
            calls
        });
        assert_eq!(with_us, alone);
        assert!(log.texts("call", "function").contains(&"urUSMDeviceAlloc"));
        timing::pair(&Lines::journal(&journal), &log);
        assert_same_work(&log, &pti);
    }
}

#[test]
fn sycls_own_profiling_figures_stay_what_they_were() {
    for back_end in BACK_ENDS {
        let folder = timing::own_folder();
        let (trace, journal) = (folder.join("trace"), folder.join("journal"));
        let mut command = timing::trace(&Loader::newest(), &trace, &["--quiet", "--device"]);
        let printed =
            python(&mut command, "programs/queues.py", back_end).env("ZE_SIM_JOURNAL", &journal).run();
        let took: u64 = printed.trim().rsplit(' ').next().and_then(|time| time.parse().ok()).expect(&printed);
        // The simulator copies a megabyte in 105,357 ns. SYCL rounds the length of a tick down to 52 ns.
        assert!((105_000..105_500).contains(&took), "{printed}");
        let (journal, log) = (Lines::journal(&journal), Lines::log(&trace));
        assert_eq!(journal.texts("violation", "rule"), [""; 0]);
        timing::pair(&journal, &log);
    }
}
