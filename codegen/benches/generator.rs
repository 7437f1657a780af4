//! The time and memory of the release `layergen`, on the real spec and on one with ten times the functions.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use layergen_harness::{scratch, spec_release};

const ROUNDS: usize = 5;
const SECTIONS: [&str; 4] = ["core", "tools", "sysman", "runtime"];

/// The shortest of several runs in seconds, and the most memory that any child has used in MiB.
fn measure(spec: &Path) -> (f64, f64) {
    let run = |_| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layergen"));
        command.args(["gen", "--spec"]).arg(spec).arg("--out").arg(scratch("bench/generator/out"));
        let start = Instant::now();
        assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
        start.elapsed().as_secs_f64()
    };
    let seconds = (0..ROUNDS).map(run).fold(f64::MAX, f64::min);
    // SAFETY: zeroes are a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    (seconds, usage.ru_maxrss as f64 / 1024.0)
}

/// Copies the spec, with each function also in nine new classes.
fn tenfold(scripts: &Path, copy: &Path) {
    fs::write(copy.join("config.ini"), fs::read(scripts.join("config.ini")).unwrap()).unwrap();
    for section in SECTIONS {
        fs::create_dir(copy.join(section)).unwrap();
        for entry in fs::read_dir(scripts.join(section)).unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(entry.path()).unwrap();
            let functions: Vec<_> =
                text.split("\n---").filter(|document| document.contains("\ntype: function")).collect();
            let mut whole = text.clone();
            for (number, function) in
                (1..10).flat_map(|number| functions.iter().map(move |function| (number, function)))
            {
                let class = function.lines().find(|line| line.starts_with("class:")).unwrap();
                let renamed =
                    format!("class: {}Copy{number}", class["class:".len()..].trim().trim_matches('"'));
                whole += &format!("\n---{}", function.replacen(class, &renamed, 1));
            }
            fs::write(copy.join(section).join(entry.file_name()), whole).unwrap();
        }
    }
}

fn main() {
    let verdict = |met| if met { "met" } else { "MISSED" };
    let (spec, copy) = (spec_release("v1.17.24").join("scripts"), scratch("bench/generator/tenfold"));
    tenfold(&spec, &copy);
    let (seconds, memory) = measure(&spec);
    let (larger_seconds, larger_memory) = measure(&copy);
    let growth = larger_seconds / seconds;
    println!("layergen gen from YAML into an empty folder, best of {ROUNDS}");
    println!(
        "v1.17.24:               {seconds:.2} s, {memory:.0} MiB; under 0.5 s and 100 MiB: {}",
        verdict(seconds < 0.5 && memory < 100.0)
    );
    println!(
        "ten times the functions: {larger_seconds:.2} s, {larger_memory:.0} MiB, {growth:.1} times as long; at most 12: {}",
        verdict(growth <= 12.0)
    );
}
