//! The traced program, which is the benchmark itself, and the ways to run it.

#[path = "../../examples/subject/driver.rs"]
#[expect(dead_code, reason = "shared with the tests' subject")]
pub mod driver;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, ptr};

use layergen_harness::Run;
use ze_tracing::*;

use self::driver::{TRACING, idle, numbered, wrap};
use crate::behind;

/// Among launches.
const CALLS_FOR_A_WAIT: u64 = 500;

/// Plays the traced program, if the arguments ask for that.
pub fn serve(arguments: &[&str]) -> bool {
    match *arguments {
        ["calls", function, count] => make_calls(function, count.parse().unwrap()),
        ["polls", seconds] => poll(Duration::from_secs(seconds.parse().unwrap())),
        _ => return false,
    }
    true
}

fn make_calls(function: &str, calls: u64) {
    let status = behind!(
        TRACING,
        c"zeGetContextProcAddrTable",
        ze_context_dditable_t.pfnGetStatus = idle::<zeContextGetStatus>()
    );
    let lists = ze_command_list_dditable_t {
        pfnAppendLaunchKernel: idle::<zeCommandListAppendLaunchKernel>(),
        pfnHostSynchronize: idle::<zeCommandListHostSynchronize>(),
        ..Default::default()
    };
    let lists = wrap(TRACING, c"zeGetCommandListProcAddrTable", lists);
    let (launch, wait) = (lists.pfnAppendLaunchKernel.unwrap(), lists.pfnHostSynchronize.unwrap());
    let (handle, groups) =
        (numbered(0x1000), ze_group_count_t { groupCountX: 64, groupCountY: 1, groupCountZ: 1 });
    let (list, kernel) = (ze_command_list_handle_t(handle), ze_kernel_handle_t(numbered(0x2000)));
    // SAFETY: the driver does nothing, and `groups` is valid.
    let run = |calls| unsafe {
        match function {
            "simple" => (0..calls).for_each(|_| _ = status(ze_context_handle_t(handle))),
            _ => (1..=calls).for_each(|call| {
                _ = match call % CALLS_FOR_A_WAIT {
                    0 => wait(list, u64::MAX),
                    _ => launch(list, kernel, &raw const groups, ze_event_handle_t::NULL, 0, ptr::null_mut()),
                }
            }),
        }
    };
    report(calls, run);
}

/// Has `run` make that many calls. Prints the processor time of one, in user and kernel mode, and the most memory that was resident.
pub fn report(calls: u64, mut run: impl FnMut(u64)) {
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

/// Polls an event that is never ready, prints how often, and is killed.
fn poll(duration: Duration) {
    extern "C-unwind" fn not_ready(_: ze_event_handle_t) -> ze_result_t {
        ZE_RESULT_NOT_READY
    }
    let query =
        behind!(TRACING, c"zeGetEventProcAddrTable", ze_event_dditable_t.pfnQueryStatus = Some(not_ready));
    let (began, mut count) = (Instant::now(), 0u64);
    while began.elapsed() < duration {
        // SAFETY: the driver does not look at the handle.
        _ = unsafe { query(ze_event_handle_t(numbered(0x1000))) };
        count += 1;
    }
    println!("{count}");
    // SAFETY: it has no precondition.
    unsafe { libc::raise(libc::SIGKILL) };
}

fn processor_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

#[allow(dead_code, reason = "each benchmark reads one of the two")]
pub struct Measured {
    pub nanoseconds: f64,
    pub kilobytes: f64,
}

/// Runs a command that ends in [`report`].
pub fn measure(command: &mut Command) -> Measured {
    let printed = command.run();
    let (nanoseconds, kilobytes) = printed.trim().split_once(' ').unwrap();
    Measured { nanoseconds: nanoseconds.parse().unwrap(), kilobytes: kilobytes.parse().unwrap() }
}

/// The benchmark itself under `zetrace run`, still without arguments.
pub fn recorded(zetrace: &Path, folder: &Path, options: &[&str]) -> Command {
    let mut command = Command::new(zetrace);
    command.args(["run", "--quiet", "-o"]).arg(folder).args(options).arg(env::current_exe().unwrap());
    command
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
