//! The library that `zetrace run` preloads. Each layer hands it its calls, which it appends to a mapped file.
//!
//! A finished record is in the kernel's page cache, so it outlives the process however
//! that ends. Nothing is flushed at exit, and no signal is caught.
//!
//! ```text
//! os/ <- write/ <- capture/ <- timing/ <- apis/ <- interface <- start <- the exports in this file
//! ```

mod apis;
mod capture;
mod interface;
mod os;
mod start;
mod timing;
mod write;

use std::ffi::{CStr, c_int};

use ze_tracing::rt::recording::{Accept, Offer, Recorder};

use crate::apis::itt;
use crate::apis::level_zero::loader;
use crate::start::start;

ze_tracing::rt::preloaded_library!(on_load: start, redirect: redirect);

fn redirect(file: &CStr, mode: c_int) -> Option<&'static CStr> {
    loader::redirect(file, mode, start)
}

const _: Accept = layergen_recorder_1;

#[unsafe(no_mangle)]
unsafe extern "C" fn layergen_recorder_1(offer: &Offer) -> Option<&'static Recorder> {
    start();
    // SAFETY: the layer vouches for its offer.
    unsafe { interface::accept(offer) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __itt_api_init(global: &itt::Global) {
    start();
    // SAFETY: ITT passes its own state.
    unsafe { itt::fill(global) }
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const std::ffi::c_char) -> *const std::ffi::c_char {
    unsafe extern "C" fn answer(name: *const std::ffi::c_char, caller: usize) -> *const std::ffi::c_char {
        // SAFETY: `getenv` takes a C string.
        loader::variable(unsafe { CStr::from_ptr(name) }, caller, start)
    }
    // The second argument is the return address.
    std::arch::naked_asm!("mov rsi, [rsp]", "jmp {}", sym answer)
}
