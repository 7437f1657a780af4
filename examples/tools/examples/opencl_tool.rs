//! An OpenCL layer with a tracer of its own: `OPENCL_LAYERS=libopencl_tool.so program`.

use cl_tracing_layer::api::clCreateBuffer;
use cl_tracing_layer::api::tool::{Embedded, Tracer, on_load};

on_load!(start);

fn start() {
    let tracer = Tracer::builder()
        .on(|_: &clCreateBuffer| (), |call, _, ()| eprintln!("{} bytes, {:?}", call.size, call.flags))
        .enable(Embedded);
    // A tracer ends when it is dropped.
    std::mem::forget(tracer);
}
