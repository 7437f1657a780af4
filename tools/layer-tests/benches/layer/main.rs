//! What our layer costs, beside Intel's 1.33.1 in the same process.

mod probes;
mod subject;
mod timing;

use std::env;
use std::path::PathBuf;

use layergen_harness::{Loader, layer};

use subject::{CASES, FIXTURE, Layer, ONE_TRACER};
use timing::{Best, CALLS, ROUNDS, time_a_call};

/// Intel's, then ours.
type Both<T> = [T; 2];

/// Nanoseconds added to a call of the empty driver.
struct Costs {
    floor: f64,
    cases: [Both<f64>; CASES.len()],
}

/// On one thread and on two. Every round measures everything, so that all figures see the same machine.
fn costs(layers: &Both<Layer>) -> [Costs; 2] {
    let mut best = [(Best::NONE, Best::NONE, [[Best::NONE; 2]; CASES.len()]); 2];
    for _ in 0..ROUNDS {
        for (threads, (direct, least, cases)) in (1..).zip(&mut best) {
            direct.offer(time_a_call(FIXTURE.driver, threads));
            least.offer(time_a_call(FIXTURE.floor, threads));
            for (case, both) in CASES.iter().zip(cases) {
                for (layer, best) in layers.iter().zip(both) {
                    best.offer(layer.during(case, |launch| time_a_call(launch, threads)));
                }
            }
        }
    }
    best.map(|(direct, least, cases)| {
        let added = |best: Best| best.0 - direct.0;
        Costs { floor: added(least), cases: cases.map(|both| both.map(added)) }
    })
}

fn row(name: &str, [intels, ours]: Both<f64>, note: &str) {
    println!("{name:<36}{intels:>9.2}{ours:>9.2}{:>9.2}   {note}", intels / ours);
}

fn heading(title: &str) {
    println!("\n{title:<36}{:>9}{:>9}{:>9}", "Intel", "ours", "ratio");
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn report_time(files: &Both<PathBuf>) {
    let [one, two] = costs(&files.each_ref().map(|file| Layer::open(file)));
    println!("zeCommandListAppendLaunchKernel, best of {ROUNDS} interleaved rounds of {CALLS} calls");
    heading("nanoseconds added");
    for (case, both @ [intels, ours]) in CASES.iter().zip(one.cases) {
        row(case.name, both, &format!("at least {}: {}", case.target, verdict(intels >= case.target * ours)));
    }
    row("one tracer, two threads at once", two.cases[ONE_TRACER], "");

    let ours = one.cases[ONE_TRACER][1];
    let (over_floor, slowdown) = (ours / one.floor, two.cases[ONE_TRACER][1] / ours);
    println!("\nthe floor: {:.2} ns on one thread, {:.2} ns on two", one.floor, two.floor);
    println!("one tracer over the floor: {over_floor:.2}, toward 1.5: {}", verdict(over_floor <= 1.5));
    println!("two threads over one: {slowdown:.2}, at most 1.2: {}", verdict(slowdown <= 1.2));
}

fn report_instructions(files: &Both<PathBuf>) {
    let direct = probes::instructions(&["driver"]);
    let added = |subject: &[&str]| (probes::instructions(subject) - direct).round();
    heading("instructions added");
    for case in &CASES {
        row(case.name, files.each_ref().map(|file| added(&[file.to_str().unwrap(), case.name])), "");
    }
    println!("the floor: {}", added(&["floor"]));
}

fn report_library(files: &Both<PathBuf>) {
    const PROCESSES: usize = 1001;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..PROCESSES {
        for (file, times) in files.iter().zip(&mut times) {
            times.push(probes::load_time(file) / 1e3);
        }
    }
    for times in &mut times {
        times.sort_by(f64::total_cmp);
    }
    let at_most_intels = |name, both @ [intels, ours]: Both<f64>| {
        row(name, both, &format!("at least 1: {}", verdict(ours <= intels)));
    };
    heading("the library");
    // The best time is a matter of luck with addresses, which decide how many pages one fault brings in.
    at_most_intels("load and fill, median microseconds", times.each_ref().map(|times| times[PROCESSES / 2]));
    at_most_intels("stripped size, KiB", files.each_ref().map(|file| probes::stripped_size(file) / 1024.0));
}

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    if !probes::serve(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        let files = [Loader::newest().intel_layer(), layer()];
        subject::compile_fixture();
        report_time(&files);
        report_instructions(&files);
        report_library(&files);
    }
}
