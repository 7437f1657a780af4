//! Whether the readers' memory stays flat.

mod subject;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, mem};

use layergen_harness::{PATIENCE, Run, installed, scratch};

use crate::subject::driver;

const MANY: u64 = 10_000_000;

fn main() {
    if let (Some("calls"), Some(count)) = (env::args().nth(1).as_deref(), env::args().nth(2)) {
        return subject::make_calls(count.parse().unwrap());
    }
    let zetrace = installed().join("bin/zetrace");
    memory(&zetrace);
    many_files(&zetrace);
    scratch("zetrace-bench");
}

fn memory(zetrace: &Path) {
    let readers = ["summary", "summary --leaks", "log", "export -o out.pftrace", "export -o out.json"];
    let [small, large] = [MANY / 10, MANY].map(|calls| {
        let folder = scratch("zetrace-bench");
        let mut run = Command::new(zetrace);
        run.args(["run", "--quiet", "-o"])
            .arg(&folder)
            .arg(env::current_exe().unwrap())
            .args(["calls", &calls.to_string()]);
        let mut sizes = vec![run.run().trim().parse::<f64>().unwrap() / 1024.0];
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
    let script = format!(r#"for rank in $(seq {PROCESSES}); do PMI_RANK=$rank "$0" calls 4; done"#);
    let mut run = Command::new(zetrace);
    run.args(["run", "--quiet", "-o"])
        .arg(&folder)
        .args(["sh", "-c", &script])
        .arg(env::current_exe().unwrap());
    run.finish_within(PATIENCE).success();
    println!("\n{PROCESSES} ranks of four calls each");
    for reader in ["summary", "summary --by rank", "check", "log", "export -o out.parquet"] {
        let Reading { seconds, mebibytes } = read(zetrace, &folder, reader);
        println!("{reader:<22}{seconds:>6.1} s{mebibytes:>6.0} MiB");
    }
}

struct Reading {
    seconds: f64,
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
    Reading { seconds, mebibytes: usage.ru_maxrss as f64 / 1024.0 }
}
