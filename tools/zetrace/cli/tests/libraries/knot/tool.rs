//! Prints each call, and has each sum of two numbers take only the first.

use knot_tracing_layer::api::tool::{Embedded, Tracer, on_load};
use knot_tracing_layer::api::{Api, knot_sum, knot_sum_params_t};

on_load!(start);

fn start() {
    let shorten = |params: &knot_sum_params_t| unsafe {
        if std::ffi::CStr::from_ptr(*params.pkinds) == c"id" {
            *params.pkinds = c"i".as_ptr();
        }
    };
    let all = Tracer::builder().on_all(Api, |_| (), |call, result, ()| eprintln!("tool: {} = {result:?}", call.name));
    let all = unsafe { all.rewrite::<knot_sum, _, _, _>(shorten, |_, sum, ()| eprintln!("tool: knot_sum = {sum}")) };
    std::mem::forget(all.enable(Embedded));
}
