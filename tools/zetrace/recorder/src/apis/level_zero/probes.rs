//! Keeps an older loader's own calls out of the trace. It tries each driver, through the layers, before it passes on
//! the program's call.

use ze_tracing::rt::stack::function_at;
use ze_tracing::rt::{Function, RawFn};
use ze_tracing::*;

use super::tables::Hooks;
use super::{loader, stream};
use crate::os::{libraries, unwind};
use crate::timing::hook::{Hook, Next};
use crate::write::thread;

/// The layers take fewer frames than this.
const MOST_FRAMES: usize = 128;

pub fn register(all: &mut Hooks) {
    all.add::<zeInit, Probe>();
    all.add::<zeInitDrivers, Probe>();
    all.add::<zesInit, Probe>();
}

struct Probe;

impl<F: Function> Hook<F> for Probe {
    unsafe fn around(call: F, next: Next<'_, F>) -> F::Output {
        if stream().is_some_and(|stream| stream.current_call(F::NAME).is_some())
            && is_probe(F::NAME) == Some(true)
        {
            thread::withdraw_current_call();
        }
        next(call)
    }
}

/// The loader's function of that name passes the program's call on, by itself or from its `call_once`. A probe comes from deeper.
fn is_probe(name: &std::ffi::CStr) -> Option<bool> {
    // SAFETY: the address is only compared.
    let exported = unsafe { loader::library()?.function::<RawFn>(name) }? as usize;
    let loader =
        libraries::find(|library| Some(library.addresses.clone()).filter(|it| it.contains(&exported)))?;
    let callers = unwind::return_addresses(MOST_FRAMES, |address| !loader.contains(&address));
    Some(callers.iter().take_while(|&&caller| function_at(caller - 1) != exported).count() > 1)
}
