//! A call's way through the layer: guard, prologues, driver, epilogues.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Acquire;
use std::{hint, mem, ptr};

use crate::function::{Function, Handler};
use crate::process::REGISTRY;
use crate::raw::{RawFn, erase, restore};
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
    next_or::<F>(F::entry::<Traced>())
}

/// As [`route`], for a function that is seldom called: a fifth of the code, and a few nanoseconds more for a traced call.
#[inline(always)]
pub fn route_compactly<F: Function>() -> F::Pointer {
    next_or::<F>(F::entry::<Compact>())
}

#[inline(always)]
fn next_or<F: Function>(traced: F::Pointer) -> F::Pointer {
    // Chosen without a branch, so that the wrapper's only jump is to the chosen function.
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
    // Acquire, for the Release in `Table::put`.
    // SAFETY: the address came from a table slot of this type.
    unsafe { restore(F::next().0.load(Acquire)) }
}

/// Traces a call that came through a table, by way of the general case.
struct Compact;

impl<F: Function> Handler<F> for Compact {
    #[inline(always)]
    unsafe fn handle(call: F) -> F::Output {
        // SAFETY: the caller keeps the function's contract.
        next::<F>().map_or(F::UNSUPPORTED, |next| unsafe { trace_via(call, next) })
    }
}

/// Traces a call that came through a table. Every function has its own copy, so it holds only the common cases.
/// The hints lay out the way of one tracer without a jump.
struct Traced;

impl<F: Function> Handler<F> for Traced {
    #[inline(always)]
    unsafe fn handle(mut call: F) -> F::Output {
        let Some(next) = next::<F>() else {
            hint::cold_path();
            return F::UNSUPPORTED;
        };
        let call = &raw mut call;
        // SAFETY: the caller keeps the function's contract, and `call` is live until we return. The guard makes
        // this the slot's only user. The subscribers of `F`'s site have `F`'s callback type.
        unsafe {
            if let Some(entered) = Entered::outermost_in_table() {
                let Some(guess) = F::site().peek() else { return call.read().forward(next) };
                if let Some(list) = entered.slot().and_then(|slot| slot.try_protect(F::site(), guess)) {
                    let mut params = F::params(call);
                    let params = (&raw mut params).cast();
                    let only = match &*list {
                        Subscribers::One(only) => only,
                        Subscribers::Many(all) => {
                            hint::cold_path();
                            return run(all, params, &mut Forward::new(call, next));
                        }
                    };
                    let mut instance = ptr::null_mut();
                    only.prologue::<F::Output>(params, &mut instance);
                    let result = call.read().forward(next);
                    only.epilogue(params, result, &mut instance);
                    return result;
                }
            }
            hint::cold_path();
            trace_via(call.read(), next)
        }
    }
}

/// What stands between the prologues and the epilogues.
trait Driver<R> {
    fn call(&mut self) -> R;
}

impl<R> Driver<R> for &mut dyn FnMut() -> R {
    fn call(&mut self) -> R {
        self()
    }
}

/// Passes a call's arguments on as they are when it runs, so that a prologue's rewrites arrive.
///
/// A closure would do, but its vtable would be more work for the dynamic linker, for each function in each process.
struct Forward<R> {
    call: *mut (),
    next: RawFn,
    forward: unsafe fn(*mut (), RawFn) -> R,
}

impl<R> Forward<R> {
    /// # Safety
    /// Whenever it runs, `call` is live and keeps the function's contract.
    #[inline(always)]
    unsafe fn new<F: Function<Output = R>>(call: *mut F, next: F::Pointer) -> Self {
        unsafe fn forward<F: Function>(call: *mut (), next: RawFn) -> F::Output {
            // SAFETY: `new` made both from an `F` and its pointer.
            unsafe { call.cast::<F>().read().forward(restore(next as *mut ()).unwrap_unchecked()) }
        }
        // SAFETY: `Function` vouches that `next` is a function pointer.
        Self { call: call.cast(), next: unsafe { erase(next) }, forward: forward::<F> }
    }
}

impl<R> Driver<R> for Forward<R> {
    #[inline(always)]
    fn call(&mut self) -> R {
        // SAFETY: the caller of `new` vouched for the call.
        unsafe { (self.forward)(self.call, self.next) }
    }
}

/// Traces a call to `next`, in as little code for each function as may be.
///
/// # Safety
/// The arguments keep the function's contract.
#[inline(never)]
pub(crate) unsafe fn trace_via<F: Function>(mut call: F, next: F::Pointer) -> F::Output {
    let call = &raw mut call;
    // SAFETY: the caller vouches for the call. The subscribers of `F`'s site have `F`'s callback type.
    unsafe {
        let mut params = F::params(call);
        guard_and_run(F::site(), (&raw mut params).cast(), &mut Forward::new(call, next))
    }
}

/// Runs the site's callbacks around a closure.
///
/// # Safety
/// The site's callbacks accept `params` and `R`.
pub(crate) unsafe fn enter<R: Copy>(
    site: &Site,
    params: *mut c_void,
    mut driver: &mut dyn FnMut() -> R,
) -> R {
    // SAFETY: the caller vouches for the callbacks.
    unsafe { guard_and_run(site, params, &mut driver) }
}

/// The general case, which also serves a thread's first call, a nested call and a list that has just changed.
///
/// # Safety
/// As for [`enter`].
#[inline(never)]
unsafe fn guard_and_run<R: Copy>(site: &Site, params: *mut c_void, driver: &mut impl Driver<R>) -> R {
    if !REGISTRY.any_enabled() {
        return driver.call();
    }
    let Some(entered) = Entered::outermost() else { return driver.call() };
    let lease = entered.lease(&REGISTRY.slots);
    // SAFETY: the guard makes this the slot's only user. The caller vouches for the callbacks.
    unsafe {
        match lease.slot.protect(site) {
            Some(list) => run(list.as_slice(), params, driver),
            None => driver.call(),
        }
    }
}

/// Runs the callbacks around `driver`, each phase in list order.
///
/// # Safety
/// The callbacks accept `params` and `R`.
#[inline(never)]
unsafe fn run<R: Copy>(list: &[Subscriber], params: *mut c_void, driver: &mut impl Driver<R>) -> R {
    // SAFETY: the caller's contract.
    unsafe {
        match list {
            [a, b] => run_few([a, b], params, driver),
            [a, b, c] => run_few([a, b, c], params, driver),
            [a, b, c, d] => run_few([a, b, c, d], params, driver),
            _ => run_batches(list, params, &mut || driver.call()),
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
    driver: &mut impl Driver<R>,
) -> R {
    let mut instances = [ptr::null_mut(); N];
    for (subscriber, instance) in list.iter().zip(&mut instances) {
        // SAFETY: the caller's contract.
        unsafe { subscriber.prologue::<R>(params, instance) };
    }
    let result = driver.call();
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
