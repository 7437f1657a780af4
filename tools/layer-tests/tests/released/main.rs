//! The files, symbols and Rust items that the manual has shown since the first release.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex};

use layergen_harness::{Run, installed, layer, tool};
use layergen_runtime::{Error, Function, Visitor};
use ze_tracing::tool::{Builder, Call, Embedded, Host, Tracer};
use ze_tracing::*;

#[test]
fn every_file_and_symbol_is_still_there() {
    let dist = installed();
    let headers = ["common", "embed", "zes", "zet"].map(|name| format!("include/ze_tracing_{name}.h"));
    let others = ["lib/libze_tracing_preload.so", "lib/libzetrace_recorder.so", "bin/zetrace"];
    for file in headers.iter().map(String::as_str).chain(others) {
        assert!(dist.join(file).is_file(), "{file}");
    }

    for section in include_str!("symbols.txt").split('[').skip(1) {
        let (library, symbols) = section.split_once("]\n").unwrap();
        let mut nm = tool(&["nm"], "it comes with the C compiler (Debian: binutils)");
        nm.arg(if library.ends_with(".a") { "--extern-only" } else { "--dynamic" });
        let listing = nm.arg("--defined-only").arg(dist.join(library)).run();
        let exported: HashSet<&str> = listing.split_whitespace().collect();
        assert_eq!(symbols.lines().find(|symbol| !exported.contains(symbol)), None, "{library}");
    }
}

type Log = Arc<Mutex<Vec<String>>>;

extern "C-unwind" fn reset(fence: ze_fence_handle_t) -> ze_result_t {
    if fence.is_null() { ZE_RESULT_ERROR_INVALID_NULL_HANDLE } else { ZE_RESULT_SUCCESS }
}

extern "C-unwind" fn query(_: ze_fence_handle_t) -> ze_result_t {
    ZE_RESULT_NOT_READY
}

fn fences() -> ze_fence_dditable_t {
    ze_fence_dditable_t { pfnReset: Some(reset), pfnQueryStatus: Some(query), ..Default::default() }
}

/// Traces both functions of a table that `host` has filled.
fn trace(host: impl Host, table: &ze_fence_dditable_t) -> Result<Vec<String>, Error> {
    let log = Log::default();
    let (all, one) = (log.clone(), log.clone());
    let builder: Builder = Tracer::builder()
        .on_all(
            Api,
            |call: Call<'_>| format!("{} {:?}", call.name, call.arguments),
            move |_, result, line| all.lock().unwrap().push(format!("{line} = {result:?}")),
        )
        .on(|call: &zeFenceDestroy| call.hFence, |_, _, _| ());
    // SAFETY: the driver does not follow the handle.
    let builder = unsafe {
        builder.rewrite::<zeFenceReset, _, _, _>(
            |params: &ze_fence_reset_params_t| *params.phFence = ze_fence_handle_t(ptr::dangling_mut()),
            move |_, result, ()| one.lock().unwrap().push(format!("rewritten {}", result.0)),
        )
    };
    let tracer: Tracer = builder.enable(host)?;
    // SAFETY: as above.
    unsafe {
        table.pfnReset.unwrap()(ze_fence_handle_t::NULL);
        table.pfnQueryStatus.unwrap()(ze_fence_handle_t::NULL);
        tracer.set_enabled(false)?;
        table.pfnQueryStatus.unwrap()(ze_fence_handle_t::NULL);
    }
    Ok(log.lock().unwrap().clone())
}

const EXPECTED: [&str; 2] = [
    "rewritten 0",
    "zeFenceQueryStatus zeFenceQueryStatus { hFence: ze_fence_handle_t(0x0) } = ze_result_t(1)",
];

#[test]
fn closures_trace_the_embedded_layer() {
    let mut table = fences();
    // SAFETY: the table is whole.
    assert_eq!(unsafe { zeGetFenceProcAddrTable(ze_api_version_t(API_VERSION), &mut table) }, status(Ok(())));
    let wrapper: ze_pfnFenceReset_t = zeFenceReset_Tracing;
    // SAFETY: the driver does not follow the handle.
    assert_eq!(unsafe { wrapper(ze_fence_handle_t::NULL) }, ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    assert_eq!(trace(Embedded, &table).unwrap(), EXPECTED);
}

#[test]
fn closures_trace_the_loaded_layer() {
    type Getter = unsafe extern "C" fn(u32, *mut ze_fence_dditable_t) -> ze_result_t;
    let path = std::ffi::CString::new(layer().into_os_string().into_encoded_bytes()).unwrap();
    let mut table = fences();
    // SAFETY: the layer runs nothing when it is loaded, and its getter has this type.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let getter = libc::dlsym(library, c"zeGetFenceProcAddrTable".as_ptr());
        std::mem::transmute::<*mut c_void, Getter>(getter)(API_VERSION, &mut table);
    }
    assert_eq!(trace(Loaded::open().unwrap(), &table).unwrap(), EXPECTED);
}

#[test]
fn a_visitor_meets_every_function() {
    struct Names(Vec<&'static std::ffi::CStr>);
    impl Visitor for Names {
        fn visit<F: Function>(&mut self) {
            self.0.push(F::NAME);
        }
    }
    let mut names = Names(Vec::new());
    <Api as layergen_runtime::Api>::visit(&mut names);
    assert!(names.0.len() >= 478 && names.0.contains(&c"zesFanGetState"));
}
