//! A wrapper's way through the layer: guard, prologues, recorder, driver, epilogues.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Acquire;
use std::{hint, ptr};

use super::call::{around_few, around_many, around_one};
use super::function::{Function, Handler};
use super::guard::{self, Entered, Mark};
use super::process::REGISTRY;
use super::recording::{Recorder, Subject};
use super::site::{Site, Subscriber, Subscribers};
use super::thread::Lease;
use crate::os::threads::identity;
use crate::os::{KeptErrno, erase, restore};

/// Where a wrapper sends its call. With no tracer enabled that is the next
/// function itself, so the wrapper is two loads and a jump.
#[inline(always)]
pub fn route<F: Function>() -> F::Pointer {
    next_or::<F>(F::entry::<Usual>())
}

/// As [`route`], for a function that is seldom called: a fifth of the code, and a few nanoseconds more for a traced call.
#[inline(always)]
pub fn route_compactly<F: Function>() -> F::Pointer {
    next_or::<F>(F::entry::<General>())
}

/// As [`route`], for a function whose `forward` has work to do even with no tracer enabled.
#[inline(always)]
pub fn route_through<F: Function>() -> F::Pointer {
    F::entry::<General>()
}

#[inline(always)]
fn next_or<F: Function>(traced: F::Pointer) -> F::Pointer {
    // Chosen without a branch, so that the wrapper's only jump is to the chosen function.
    hint::select_unpredictable(REGISTRY.any_enabled(), traced, direct::<F>().unwrap_or(traced))
}

/// The next function, unless a recorder wants its calls.
#[inline(always)]
pub(crate) fn direct<F: Function>() -> Option<F::Pointer> {
    // Acquire, for the Release in `Table::put` and in `Layer::divert`.
    // SAFETY: the address came from a table slot of this type.
    unsafe { restore(F::next().address.load(Acquire)) }
}

/// The next function, if a recorder wants its calls.
#[inline(always)]
pub(crate) fn diverted<F: Function>() -> Option<F::Pointer> {
    // Acquire, for the Release in `Layer::divert`.
    // SAFETY: as in `direct`.
    unsafe { restore(F::site().diverted.load(Acquire)) }
}

struct General;

impl<F: Function> Handler<F> for General {
    #[inline(always)]
    unsafe fn handle(call: F) -> F::Output {
        // SAFETY: the caller keeps the function's contract.
        unsafe { trace(call, direct::<F>()) }
    }
}

/// Every function has its own copy of this, so it holds only the common cases.
/// The hints lay out the way of one tracer without a jump.
struct Usual;

impl<F: Function> Handler<F> for Usual {
    #[inline(always)]
    unsafe fn handle(mut call: F) -> F::Output {
        let (call, direct, mut mark) = (&raw mut call, direct::<F>(), Mark::new());
        // SAFETY: the caller keeps the function's contract, and `call` is live until we return. The guard makes
        // this the slot's only user. The subscribers of `F`'s site have `F`'s callback type.
        unsafe {
            if let Some(next) = direct
                && let Some(entered) = Entered::if_idle(&mut mark)
            {
                let Some(guess) = F::site().peek() else { return call.read().forward(next) };
                if let Some(list) = entered.slot.try_protect(F::site(), guess) {
                    let mut params = F::params(call);
                    let params = (&raw mut params).cast();
                    return match list.as_ref() {
                        Subscribers::One(only) => {
                            let driver = || entered.answer().unwrap_or_else(|| call.read().forward(next));
                            around_one(&entered, only, params, driver)
                        }
                        Subscribers::Many(all) => {
                            hint::cold_path();
                            around_several(&entered.copy(), all, params, &Forward::new(call, Some(next)))
                        }
                    };
                }
            }
            hint::cold_path();
            trace_from(call.read(), direct, mark.address())
        }
    }
}

/// # Safety
/// The callbacks are those of the function that `forward` calls, and `params` points to its arguments.
#[inline(never)]
unsafe fn around_several<R: Copy>(
    call: &Entered,
    list: &[Subscriber],
    params: *mut c_void,
    forward: &Forward<R>,
) -> R {
    // SAFETY: the caller's contract.
    unsafe {
        let mut driver = || call.answer().unwrap_or_else(|| forward.call());
        match list {
            [a, b] => around_few(call, [a, b], params, driver),
            [a, b, c] => around_few(call, [a, b, c], params, driver),
            [a, b, c, d] => around_few(call, [a, b, c, d], params, driver),
            _ => around_many(call, list, params, &mut driver),
        }
    }
}

/// Passes a call's arguments on as they are when it runs, so that a prologue's rewrites arrive.
///
/// A closure would do, but its vtable would be more work for the dynamic linker, for each function in each process.
struct Forward<R> {
    call: *mut (),
    next: *mut (),
    forward: unsafe fn(*mut (), *mut ()) -> R,
}

