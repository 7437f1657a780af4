//! Traces a program's Level Zero calls with closures. Here the program is `call_level_zero`.

use std::error::Error;
use std::ptr;
use std::time::Instant;

use ze_tracing::tool::Tracer;
use ze_tracing::{Api, Loaded, ze_init_flags_t, ze_pfnDriverGet_t, ze_pfnInit_t, zeDriverGet};

fn main() -> Result<(), Box<dyn Error>> {
    let _tracer = Tracer::builder()
        .on_all(Api, |_| (), |call, result, ()| println!("{} = {result:?}", call.name))
        .on(
            |_: &zeDriverGet| Instant::now(),
            |call, _, start| {
                println!("zeDriverGet, counting: {}, took {:?}", call.phDrivers.is_null(), start.elapsed())
            },
        )
        .enable(Loaded::open()?)?;
    call_level_zero()
}

fn call_level_zero() -> Result<(), Box<dyn Error>> {
    // SAFETY: these are the loader's functions, with their types and valid arguments.
    unsafe {
        let loader = libloading::Library::new("libze_loader.so.1")?;
        loader.get::<ze_pfnInit_t>(b"zeInit")?(ze_init_flags_t(0));
        loader.get::<ze_pfnDriverGet_t>(b"zeDriverGet")?(&mut 0, ptr::null_mut());
    }
    Ok(())
}
