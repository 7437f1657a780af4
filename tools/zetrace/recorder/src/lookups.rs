//! Names the functions that a program looks up and the layer cannot wrap, since their calls are not in the trace.

use std::ffi::{c_char, c_void};

use ze_tracing::tool::Tracer;
use ze_tracing::*;
use zetrace_format::decode;

use crate::scope::Scope;
use crate::stream::LEVEL_ZERO;
use crate::{attach, heap, thread};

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
        && !attach::layer_addresses().is_some_and(|layer| layer.contains(&address))
        && heap::prepare().is_ok()
        && let Some(name) = memory.text(name.cast(), LONGEST_NAME)
    {
        LEVEL_ZERO.tell_once(format_args!(
            "the program looked up {}, whose calls cannot be recorded",
            decode(&name)
        ));
    }
}
