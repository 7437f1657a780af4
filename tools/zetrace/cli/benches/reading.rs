//! How fast the readers are, and whether their memory stays flat.

#[path = "recording/subject.rs"]
mod subject;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, mem};

use layergen_harness::{PATIENCE, Run, installed, scratch};

use crate::subject::{driver, measure, recorded, verdict};

const MANY: u64 = 10_000_000;
const READERS: [&str; 4] = ["summary", "log", "export -o out.pftrace", "export -o out.json"];

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    if !subject::serve(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        let zetrace = installed().join("bin/zetrace");
        speed(&zetrace);
        memory(&zetrace);
        many_files(&zetrace);
        scratch("zetrace-bench");
    }
}

/// Beside the time that the program took to make the calls.
fn speed(zetrace: &Path) {
    const ROUNDS: usize = 3;
    for (function, calls) in [("simple", MANY), ("launch", MANY / 5)] {
        let (folder, began) = (scratch("zetrace-bench"), Instant::now());
        recorded(zetrace, &folder, &[]).args(["calls", function, &calls.to_string()]).run();
        let recording = began.elapsed().as_secs_f64();
        println!("\n{calls} {function} calls, recorded in {recording:.2} s; best of {ROUNDS}");
        println!("{:<22}{:>8}{:>16}{:>12}", "", "seconds", "over recording", "cores busy");
        for reader in READERS {
            let rounds = [(); ROUNDS].map(|()| read(zetrace, &folder, reader));
            let Reading { seconds, processor_seconds, .. } =
                rounds.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap();
            let (ratio, cores) = (seconds / recording, processor_seconds / seconds);
            println!("{reader:<22}{seconds:>8.2}{ratio:>16.1}{cores:>12.1}");
        }
    }
}

fn memory(zetrace: &Path) {
    let readers = ["summary", "summary --leaks", "log", "export -o out.pftrace", "export -o out.json"];
    let [small, large] = [MANY / 10, MANY].map(|calls| {
        let folder = scratch("zetrace-bench");
        let program = measure(recorded(zetrace, &folder, &[]).args(["calls", "simple", &calls.to_string()]));
        let mut sizes = vec![program.kilobytes / 1024.0];
        sizes.extend(readers.map(|reader| read(zetrace, &folder, reader).mebibytes));
        sizes
    });
    println!("\n{:<22}{:>16}{:>12}", "Peak memory in MiB", "1 million calls", "10 million");
    for ((name, small), large) in ["the program"].into_iter().chain(readers).zip(small).zip(large) {
        println!("{name:<22}{small:>16.1}{large:>12.1}");
    }
}

fn many_files(zetrace: &Path) {
    const PROCESSES: u32 = 10_000;
    let folder = scratch("zetrace-bench");
    let script = format!(r#"for rank in $(seq {PROCESSES}); do PMI_RANK=$rank "$0" calls simple 4; done"#);
    let mut run = Command::new(zetrace);
    run.args(["run", "--quiet", "-o"])
        .arg(&folder)
        .args(["sh", "-c", &script])
        .arg(env::current_exe().unwrap());
    run.finish_within(PATIENCE).success();
    println!("\n{PROCESSES} ranks of four calls each");
    for reader in ["summary", "summary --by rank", "check", "log", "export -o out.parquet"] {
        let Reading { seconds, mebibytes, .. } = read(zetrace, &folder, reader);
        println!(
            "{reader:<22}{seconds:>6.1} s{mebibytes:>6.0} MiB, under 500: {}",
            verdict(mebibytes < 500.0)
        );
    }
}

#[derive(Clone, Copy)]
struct Reading {
    seconds: f64,
    processor_seconds: f64,
    mebibytes: f64,
}

#[expect(clippy::zombie_processes, reason = "only wait4 tells a child's memory")]
fn read(zetrace: &Path, folder: &Path, reader: &str) -> Reading {
    let mut command = Command::new(zetrace);
    command.current_dir(folder).args(reader.split(' ')).arg(".").stdout(Stdio::null());
    let began = Instant::now();
    let child = command.spawn().unwrap();
    // SAFETY: zeroes are a valid `rusage`, and both places are writable.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, mem::zeroed::<libc::rusage>());
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        (status, usage)
    };
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(status, 0, "{command:?}");
    for file in ["out.pftrace", "out.json"] {
        _ = fs::remove_file(folder.join(file));
    }
    let in_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let processor_seconds = in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
    Reading { seconds, processor_seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0 }
}
