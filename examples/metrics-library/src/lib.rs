//! Stands in for Intel's Metrics Library, and prints each call on standard error.
//!
//! Install it under the library's name, and put the real one's path into `REAL_METRICS_LIBRARY`.

#![allow(non_snake_case, non_upper_case_globals, reason = "these are the names of the library")]

include!(concat!(env!("OUT_DIR"), "/layer.rs"));

use std::io::{Write, stderr};
use std::sync::OnceLock;

use layer::tool::{Embedded, Tracer};
use layer::*;

/// Without the real library, every call gives `NotImplemented`.
fn start() -> Option<Tracer> {
    // SAFETY: the user names the real library, whose exports have these types.
    unsafe {
        let real = libloading::Library::new(std::env::var_os("REAL_METRICS_LIBRARY")?).ok()?;
        let real = std::mem::ManuallyDrop::new(real);
        let mut exports = Exports {
            ContextCreate_1_0: Some(*real.get(b"ContextCreate_1_0").ok()?),
            ContextDelete_1_0: Some(*real.get(b"ContextDelete_1_0").ok()?),
        };
        fill_exports(API_VERSION, &raw mut exports);
    }
    let printer = Tracer::builder().on_all(
        Api,
        |_| (),
        |call, result, ()| _ = writeln!(stderr(), "{:?} = {result:?}", call.arguments),
    );
    printer.enable(Embedded).ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ContextCreate_1_0(
    client: ClientType,
    data: *mut ContextCreateData,
    handle: *mut ContextHandle,
) -> StatusCode {
    static TRACER: OnceLock<Option<Tracer>> = OnceLock::new();
    TRACER.get_or_init(start);
    // SAFETY: the caller keeps the library's contract, and on success the library has filled the table.
    unsafe {
        match ContextCreate_1_0_Tracing(client, data, handle) {
            Success => fill_interface_1_0(API_VERSION, (*data).api),
            failure => failure,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ContextDelete_1_0(handle: ContextHandle) -> StatusCode {
    // SAFETY: the caller keeps the library's contract.
    unsafe { ContextDelete_1_0_Tracing(handle) }
}
