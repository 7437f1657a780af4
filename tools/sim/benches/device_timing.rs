//! What timing adds to a launch, beside the same launch untraced and with only its call recorded.

#[path = "../tests/support/mod.rs"]
mod support;

use layergen_harness::{Loader, Run, scratch};

const REPEATS: usize = 3;
const ROUNDS: &str = "2";

fn main() {
    let (loader, program) = (Loader::newest(), support::compile("launches", "device-bench"));
    let cases: [(&str, Option<&[&str]>, &str); 5] = [
        ("untraced", None, "none"),
        ("zetrace run", Some(&["--quiet"]), "none"),
        ("--device, no event", Some(&["--quiet", "--device"]), "none"),
        ("--device, the program's timestamp event", Some(&["--quiet", "--device"]), "timed"),
        ("--metrics, no event", Some(&["--quiet", "--metrics", "ComputeBasic"]), "none"),
    ];
    let mut best = [u64::MAX; 5];
    for _ in 0..REPEATS {
        for ((_, options, event), best) in cases.iter().zip(&mut best) {
            let mut command = match options {
                Some(options) => {
                    support::trace(&loader, &scratch("device-bench-trace").join("trace"), options)
                }
                None => loader.command("env"),
            };
            let rounds = support::rounds(&command.arg(&program).args([ROUNDS, event]).run());
            *best = rounds.into_iter().map(|(time, _)| time).fold(*best, u64::min);
        }
    }
    scratch("device-bench-trace");

    println!("CPU time of a launch on the simulated driver, under {loader}");
    println!("{:42}{:>8}{:>8}{:>14}", "case", "ns", "added", "to untraced");
    for ((case, ..), time) in cases.iter().zip(best) {
        let (added, ratio) = (time.saturating_sub(best[0]), time as f64 / best[0] as f64);
        println!("{case:42}{time:>8}{added:>8}{ratio:>13.1}x");
    }
}
