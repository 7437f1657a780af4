//! Wrappers for functions that are wrapped by address, such as those that a program looks up by name.
//!
//! A C function pointer carries no context, so each address that a name
//! resolves to needs a wrapper of its own. Every function has a few: its lanes.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::dispatch::trace;
use super::function::{Function, Handler};
use super::site::{LOOKUP_LANES, Site};
use crate::os::{RawFn, erase, restore};

/// The body of a wrapper around a looked-up function.
pub trait Around<F: Function> {
    /// # Safety
    /// The arguments keep the function's contract.
    unsafe fn call(next: F::Pointer, call: F) -> F::Output;
}

pub(crate) struct Trace;

impl<F: Function> Around<F> for Trace {
    #[inline(always)]
    unsafe fn call(next: F::Pointer, call: F) -> F::Output {
        // SAFETY: the caller vouches for the arguments.
        unsafe { trace(call, Some(next)) }
    }
}

struct Lane<A, const N: usize>(PhantomData<A>);

impl<F: Function, A: Around<F>, const N: usize> Handler<F> for Lane<A, N> {
    #[inline(always)]
    unsafe fn handle(call: F) -> F::Output {
        // Acquire, for the exchange in `Lanes::wrapper_of`.
        let address = F::site().lanes[N].load(Acquire);
        // SAFETY: a lane's wrapper is handed out only after the lane got the
        // address of an `F`. The rest is the caller's contract.
        unsafe { A::call(restore(address).unwrap_unchecked(), call) }
    }
}

/// The wrappers of one function.
pub(crate) struct Lanes {
    pub site: &'static Site,
    pub wrappers: [RawFn; LOOKUP_LANES],
}

impl Lanes {
    #[inline]
    pub fn of<F: Function, A: Around<F>>() -> Self {
        // SAFETY: `Function` vouches that these are function pointers.
        let wrappers = unsafe {
            [
                erase(F::entry::<Lane<A, 0>>()),
                erase(F::entry::<Lane<A, 1>>()),
                erase(F::entry::<Lane<A, 2>>()),
                erase(F::entry::<Lane<A, 3>>()),
            ]
        };
        Self { site: F::site(), wrappers }
    }

    pub fn is_wrapper(&self, address: *mut c_void) -> bool {
        self.wrappers.iter().any(|&wrapper| wrapper as *mut c_void == address)
    }

    /// `None` if other addresses have every lane. `address` must be that of the function.
    #[inline(never)]
    pub fn wrapper_of(&self, address: *mut c_void) -> Option<*mut c_void> {
        if self.is_wrapper(address) {
            return Some(address);
        }
        for (lane, wrapper) in self.site.lanes.iter().zip(self.wrappers) {
            // Release for `Lane::handle`; Acquire for the thread that won this same exchange.
            let taken = lane.compare_exchange(ptr::null_mut(), address.cast(), AcqRel, Acquire);
            if taken.is_ok() || taken == Err(address.cast()) {
                return Some(wrapper as *mut c_void);
            }
        }
        None
    }

    /// Frees the lanes whose functions are gone, and so can no longer be called.
    pub fn forget_unless(&self, is_loaded: impl Fn(usize) -> bool) {
        for lane in &self.site.lanes {
            // Acquire and Release, for the exchange in `wrapper_of`.
            let address = lane.load(Acquire);
            if !address.is_null() && !is_loaded(address.addr()) {
                _ = lane.compare_exchange(address, ptr::null_mut(), AcqRel, Acquire);
            }
        }
    }
}

/// A function that runs `A` around the one at `address`, or `address` itself if other addresses have every lane.
///
/// # Safety
/// `address` is that of an `F`.
#[inline]
pub unsafe fn wrapper<F: Function, A: Around<F>>(address: *mut c_void) -> *mut c_void {
    Lanes::of::<F, A>().wrapper_of(address).unwrap_or(address)
}
