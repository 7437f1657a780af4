//! An XPTI dispatcher with a tracer of its own. `docs/unified-runtime.md` has the variables that load it.

use ur_tracing_layer::api::tool::{Embedded, Tracer, on_load};
use ur_tracing_layer::api::urUSMDeviceAlloc;

on_load!(start);

fn start() {
    let tracer = Tracer::builder()
        .on(|_: &urUSMDeviceAlloc| (), |call, result, ()| eprintln!("{} bytes, {result:?}", call.size))
        .enable(Embedded);
    // A tracer ends when it is dropped.
    std::mem::forget(tracer);
}
