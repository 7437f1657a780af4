//! The library that `zetrace run` preloads. Each layer hands it its calls, which it appends to a mapped file.
//!
//! A finished record is in the kernel's page cache, so it outlives the process however
//! that ends. Nothing is flushed at exit, and no signal is caught but the recorder's own faults.
//!
//! ```text
//! os/ <- write/ <- capture/ <- timing/ <- apis/ <- interface <- watched <- start <- the exports in this file
//! ```

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod apis;
mod capture;
mod interface;
mod os;
mod start;
mod timing;
mod watched;
mod write;

use std::ffi::{CStr, c_char, c_int};

use ze_tracing::rt::recording::{Accept, Offer, Recorder};

use crate::apis::level_zero::loader;
use crate::apis::{itt, variables};
use crate::start::start;

ze_tracing::rt::preloaded_library!(on_load: start, redirect: redirect);

fn redirect(file: &CStr, mode: c_int) -> Option<&'static CStr> {
    loader::redirect(file, mode, start)
}

const _: [Accept; 2] = [layergen_recorder_1, layergen_recorder_2];

#[unsafe(no_mangle)]
unsafe extern "C" fn layergen_recorder_2(offer: &Offer) -> Option<&'static Recorder> {
    start();
    // SAFETY: the layer vouches for its offer.
    unsafe { interface::accept(offer) }
}

/// For a layer that a user has built and kept, which knows only the start of our struct.
#[unsafe(no_mangle)]
unsafe extern "C" fn layergen_recorder_1(offer: &Offer) -> Option<&'static Recorder> {
    // SAFETY: the layer vouches for its offer.
    unsafe { layergen_recorder_2(offer) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __itt_api_init(global: &itt::Global) {
    start();
    // SAFETY: ITT passes its own state.
    unsafe { itt::fill(global) }
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // The second argument is the return address.
    std::arch::naked_asm!("mov rsi, [rsp]", "jmp {}", sym variable)
}

/// It differs from `getenv` only in a setuid program, which preloads nothing.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn secure_getenv(name: *const c_char) -> *const c_char {
    std::arch::naked_asm!("mov rsi, [rsp]", "jmp {}", sym variable)
}

unsafe extern "C" fn variable(name: *const c_char, caller: usize) -> *const c_char {
    // SAFETY: `getenv` takes a C string.
    variables::answer(unsafe { CStr::from_ptr(name) }, caller, start).map_or(std::ptr::null(), CStr::as_ptr)
}
