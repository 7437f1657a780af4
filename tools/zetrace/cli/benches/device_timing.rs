//! What timing adds to a launch and to a poll, on the simulated driver.

use std::path::Path;
use std::process::Command;

use layergen_harness::timing::{self, compile, rounds};
use layergen_harness::{Loader, Run, scratch};

const REPEATS: usize = 3;

/// `zetrace` holds the options of `zetrace run`, if the program is to run under it.
fn command(zetrace: Option<&[&str]>, program: &Path) -> Command {
    let loader = Loader::newest();
    let Some(options) = zetrace else { return loader.command(program) };
    let mut command =
        timing::trace(&loader, &scratch("device-bench").join("trace"), &[options, &["--quiet"]].concat());
    command.arg(program);
    command
}

/// Prints each case's best time over interleaved rounds, and its ratio to the first case's.
fn compare<T>(title: &str, cases: &[(&str, T)], measure: impl Fn(&T) -> u64) {
    let mut best = vec![u64::MAX; cases.len()];
    for _ in 0..REPEATS {
        for ((_, case), best) in cases.iter().zip(&mut best) {
            *best = measure(case).min(*best);
        }
    }
    println!("\n{title:42}{:>8}{:>8}", "ns", "ratio");
    for ((name, _), &time) in cases.iter().zip(&best) {
        println!("{name:42}{time:>8}{:>8.2}", time as f64 / best[0] as f64);
    }
}

fn main() {
    let (launches, polls) = (compile("launches"), compile("polls"));
    let device = Some(&["--device"][..]);
    let cases = [
        ("untraced", (None, "none")),
        ("zetrace run", (Some(&[][..]), "none")),
        ("--device, no event", (device, "none")),
        ("--device, a plain event", (device, "plain")),
        ("--device, an event with timestamps", (device, "timed")),
        ("--metrics, no event", (Some(&["--metrics", "ComputeBasic"]), "none")),
    ];
    compare("CPU time of a launch", &cases, |&(options, event)| {
        let printed = command(options, &launches).args(["2", "100000", event]).run();
        rounds(&printed).into_iter().map(|(time, _)| time).min().expect("two rounds")
    });
    let cases = [("one busy list", "1"), ("1,000 busy lists", "1000")];
    compare("CPU time of a poll, with --device", &cases, |lists| {
        command(device, &polls).arg(lists).run().trim().parse().expect("a number")
    });
    scratch("device-bench");
}
