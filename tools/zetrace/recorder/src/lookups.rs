//! Names the functions that a program looks up and the layer cannot wrap, since their calls are not in the trace.

use std::ffi::{CStr, c_char, c_int, c_void};

use ze_tracing::tool::Tracer;
use ze_tracing::*;

use crate::process::Process;
use crate::scope::Scope;
use crate::thread;

const LONGEST_NAME: usize = 200;

pub(crate) fn watch(layer: Loaded) {
    let tracer = Tracer::builder()
        .on(
            |_: &zeDriverGetExtensionFunctionAddress| (),
            |call, result, ()| check(result, call.name, call.ppFunctionAddress),
        )
        .on(
            |_: &zesDriverGetExtensionFunctionAddress| (),
            |call, result, ()| check(result, call.name, call.ppFunctionAddress),
        );
    // It lasts as long as the process.
    std::mem::forget(tracer.enable(layer));
}

fn check(result: ze_result_t, name: *const c_char, place: *mut *mut c_void) {
    let _scope = Scope::enter();
    let memory = thread::memory();
    if result == ZE_RESULT_SUCCESS
        && let Some(address @ 1..) = memory.read(place.cast_const().cast()).map(usize::from_ne_bytes)
        && !is_in_layer(address)
        && let Some(name) = memory.text(name.cast(), LONGEST_NAME)
        && let Some(process) = Process::get()
    {
        let name = String::from_utf8_lossy(&name);
        process.tell_once(format!("the program looked up {name}, whose calls cannot be recorded"));
    }
}

/// Unlike `dladdr`, this does not wait for another thread's `dlopen`.
fn is_in_layer(mut address: usize) -> bool {
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, address: *mut c_void) -> c_int {
        // SAFETY: the C library passes a loaded library's description, and our own pointer.
        let (name, base, segments, address) = unsafe {
            let library = &*library;
            let segments = std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
            (CStr::from_ptr(library.dlpi_name), library.dlpi_addr, segments, *address.cast::<usize>() as u64)
        };
        let holds = |segment: &libc::Elf64_Phdr| {
            segment.p_type == libc::PT_LOAD && address.wrapping_sub(base + segment.p_vaddr) < segment.p_memsz
        };
        (name.to_bytes().ends_with(crate::attach::LAYER.as_bytes()) && segments.iter().any(holds)).into()
    }
    // SAFETY: `visit` takes a pointer to an address.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut address).cast()) != 0 }
}