impl<R> Forward<R> {
    /// # Safety
    /// Whenever it runs, `call` is live and keeps the function's contract, and `next` has been set to an `F`.
    #[inline(always)]
    unsafe fn new<F: Function<Output = R>>(call: *mut F, next: Option<F::Pointer>) -> Self {
        unsafe fn forward<F: Function>(call: *mut (), next: *mut ()) -> F::Output {
            // SAFETY: `new` made both from an `F` and its pointer.
            unsafe { call.cast::<F>().read().forward(restore(next).unwrap_unchecked()) }
        }
        // SAFETY: `Function` vouches that `next` is a function pointer.
        let next = next.map_or(ptr::null_mut(), |next| unsafe { erase(next) } as *mut ());
        Self { call: call.cast(), next, forward: forward::<F> }
    }

    #[inline(always)]
    fn call(&self) -> R {
        // SAFETY: the caller of `new` vouched for the call.
        unsafe { (self.forward)(self.call, self.next) }
    }
}

/// Traces and records any call, in as little code for each function as may be.
///
/// # Safety
/// The arguments keep the function's contract.
#[inline(always)]
pub(crate) unsafe fn trace<F: Function>(call: F, next: Option<F::Pointer>) -> F::Output {
    // SAFETY: the caller's contract.
    unsafe { trace_from(call, next, 0) }
}

/// `caller` is zero, or an address in the frame of the [`Usual`] handler that this call has come through.
///
/// # Safety
/// As for [`trace`].
#[inline(never)]
unsafe fn trace_from<F: Function>(mut call: F, next: Option<F::Pointer>, caller: usize) -> F::Output {
    let call = &raw mut call;
    // SAFETY: the caller vouches for the call, and all else is `F`'s.
    unsafe {
        let mut params = F::params(call);
        trace_any(
            F::site(),
            const { Subject::of::<F>() },
            (&raw mut params).cast(),
            &mut Forward::new(call, next),
            F::UNSUPPORTED,
            caller,
        )
    }
}

/// Tracers come first, and beneath them the recorder, which also sees nested calls.
///
/// # Safety
/// `site` and `subject` are those of the function that `forward` calls, and `params` points to its arguments.
#[inline(never)]
unsafe fn trace_any<R: Copy>(
    site: &Site,
    subject: Subject,
    params: *mut c_void,
    forward: &mut Forward<R>,
    unsupported: R,
    caller: usize,
) -> R {
    if forward.next.is_null() {
        // Acquire, for the Release in `Layer::divert`.
        forward.next = site.diverted.load(Acquire);
        if forward.next.is_null() {
            return unsupported;
        }
    }
    let forward = &*forward;
    // SAFETY: the caller's contract.
    unsafe {
        if REGISTRY.any_enabled() {
            enter(site, params, caller, &move |answer| record(site, subject, params, answer, forward))
        } else {
            record(site, subject, params, None, forward)
        }
    }
}

/// # Safety
/// As for [`trace_any`].
#[inline(always)]
unsafe fn record<R: Copy>(
    site: &Site,
    subject: Subject,
    params: *mut c_void,
    answer: Option<R>,
    forward: &Forward<R>,
) -> R {
    match Recorder::of(site) {
        // SAFETY: the caller's contract.
        Some(recorder) => unsafe { recorder.around(subject, params, answer, || forward.call()) },
        None => answer.unwrap_or_else(|| forward.call()),
    }
}

/// Runs the site's callbacks around `driver`, unless the thread is inside a call already. `driver` gets any answer.
///
/// # Safety
/// The site's callbacks are those of a function that takes `params` and returns `R`.
#[inline(never)]
unsafe fn enter<R: Copy>(
    site: &Site,
    params: *mut c_void,
    caller: usize,
    driver: &dyn Fn(Option<R>) -> R,
) -> R {
    let (mut errno, mut mark) = (KeptErrno::new(), Mark::new());
    let lease = Lease::new(&REGISTRY.slots);
    // A call that was left may have had its frame where either of this call's is now.
    let is_nested = |frame| guard::is_nested(lease.slot, site, frame);
    if is_nested(mark.address()) && (caller == 0 || is_nested(caller)) {
        return errno.around(|| driver(None));
    }
    // SAFETY: the slot is this thread's, and idle. The caller vouches for the callbacks.
    unsafe {
        let call = Entered::wrapping(lease.slot, identity(), &mut mark);
        let list = call.protect(site).map_or(&[][..], |list| list.as_ref().as_slice());
        around_many(&call, list, params, &mut || errno.around(|| driver(call.answer())))
    }
}
