//! A call's way through the layer: guard, prologues, driver, epilogues.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Acquire;
use std::{mem, ptr};

use crate::function::{Function, Handler, RawFn, restore};
use crate::hazard::Protected;
use crate::process::REGISTRY;
use crate::site::{Site, Subscriber, Subscribers};
use crate::thread::Entered;

/// `(params, result, pTracerUserData, ppTracerInstanceUserData)`.
pub(crate) type Callback<R> = unsafe extern "C-unwind" fn(*mut c_void, R, *mut c_void, *mut *mut c_void);

/// The subscribers whose instance data shares one stack frame.
const BATCH: usize = 8;

/// Where a wrapper sends its call. With no tracer enabled that is the next
/// function itself, so the wrapper is two loads and a jump.
#[inline(always)]
pub fn route<F: Function>() -> F::Pointer {
    match next::<F>() {
        Some(next) if !REGISTRY.any_enabled() => next,
        _ => F::entry::<Traced>(),
    }
}

#[inline(always)]
pub(crate) fn next<F: Function>() -> Option<F::Pointer> {
    // Acquire, for the Release in `table::fill`.
    // SAFETY: the address came from a table slot of this type.
    unsafe { restore(F::site().next.load(Acquire)) }
}

/// Traces a call that came through a table.
pub struct Traced;

impl<F: Function> Handler<F> for Traced {
    #[inline(always)]
    unsafe fn handle(mut call: F) -> F::Output {
        let entered = Entered::outermost();
        let Some(next) = next::<F>() else { return F::UNSUPPORTED };
        let (Some(entered), Some(guess)) = (&entered, F::site().peek()) else {
            // SAFETY: the caller's contract.
            return unsafe { call.forward(next) };
        };
        let call = &raw mut call;
        // SAFETY: `call` is live until we return, and is only used through this
        // pointer. The guard makes this the slot's only user. The subscribers
        // of `F`'s site have `F`'s callback type, and answer for their rewrites.
        unsafe {
            let mut params = F::params(call);
            let params = (&raw mut params).cast();
            let list = entered.slot().and_then(|slot| slot.try_protect(F::site(), guess));
            let Some(Subscribers::One(only)) = list.as_deref() else {
                return fan_out(entered, F::site(), list, params, &mut move || call.read().forward(next));
            };
            let mut instance = ptr::null_mut();
            only.prologue::<F::Output>(params, &mut instance);
            let result = call.read().forward(next);
            only.epilogue(params, result, &mut instance);
            result
        }
    }
}

/// Traces a call to `next`, in as little code for each function as may be.
///
/// # Safety
/// The arguments keep the function's contract.
#[inline(never)]
pub(crate) unsafe fn trace_via<F: Function>(next: F::Pointer, mut call: F) -> F::Output {
    let call = &raw mut call;
    // SAFETY: as in `Traced::handle`.
    unsafe {
        let mut params = F::params(call);
        enter(F::site(), (&raw mut params).cast(), &mut move || call.read().forward(next))
    }
}

/// Takes the guard, and runs the site's callbacks around `driver`.
///
/// # Safety
/// The site's callbacks accept `params` and `R`.
#[inline(never)]
pub(crate) unsafe fn enter<R: Copy>(site: &Site, params: *mut c_void, driver: &mut dyn FnMut() -> R) -> R {
    match REGISTRY.any_enabled().then(Entered::outermost).flatten() {
        // SAFETY: the caller's contract.
        Some(entered) => unsafe { fan_out(&entered, site, None, params, driver) },
        None => driver(),
    }
}

/// The general case: any number of subscribers, a thread's first call, a list that just changed.
///
/// # Safety
/// As for [`enter`]. `list`, if any, is the site's and is held by this thread's slot.
#[inline(never)]
unsafe fn fan_out<R: Copy>(
    entered: &Entered,
    site: &Site,
    list: Option<Protected<'_>>,
    params: *mut c_void,
    driver: &mut dyn FnMut() -> R,
) -> R {
    // SAFETY: the caller's contract. With no `list`, the guard makes this the slot's only user.
    unsafe {
        if let Some(list) = list {
            return run(list.as_slice(), params, driver);
        }
        let lease = entered.lease();
        match lease.slot.protect(site) {
            Some(list) => run(list.as_slice(), params, driver),
            None => driver(),
        }
    }
}

/// Keeps any number of subscribers' instance data on the stack. Each further
/// batch takes "the driver, then the earlier epilogues" for its driver, which
/// leaves both phases in list order.
///
/// # Safety
/// The callbacks accept `params` and `R`.
unsafe fn run<R: Copy>(list: &[Subscriber], params: *mut c_void, driver: &mut dyn FnMut() -> R) -> R {
    let (batch, rest) = list.split_at(list.len().min(BATCH));
    let mut instances = [ptr::null_mut(); BATCH];
    for (subscriber, instance) in batch.iter().zip(&mut instances) {
        // SAFETY: the caller's contract.
        unsafe { subscriber.prologue::<R>(params, instance) };
    }
    let mut finish = || {
        let result = driver();
        for (subscriber, instance) in batch.iter().zip(&mut instances) {
            // SAFETY: the caller's contract.
            unsafe { subscriber.epilogue(params, result, instance) };
        }
        result
    };
    // SAFETY: the caller's contract.
    if rest.is_empty() { finish() } else { unsafe { run(rest, params, &mut finish) } }
}

impl Subscriber {
    /// # Safety
    /// The callback accepts `params` and `R`, and zeroes are a valid `R`.
    #[inline(always)]
    pub(crate) unsafe fn prologue<R>(&self, params: *mut c_void, instance: *mut *mut c_void) {
        // SAFETY: the caller's contract.
        unsafe { self.call::<R>(self.callbacks.prologue, params, mem::zeroed(), instance) }
    }

    /// # Safety
    /// The callback accepts `params` and `R`.
    #[inline(always)]
    pub(crate) unsafe fn epilogue<R>(&self, params: *mut c_void, result: R, instance: *mut *mut c_void) {
        // SAFETY: the caller's contract.
        unsafe { self.call(self.callbacks.epilogue, params, result, instance) }
    }

    #[inline(always)]
    unsafe fn call<R>(
        &self,
        callback: Option<RawFn>,
        params: *mut c_void,
        result: R,
        instance: *mut *mut c_void,
    ) {
        if let Some(callback) = callback {
            // SAFETY: the callback was registered with this type.
            unsafe {
                mem::transmute::<RawFn, Callback<R>>(callback)(params, result, self.user_data.0, instance)
            }
        }
    }
}
