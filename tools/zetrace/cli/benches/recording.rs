//! What recording costs beside Intel's layer, and whether memory stays flat over ten million calls.
//!
//! The benchmark runs itself as the traced program.

#[path = "../examples/subject/driver.rs"]
#[expect(dead_code, reason = "shared with the tests' subject")]
mod driver;

use std::ffi::c_void;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, mem, ptr};

use layergen_harness::{Loader, PATIENCE, Run, installed, scratch};
use ze_tracing::rt::{self, Phase};
use ze_tracing::tool::{Host, Target};
use ze_tracing::*;

use crate::driver::{TRACING, idle, numbered};

const CALLS: u64 = 2_000_000;
const ROUNDS: usize = 7;

fn main() {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [role, function, calls, tracer] if role == "subject" => {
            subject(function, calls.parse().unwrap(), tracer)
        }
        _ => {
            let zetrace = installed().join("bin/zetrace");
            cost(&zetrace);
            scale(&zetrace);
            many_files(&zetrace);
            scratch("zetrace-bench");
        }
    }
}

/// Prints the processor time of a call, in user and kernel mode, and the most memory that was resident.
fn subject(function: &str, calls: u64, tracer: &str) {
    let status = behind!(
        TRACING,
        c"zeGetContextProcAddrTable",
        ze_context_dditable_t.pfnGetStatus = idle::<zeContextGetStatus>()
    );
    let launch = behind!(
        TRACING,
        c"zeGetCommandListProcAddrTable",
        ze_command_list_dditable_t.pfnAppendLaunchKernel = idle::<zeCommandListAppendLaunchKernel>()
    );
    match tracer {
        "empty" => {
            subscribe(&[Target::of::<zeContextGetStatus>(), Target::of::<zeCommandListAppendLaunchKernel>()])
        }
        "elsewhere" => subscribe(&[Target::of::<zeInit>()]),
        _ => {}
    }
    let (handle, groups) =
        (numbered(0x1000), ze_group_count_t { groupCountX: 64, groupCountY: 1, groupCountZ: 1 });
    let (list, kernel) = (ze_command_list_handle_t(handle), ze_kernel_handle_t(handle));
    // SAFETY: the driver does nothing, and `groups` is valid.
    let run = |calls| unsafe {
        match function {
            "simple" => (0..calls).for_each(|_| _ = status(ze_context_handle_t(handle))),
            _ => (0..calls).for_each(|_| {
                _ = launch(list, kernel, &raw const groups, ze_event_handle_t::NULL, 0, ptr::null_mut())
            }),
        }
    };
    let warm_up = calls / 4;
    run(warm_up);
    let before = processor_time();
    run(calls - warm_up);
    let each = (processor_time() - before) / (calls - warm_up) as f64;
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()).unwrap();
    println!("{each} {peak}");
}

fn subscribe(targets: &[Target]) {
    extern "C-unwind" fn empty(_: *mut c_void, _: ze_result_t, _: *mut c_void, _: *mut *mut c_void) {}
    let callback: extern "C-unwind" fn(_, _, _, _) = empty;
    let host = Loaded::open().unwrap();
    let tracer = host.create(ptr::dangling_mut()).unwrap();
    for (&target, phase) in
        targets.iter().flat_map(|target| [(target, Phase::Prologue), (target, Phase::Epilogue)])
    {
        // SAFETY: all of these functions have that callback type.
        unsafe { host.register(tracer, target, phase, rt::erase(callback)) }.unwrap();
    }
    // SAFETY: the host has just made this tracer.
    unsafe { host.set_enabled(tracer, true) }.unwrap();
}

fn processor_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

struct Measured {
    nanoseconds: f64,
    kilobytes: f64,
}

fn measure(command: &mut Command, function: &str, calls: u64, tracer: &str) -> Measured {
    let printed = command.args(["subject", function, &calls.to_string(), tracer]).run();
    let (nanoseconds, kilobytes) = printed.trim().split_once(' ').unwrap();
    Measured { nanoseconds: nanoseconds.parse().unwrap(), kilobytes: kilobytes.parse().unwrap() }
}

fn recorded(zetrace: &Path, folder: &Path, options: &[&str]) -> Command {
    let mut command = Command::new(zetrace);
    command.args(["run", "--quiet", "-o"]).arg(folder).args(options).arg(env::current_exe().unwrap());
    command
}

