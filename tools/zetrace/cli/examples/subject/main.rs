//! The program that the tests trace: `subject SCENARIO [COUNT]`. It needs no loader and no headers.

mod arguments;
mod driver;

use std::os::unix::process::CommandExt;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs, process, ptr, thread};

use ze_tracing::*;

use crate::driver::{TRACING, numbered};

/// The driver crashes when it is given this handle.
const FATAL: usize = 0xdead;
/// It takes 20 ms over this one, which is too long for a short record.
const SLOW: usize = 0x510;

/// Makes a call that the trace can tell from all others by its handle.
fn call(number: usize) {
    extern "C-unwind" fn status(context: ze_context_handle_t) -> ze_result_t {
        if context.0.addr() == FATAL << 32 {
            // SAFETY: none; this is the crash.
            unsafe { libc::raise(libc::SIGSEGV) };
        }
        if context.0.addr() == SLOW << 32 {
            thread::sleep(Duration::from_millis(20));
        }
        ZE_RESULT_SUCCESS
    }
    static STATUS: OnceLock<ze_pfnContextGetStatus_t> = OnceLock::new();
    let status = STATUS.get_or_init(|| {
        behind!(TRACING, c"zeGetContextProcAddrTable", ze_context_dditable_t.pfnGetStatus = Some(status))
    });
    // SAFETY: the driver does not follow the handle.
    assert_eq!(unsafe { status(ze_context_handle_t(numbered(number))) }, ZE_RESULT_SUCCESS);
}

fn main() {
    let scenario = env::args().nth(1).expect("a scenario");
    let count: usize = env::args().nth(2).map_or(0, |count| count.parse().expect("a count"));
    let batch = |index: usize| (index * count + 1..=(index + 1) * count).for_each(call);
    // SAFETY: Rust's own handler would swallow a raised signal. The rest are plain system calls.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        if scenario == "limit" {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1 << 20, rlim_max: 1 << 20 });
        }
        *libc::__errno_location() = libc::EDOM;
        batch(0);
        match &*scenario {
            "return" | "limit" => println!("errno {}", *libc::__errno_location()),
            "kill" => _ = libc::raise(libc::SIGKILL),
            "crash" => call(FATAL << 32),
            "slow" => [SLOW << 32, 1].into_iter().for_each(call),
            "_exit" => libc::_exit(3),
            "fork" => {
                let child = libc::fork();
                batch(if child == 0 { 1 } else { 2 });
                libc::waitpid(child, ptr::null_mut(), 0);
            }
            "exec" => {
                let error = process::Command::new(env::current_exe().unwrap())
                    .args(["second", &count.to_string()])
                    .exec();
                panic!("{error}");
            }
            "atexit" => {
                extern "C" fn late() {
                    call(usize::MAX);
                }
                libc::atexit(late);
            }
            "threads" => {
                thread::scope(|scope| (1..=4).for_each(|index| _ = scope.spawn(move || batch(index))))
            }
            "short-threads" => {
                (1..=1000).for_each(|index| thread::spawn(move || call(count + index)).join().unwrap())
            }
            "footprint" => {
                let status = fs::read_to_string("/proc/self/status").unwrap();
                let kept = ["Threads", "SigBlk", "SigIgn", "SigCgt"];
                status
                    .lines()
                    .filter(|line| kept.iter().any(|key| line.starts_with(key)))
                    .for_each(|line| println!("{line}"));
                println!("{} descriptors", fs::read_dir("/proc/self/fd").unwrap().count());
            }
            "decode" => arguments::decode(),
            "hazards" => arguments::hazards(),
            "chains" => arguments::chains(),
            "leaks" => arguments::leaks(),
            _ => assert_eq!(scenario, "second"),
        }
    }
}
