//! The one pair that runs callbacks, [`begin`] and [`end`], and where a call keeps its tracers' instance data between them.

use std::cell::Cell;
use std::ffi::c_void;
use std::{mem, ptr};

use super::guard::Entered;
use super::site::{Bound, Subscriber};
use crate::os::RawFn;

/// `(params, result, pTracerUserData, ppTracerInstanceUserData)`.
pub(crate) type Callback<R> = unsafe extern "C-unwind" fn(*mut c_void, R, *mut c_void, *mut *mut c_void);
/// The callback of a function that returns nothing has no `result`.
pub(crate) type VoidCallback = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, *mut *mut c_void);

/// What a tracer's prologue leaves for its epilogue.
pub(crate) type Instance = Cell<*mut c_void>;

/// For `N` tracers.
#[inline(always)]
pub(crate) fn instances<const N: usize>() -> [Instance; N] {
    [const { Cell::new(ptr::null_mut()) }; N]
}

/// The subscribers whose instance data shares one stack frame.
pub(crate) const BATCH: usize = 8;

/// Runs the prologues.
///
/// # Safety
/// The callbacks are those of a function that takes `params` and returns `R`, and zeroes are a valid `R`.
/// Their list is the one that `call` protects.
#[inline(always)]
pub(crate) unsafe fn begin<'a, R>(
    call: &Entered,
    tracers: impl Iterator<Item = (&'a Subscriber, &'a Instance)>,
    params: *mut c_void,
) {
    for (place, (tracer, instance)) in tracers.enumerate() {
        if place > 0 && !call.has_turn() {
            return;
        }
        // SAFETY: the caller's contract.
        unsafe { invoke::<R>(&tracer.prologue, params, mem::zeroed(), instance) };
    }
}

/// Runs the epilogues.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
pub(crate) unsafe fn end<'a, R: Copy>(
    call: &Entered,
    tracers: impl Iterator<Item = (&'a Subscriber, &'a Instance)>,
    params: *mut c_void,
    result: R,
) {
    for (tracer, instance) in tracers {
        if !call.has_turn() {
            return;
        }
        // SAFETY: the caller's contract.
        unsafe { invoke(&tracer.epilogue, params, result, instance) };
    }
}

#[inline(always)]
unsafe fn invoke<R>(bound: &Bound, params: *mut c_void, result: R, instance: &Instance) {
    let (Some(callback), data) = (bound.callback, bound.data.0) else { return };
    // SAFETY: the callback was registered with this type.
    unsafe {
        if size_of::<R>() == 0 {
            mem::transmute::<RawFn, VoidCallback>(callback)(params, data, instance.as_ptr());
        } else {
            mem::transmute::<RawFn, Callback<R>>(callback)(params, result, data, instance.as_ptr());
        }
    }
}

/// Runs one tracer's callbacks around `driver`. It has no loop, since each loop would cost every wrapper a landing pad.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
pub(crate) unsafe fn around_one<R: Copy>(
    call: &Entered,
    tracer: &Subscriber,
    params: *mut c_void,
    driver: impl FnOnce() -> R,
) -> R {
    let [instance] = instances();
    // SAFETY: the caller's contract.
    unsafe {
        invoke::<R>(&tracer.prologue, params, mem::zeroed(), &instance);
        let result = driver();
        if call.has_turn() {
            invoke(&tracer.epilogue, params, result, &instance);
        }
        result
    }
}

/// Runs the callbacks of exactly `N` tracers around `driver`. The compiler unrolls the loops.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
pub(crate) unsafe fn around_few<R: Copy, const N: usize>(
    call: &Entered,
    list: [&Subscriber; N],
    params: *mut c_void,
    driver: impl FnOnce() -> R,
) -> R {
    let instances = instances::<N>();
    // SAFETY: the caller's contract.
    unsafe {
        begin::<R>(call, list.iter().copied().zip(&instances), params);
        let result = driver();
        end(call, list.iter().copied().zip(&instances), params, result);
        result
    }
}

/// Runs any number of tracers' callbacks around `driver`, with their instance data on the stack. Each further batch
/// takes "the driver, then the earlier epilogues" for its driver, which leaves both phases in list order.
///
/// # Safety
/// As for [`begin`].
#[inline(never)]
pub(crate) unsafe fn around_many<R: Copy>(
    call: &Entered,
    list: &[Subscriber],
    params: *mut c_void,
    driver: &mut dyn FnMut() -> R,
) -> R {
    let (batch, rest) = list.split_at(list.len().min(BATCH));
    let instances = instances::<BATCH>();
    // SAFETY: the caller's contract.
    unsafe {
        begin::<R>(call, batch.iter().zip(&instances), params);
        let mut finish = || {
            let result = driver();
            end(call, batch.iter().zip(&instances), params, result);
            result
        };
        if rest.is_empty() || !call.has_turn() {
            finish()
        } else {
            around_many(call, rest, params, &mut finish)
        }
    }
}
