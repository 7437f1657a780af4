//! Traces a program's Level Zero calls with closures. Here the program is `call_level_zero`.

use std::error::Error;
use std::ptr;
use std::time::Instant;

use libloading::Library;
use ze_tracing::tool::Tracer;
use ze_tracing::{Api, Loaded, ze_init_flags_t, ze_pfnDriverGet_t, ze_pfnInit_t, zeDriverGet};

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: this is Intel's loader.
    let loader = unsafe { Library::new(if cfg!(windows) { "ze_loader.dll" } else { "libze_loader.so.1" }) }?;
    if cfg!(windows) {
        // There only the loader knows where the layer is.
        call_level_zero(&loader)?;
    }
    let _tracer = Tracer::builder()
        .on_all(Api, |_| (), |call, result, ()| println!("{} = {result:?}", call.name))
        .on(
            |_: &zeDriverGet| Instant::now(),
            |call, _, start| {
                println!("zeDriverGet, counting: {}, took {:?}", call.phDrivers.is_null(), start.elapsed())
            },
        )
        .enable(Loaded::open()?)?;
    call_level_zero(&loader)
}

fn call_level_zero(loader: &Library) -> Result<(), Box<dyn Error>> {
    // SAFETY: these are the loader's functions, with their types and valid arguments.
    unsafe {
        loader.get::<ze_pfnInit_t>(b"zeInit")?(ze_init_flags_t(0));
        loader.get::<ze_pfnDriverGet_t>(b"zeDriverGet")?(&mut 0, ptr::null_mut());
    }
    Ok(())
}
