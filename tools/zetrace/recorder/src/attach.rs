//! Loads Level Zero's layer, and subscribes to the functions that were asked for.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use once_cell::race::OnceBox;
use ze_tracing::rt::{self, Api, Function, Phase, RawFn, Visitor};
use ze_tracing::tool::{Host, Target};

use crate::loader::{TRACING, VALIDATION};
use crate::run::RunSettings;
use crate::stream::LEVEL_ZERO;
use crate::{device, libraries, lookups, quick, thread};

static LAYER_ADDRESSES: OnceBox<Range<usize>> = OnceBox::new();

pub(crate) fn attach(run: &RunSettings) -> Option<()> {
    let layer = TRACING.open()?;
    VALIDATION.open()?;
    // SAFETY: the function is never called.
    let inside = unsafe { layer.function::<RawFn>(c"zelLoaderGetVersion") }? as usize;
    let addresses =
        libraries::find(|library| Some(library.addresses.clone()).filter(|all| all.contains(&inside)))?;
    _ = LAYER_ADDRESSES.set(Box::new(addresses));

    let host = ze_tracing::Loaded::open().ok()?;
    let tracer = host.create(ptr::dangling_mut()).ok()?;
    ze_tracing::Api::visit(&mut Registrar { host: &host, tracer, run });
    // SAFETY: the host has just made this tracer for us.
    unsafe { host.set_enabled(tracer, true) }.ok()?;
    lookups::watch(host);
    Some(())
}

pub(crate) fn layer_addresses() -> Option<&'static Range<usize>> {
    LAYER_ADDRESSES.get()
}

struct Registrar<'a> {
    host: &'a dyn Host,
    tracer: *mut c_void,
    run: &'a RunSettings,
}

type Callback<R> = unsafe extern "C-unwind" fn(*mut c_void, R, *mut c_void, *mut *mut c_void);

impl Visitor for Registrar<'_> {
    fn visit<F: Function>(&mut self) {
        let register = |phase, callback: Callback<F::Output>| {
            // SAFETY: it has the type of `F`'s callbacks. Only a function without a setter is refused.
            _ = unsafe { self.host.register(self.tracer, Target::of::<F>(), phase, rt::erase(callback)) };
        };
        if self.run.wants(F::NAME) {
            register(Phase::Prologue, prologue::<F>);
            register(Phase::Epilogue, epilogue);
        } else if self.run.settings.options.device {
            // Timing asks for the current call.
            register(Phase::Prologue, excluded);
        }
        if device::is_unknown_append(F::NAME) {
            register(Phase::Epilogue, epilogue_of_unknown_append);
        }
    }
}

extern "C-unwind" fn excluded<R>(_: *mut c_void, _: R, _: *mut c_void, _: *mut *mut c_void) {
    thread::pass_over();
}

unsafe extern "C-unwind" fn prologue<F: Function>(
    params: *mut c_void,
    _: F::Output,
    _: *mut c_void,
    _: *mut *mut c_void,
) {
    // SAFETY: the layer passes a pointer to each of `F`'s arguments.
    unsafe { quick::begin(&LEVEL_ZERO, params.addr(), F::INDEX, params.cast()) }
}

unsafe extern "C-unwind" fn epilogue<R: Copy>(
    params: *mut c_void,
    result: R,
    _: *mut c_void,
    _: *mut *mut c_void,
) {
    // SAFETY: the layer runs this after the prologue of the same call, on the same thread.
    unsafe { quick::end(&LEVEL_ZERO, params.addr(), (&raw const result).cast(), ptr::null()) }
}

unsafe extern "C-unwind" fn epilogue_of_unknown_append<R: Copy>(
    params: *mut c_void,
    result: R,
    tracer: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: as in `epilogue`. If the call is not being recorded, this does nothing.
    unsafe { epilogue(params, result, tracer, instance) };
    device::Untimed::UnknownAppend.report();
}
