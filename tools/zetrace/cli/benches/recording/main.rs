//! What recording costs, in time beside the floor, and in space.

mod floor;
mod subject;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use layergen_harness::{Run, installed, scratch};
use zetrace_format::Trace;

use crate::subject::{driver, measure, recorded, verdict};

const CALLS: u64 = 2_000_000;
const ROUNDS: usize = 15;

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    if let ["floor", path] = arguments[..] {
        floor::write_records(path.as_ref(), CALLS);
    } else if !subject::serve(&arguments) {
        let zetrace = installed().join("bin/zetrace");
        cost(&zetrace);
        sizes(&zetrace);
        scratch("zetrace-bench");
    }
}

fn cost(zetrace: &Path) {
    let mut best = [f64::MAX; 4];
    for _ in 0..ROUNDS {
        let time = |options, function| {
            let mut command = recorded(zetrace, &scratch("zetrace-bench"), options);
            measure(command.args(["calls", function, &CALLS.to_string()]))
        };
        let file = scratch("zetrace-bench").join("floor");
        let round = [
            measure(Command::new(env::current_exe().unwrap()).arg("floor").arg(file)),
            time(&[], "simple"),
            time(&[], "launch"),
            time(&["--include", "zeInit"], "simple"),
        ];
        for (best, measured) in best.iter_mut().zip(round) {
            *best = best.min(measured.nanoseconds);
        }
    }
    let [floor, simple, launch, excluded] = best;
    println!("\nProcessor time of a call, best of {ROUNDS} interleaved rounds of {CALLS} calls");
    println!("{:<24}{:>7}{:>16}", "", "ns", "over the floor");
    let row = |name, time: f64, note: &str| println!("{name:<24}{time:>7.1}{:>16.2}   {note}", time / floor);
    row("the floor", floor, "");
    row("a simple call", simple, &format!("at most 1.4: {}", verdict(simple <= 1.4 * floor)));
    row("a launch", launch, "");
    row("a call that is excluded", excluded, "");
}

fn sizes(zetrace: &Path) {
    const MANY: u64 = 10_000_000;
    let bytes_for = |function, calls: u64| {
        let folder = scratch("zetrace-bench");
        recorded(zetrace, &folder, &[]).args(["calls", function, &calls.to_string()]).run();
        size_of_process(&folder)
    };
    let (simple, launch) = (bytes_for("simple", MANY) / MANY, bytes_for("launch", MANY) / MANY);
    println!("\na simple call takes {simple} bytes, at most 24: {}", verdict(simple <= 24));
    println!("a launch takes {launch} bytes");
    let small = bytes_for("launch", 3).div_ceil(1024);
    println!("a process of three calls takes {small} KiB, at most 40: {}", verdict(small <= 40));

    let folder = scratch("zetrace-bench");
    let polls = recorded(zetrace, &folder, &["--fold-polls"]).args(["polls", "2"]).finish().stdout;
    let table = Command::new(zetrace).args(["summary", "--format", "csv"]).arg(&folder).run();
    let counted =
        table.lines().find_map(|row| row.strip_prefix("zeEventQueryStatus,")?.split(',').next()).unwrap();
    let (polls, size) = (polls.trim(), size_of_process(&folder));
    println!(
        "two seconds of folded polls, then SIGKILL: {counted} of {polls} counted in {} KiB, all in under 1 MB: {}",
        size.div_ceil(1024),
        verdict(counted == polls && size < 1_000_000)
    );
}

/// The length of the only process's file or its space on the disk, whichever is more.
fn size_of_process(folder: &Path) -> u64 {
    let file = fs::metadata(&Trace::open(folder).unwrap().processes[0].path).unwrap();
    file.len().max(512 * file.blocks())
}
