//! A call's way through the layer: guard, prologues, driver, epilogues.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Acquire;
use std::{hint, mem, ptr};

use crate::function::{Function, Handler};
use crate::process::REGISTRY;
use crate::raw::{RawFn, restore};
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
    // Chosen without a branch, so that the wrapper's only jump is to the chosen function.
    let traced = F::entry::<Traced>();
    hint::select_unpredictable(REGISTRY.any_enabled(), traced, next::<F>().unwrap_or(traced))
}

/// As [`route`], for a function whose `forward` has work to do even with no tracer enabled.
#[inline(always)]
pub fn route_through<F: Function>() -> F::Pointer {
    if REGISTRY.any_enabled() { F::entry::<Traced>() } else { F::entry::<Untraced>() }
}

/// Forwards a call without touching the thread's state.
struct Untraced;

impl<F: Function> Handler<F> for Untraced {
    unsafe fn handle(call: F) -> F::Output {
        // SAFETY: the caller's contract.
        next::<F>().map_or(F::UNSUPPORTED, |next| unsafe { call.forward(next) })
    }
}

#[inline(always)]
pub(crate) fn next<F: Function>() -> Option<F::Pointer> {
    // Acquire, for the Release in `table::fill`.
    // SAFETY: the address came from a table slot of this type.
    unsafe { restore(F::site().next.load(Acquire)) }
}

/// Traces a call that came through a table.
struct Traced;

impl<F: Function> Handler<F> for Traced {
    #[inline(always)]
    unsafe fn handle(mut call: F) -> F::Output {
        let Some(next) = next::<F>() else { return F::UNSUPPORTED };
        let call = &raw mut call;
        // SAFETY: the caller's contract. `call` is live until we return, and is only used through this pointer.
        let driver = unsafe { forwarder(call, next) };
        let Some(entered) = Entered::outermost() else { return driver() };
        let Some(guess) = F::site().peek() else { return driver() };
        // SAFETY: the guard makes this the slot's only user. The subscribers
        // of `F`'s site have `F`'s callback type.
        unsafe {
            let list = entered.slot().and_then(|slot| slot.try_protect(F::site(), guess));
            let mut params = F::params(call);
            let params = (&raw mut params).cast();
            let Some(list) = list else { return fan_out(entered, F::site(), params, &mut { driver }) };
            let only = match &*list {
                Subscribers::One(only) => only,
                Subscribers::Many(all) => return run(all, params, &mut { driver }),
            };
            let mut instance = ptr::null_mut();
            only.prologue::<F::Output>(params, &mut instance);
            let result = driver();
            only.epilogue(params, result, &mut instance);
            result
        }
    }
}

/// Passes the arguments on as they are when it runs, so that a prologue's rewrites arrive.
///
/// # Safety
/// Whenever it runs, `call` is live and keeps the function's contract.
#[inline(always)]
unsafe fn forwarder<F: Function>(call: *mut F, next: F::Pointer) -> impl Fn() -> F::Output + Copy {
    // SAFETY: the caller's contract.
    move || unsafe { call.read().forward(next) }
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
        enter(F::site(), (&raw mut params).cast(), &mut forwarder(call, next))
    }
}

/// Takes the guard, and runs the site's callbacks around `driver`.
///
/// # Safety
/// The site's callbacks accept `params` and `R`.
#[inline(never)]
pub(crate) unsafe fn enter<R: Copy>(site: &Site, params: *mut c_void, driver: &mut dyn FnMut() -> R) -> R {
    if REGISTRY.any_enabled()
        && let Some(entered) = Entered::outermost()
    {
        // SAFETY: the caller vouches for the callbacks.
        return unsafe { fan_out(entered, site, params, driver) };
    }
    driver()
}

/// The general case, which also serves a thread's first call and a list that just changed.
///
/// # Safety
/// As for [`enter`].
#[cold]
#[inline(never)]
unsafe fn fan_out<R: Copy>(
    entered: Entered,
    site: &Site,
    params: *mut c_void,
    driver: &mut dyn FnMut() -> R,
) -> R {
    let lease = entered.lease(&REGISTRY.slots);
    // SAFETY: the guard makes this the slot's only user. The rest is the caller's contract.
    unsafe {
        match lease.slot.protect(site) {
            Some(list) => run(list.as_slice(), params, driver),
            None => driver(),
        }
    }
}

/// Runs the callbacks around `driver`, each phase in list order.
///
/// # Safety
/// The callbacks accept `params` and `R`.
#[inline(never)]
unsafe fn run<R: Copy>(list: &[Subscriber], params: *mut c_void, driver: &mut dyn FnMut() -> R) -> R {
    // SAFETY: the caller's contract.
    unsafe {
        match list {
            [a, b] => run_few([a, b], params, driver),
            [a, b, c] => run_few([a, b, c], params, driver),
            [a, b, c, d] => run_few([a, b, c, d], params, driver),
            _ => run_batches(list, params, driver),
        }
    }
}

/// With loops of a known length, which the compiler unrolls.
///
/// # Safety
/// As for [`run`].
#[inline(always)]
unsafe fn run_few<R: Copy, const N: usize>(
    list: [&Subscriber; N],
    params: *mut c_void,
    driver: &mut dyn FnMut() -> R,
) -> R {
    let mut instances = [ptr::null_mut(); N];
    for (subscriber, instance) in list.iter().zip(&mut instances) {
        // SAFETY: the caller's contract.
        unsafe { subscriber.prologue::<R>(params, instance) };
    }
    let result = driver();
    for (subscriber, instance) in list.iter().zip(&mut instances) {
        // SAFETY: the caller's contract.
        unsafe { subscriber.epilogue(params, result, instance) };
    }
    result
}

/// Keeps any number of subscribers' instance data on the stack. Each further
/// batch takes "the driver, then the earlier epilogues" for its driver, which
/// leaves both phases in list order.
///
/// # Safety
/// As for [`run`].
#[inline(never)]
unsafe fn run_batches<R: Copy>(list: &[Subscriber], params: *mut c_void, driver: &mut dyn FnMut() -> R) -> R {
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
    if rest.is_empty() { finish() } else { unsafe { run_batches(rest, params, &mut finish) } }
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
