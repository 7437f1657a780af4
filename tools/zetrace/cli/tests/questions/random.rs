//! Random programs with several queues and threads: `check` is silent on a correct one, and each wait names what held it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use layergen_harness::timing::{self, Lines, number, own_folder, text};
use layergen_harness::{Loader, Run};

use crate::Trace;
use crate::random_program::{Commands, Program};

const SEEDS: std::ops::Range<u64> = 0..24;
/// In nanoseconds. Work that ends this soon after a wait began may or may not be named.
const MARGIN: u64 = 10_000;

static INTERPRETER: LazyLock<PathBuf> = LazyLock::new(|| timing::compile("script"));

fn run(script: &str, options: &[&str]) -> (Trace, Lines) {
    let (files, folder) = (own_folder(), own_folder());
    fs::write(files.join("script"), script).unwrap();
    let mut command = timing::trace(&Loader::stand_in(), &folder, options);
    let run = command
        .env("ZE_SIM_JOURNAL", files.join("journal"))
        .arg(&*INTERPRETER)
        .arg(files.join("script"))
        .finish();
    assert!(run.status.success(), "{}\n{script}", run.stderr);
    (Trace { folder, run }, Lines::journal(&files.join("journal")))
}

fn options(seed: u64) -> &'static [&'static str] {
    if seed.is_multiple_of(2) { &["--device"] } else { &[] }
}

fn kernel(name: &serde_json::Value) -> usize {
    text(name)[1..].parse().unwrap()
}

#[test]
fn a_correct_program_has_no_finding_and_each_wait_names_the_work_that_held_it() {
    let (mut named_in_all, mut submitted_during_wait) = (0, 0);
    for seed in SEEDS {
        let program = Program::new(seed);
        let (trace, journal) = run(&program.script(), options(seed));
        assert_eq!(journal.of(&["violation"]).len(), 0, "seed {seed}");
        assert_eq!(trace.text("check --all-leaks"), "0 findings\n", "seed {seed}");

        // The driver's own account says what was still running when each wait began.
        let ends = BTreeMap::from_iter(
            journal.of(&["kernel"]).iter().map(|run| (kernel(&run["name"]), number(&run["end"]))),
        );
        let log = trace.log("");
        let launches = log.0.iter().filter(|call| call["launch"].is_object());
        let launched = BTreeMap::from_iter(
            launches.map(|call| (kernel(&call["launch"]["name"]), number(&call["start_ns"]))),
        );
        for call in log.0.iter().filter(|call| call["arguments"]["timeout"].is_u64()) {
            let Some(wait) = program.waits.get((number(&call["arguments"]["timeout"]) % 1024) as usize)
            else {
                continue;
            };
            let (start, named) = (
                number(&call["start_ns"]),
                Commands::from_iter(call["waited_for"].as_array().into_iter().flatten().map(kernel)),
            );
            let held_it = wait
                .covers
                .iter()
                .copied()
                .filter(|it| program.commands[*it].is_kernel && ends[it] > start + MARGIN);
            assert!(
                Commands::from_iter(held_it).is_subset(&named),
                "seed {seed}: {call} omits some of {:?}",
                wait.covers
            );
            assert!(
                named.is_subset(&wait.may_cover),
                "seed {seed}: {call} blames more than {:?}",
                wait.may_cover
            );
            if !options(seed).is_empty() {
                assert!(
                    named.iter().all(|it| ends[it] + MARGIN > start),
                    "seed {seed}: {call} blames work that had ended"
                );
            }
            named_in_all += named.len();
            submitted_during_wait += named.iter().filter(|it| launched[it] > start).count();
        }
    }
    assert!(
        named_in_all > 100 && submitted_during_wait > 0,
        "{named_in_all} named, {submitted_during_wait} late"
    );
}

#[test]
fn one_planted_fault_is_the_one_finding() {
    let mut early_frees = 0;
    for seed in SEEDS {
        let mut program = Program::new(seed);
        // With times, a kernel that has happened to end is no finding. The program has a first kernel of its own.
        let (script, expected) = match program.script_with_early_free().filter(|_| options(seed).is_empty()) {
            Some((script, victim)) => (script, format!("alloc{} is freed", victim + 1)),
            None => {
                let (script, victim) = program.script_with_held_kernel();
                (script, format!("kernel{} is destroyed", victim + 2))
            }
        };
        early_frees += usize::from(expected.starts_with("alloc"));
        let findings = run(&script, options(seed)).0.json("check")["findings"].take();
        let [finding] = &findings.as_array().unwrap()[..] else { panic!("seed {seed}: {findings:#}") };
        assert!(
            finding["rule"] == "pending-work" && text(&finding["text"]).starts_with(&expected),
            "seed {seed}: {finding} is not {expected}"
        );
    }
    assert!(early_frees > 5);
}
