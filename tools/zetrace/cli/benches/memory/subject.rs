//! The traced program, which is the benchmark itself.

#[path = "../../examples/subject/driver.rs"]
#[expect(dead_code, reason = "shared with the tests' subject")]
pub mod driver;

use std::fs;

use ze_tracing::*;

use self::driver::{TRACING, idle, numbered};
use crate::behind;

/// Prints the most kilobytes that were resident.
pub fn make_calls(calls: u64) {
    let ask = behind!(
        TRACING,
        c"zeGetContextProcAddrTable",
        ze_context_dditable_t.pfnGetStatus = idle::<zeContextGetStatus>()
    );
    for _ in 0..calls {
        // SAFETY: the driver does nothing.
        _ = unsafe { ask(ze_context_handle_t(numbered(0x1000))) };
    }
    let status = fs::read_to_string("/proc/self/status").unwrap();
    println!(
        "{}",
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()).unwrap()
    );
}
