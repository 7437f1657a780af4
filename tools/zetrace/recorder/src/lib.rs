//! The library that `zetrace run` preloads: an ordinary tracer, which appends each call to a mapped file.
//!
//! A finished record is in the kernel's page cache, so it outlives the process however
//! that ends. Nothing is flushed at exit, and no signal is caught.

mod attach;
mod capture;
mod chunk;
mod clock;
mod device;
mod file;
mod lookups;
mod peek;
mod plan;
mod process;
mod scope;
mod thread;

use std::env;

use zetrace_format::settings;

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = start;

/// Runs in every process that the command starts, so files and plans wait for the first call.
extern "C" fn start() {
    let Some(folder) = env::var_os(settings::OUTPUT) else { return };
    process::prepare(folder.into());
    let device = env::var_os(settings::DEVICE).is_some();
    if attach::attach(env::var(settings::FUNCTIONS).ok().as_deref(), device).is_some() && device {
        device::start(env::var(settings::METRICS).ok());
    }
}