fn with_layer_in(lib: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("LD_LIBRARY_PATH", lib);
    command
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn cost(zetrace: &Path) {
    let (intel, ours) = (Loader::newest().lib, installed().join("lib"));
    println!(
        "\nProcessor time of a call in ns, best of {ROUNDS} interleaved rounds. Target: half of Intel's."
    );
    println!(
        "{:<8} {:>16} {:>9} {:>6} {:>7} {:>6} {:>9} {:>13}",
        "call", "Intel, no-ops", "recorded", "ratio", "", "bytes", "excluded", "unsubscribed"
    );
    for function in ["simple", "launch"] {
        let (mut best, mut bytes) = ([f64::MAX; 4], 0);
        for _ in 0..ROUNDS {
            let folder = scratch("zetrace-bench");
            let round = [
                measure(&mut with_layer_in(&intel), function, CALLS, "empty"),
                measure(&mut recorded(zetrace, &folder, &[]), function, CALLS, "none"),
                measure(
                    &mut recorded(zetrace, &folder.join("none"), &["--include", "zeInit"]),
                    function,
                    CALLS,
                    "none",
                ),
                measure(&mut with_layer_in(&ours), function, CALLS, "elsewhere"),
            ];
            best.iter_mut().zip(round).for_each(|(best, new)| *best = best.min(new.nanoseconds));
            bytes = fs::read_dir(folder)
                .unwrap()
                .map(|file| file.unwrap().metadata().unwrap().len())
                .sum::<u64>()
                / CALLS;
        }
        let [intel, recorded, excluded, unsubscribed] = best;
        let ratio = recorded / intel;
        println!(
            "{function:<8} {intel:>16.1} {recorded:>9.1} {ratio:>6.2} {:>7} {bytes:>6} {excluded:>9.1} {unsubscribed:>13.1}",
            verdict(ratio <= 0.5)
        );
    }
}

fn scale(zetrace: &Path) {
    const READERS: [&str; 5] =
        ["summary", "summary --leaks", "log", "export -o out.pftrace", "export -o out.json"];
    let [small, large] = [1_000_000, 10_000_000].map(|calls| {
        let folder = scratch("zetrace-bench");
        let program = measure(&mut recorded(zetrace, &folder, &[]), "simple", calls, "none");
        let readers = READERS.map(|reader| {
            let measured = read(Command::new(zetrace).current_dir(&folder).args(reader.split(' ')).arg("."));
            ["out.pftrace", "out.json"].iter().for_each(|file| _ = fs::remove_file(folder.join(file)));
            measured
        });
        let program = Measured { nanoseconds: program.nanoseconds * calls as f64, ..program };
        Vec::from_iter([program].into_iter().chain(readers))
    });
    println!("\nPeak memory in MiB, and seconds for ten million calls. Target: at most 2 MiB more.");
    println!("{:<22} {:>9} {:>10} {:>7} {:>8}", "", "1 million", "10 million", "", "seconds");
    for ((name, small), large) in ["the program"].into_iter().chain(READERS).zip(small).zip(large) {
        let [before, after] = [small.kilobytes, large.kilobytes].map(|size| size / 1024.0);
        println!(
            "{name:<22} {before:>9.1} {after:>10.1} {:>7} {:>8.1}",
            verdict(after <= before + 2.0),
            large.nanoseconds / 1e9
        );
    }
}

fn many_files(zetrace: &Path) {
    const PROCESSES: u32 = 10_000;
    let folder = scratch("zetrace-bench");
    let script =
        format!(r#"for rank in $(seq {PROCESSES}); do PMI_RANK=$rank "$0" subject simple 4 none; done"#);
    let mut run = Command::new(zetrace);
    run.args(["run", "--quiet", "-o"])
        .arg(&folder)
        .args(["sh", "-c", &script])
        .arg(env::current_exe().unwrap());
    run.finish_within(PATIENCE).success();
    println!("\n{PROCESSES} ranks of four calls each. Target: `summary` under 500 MiB.");
    for reader in ["summary", "summary --by rank", "check", "log", "export -o out.parquet"] {
        let Measured { nanoseconds, kilobytes } =
            read(Command::new(zetrace).current_dir(&folder).args(reader.split(' ')).arg("."));
        let size = kilobytes / 1024.0;
        println!("{reader:<22} {size:>6.0} MiB {:>7} {:>6.1} s", verdict(size < 500.0), nanoseconds / 1e9);
    }
}

#[expect(clippy::zombie_processes, reason = "only wait4 tells a child's memory")]
fn read(reader: &mut Command) -> Measured {
    let began = Instant::now();
    let child = reader.stdout(Stdio::null()).spawn().unwrap();
    // SAFETY: zeroes are a valid `rusage`, and both places are writable.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, mem::zeroed::<libc::rusage>());
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{reader:?}");
    Measured { nanoseconds: began.elapsed().as_nanos() as f64, kilobytes: usage.ru_maxrss as f64 }
}
