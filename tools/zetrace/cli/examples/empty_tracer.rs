//! For the benchmark: an XPTI dispatcher with one tracer, whose callbacks do nothing.

use ur_tracing_layer::api::tool::{Embedded, Tracer, on_load};
use ur_tracing_layer::api::{urPlatformGetApiVersion, urUSMGetMemAllocInfo};

on_load!(start);

fn start() {
    let tracer = Tracer::builder()
        .on(|_: &urPlatformGetApiVersion| (), |_, _, ()| ())
        .on(|_: &urUSMGetMemAllocInfo| (), |_, _, ()| ())
        .enable(Embedded);
    std::mem::forget(tracer.expect("the layer has these functions"));
}
