//! Wrappers for functions that a program looks up by name.
//!
//! A C function pointer carries no context, so each address that a name
//! resolves to needs a wrapper of its own. Every function has a few: its lanes.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::dispatch::trace_via;
use crate::function::{Api, Function, Handler, Visitor};
use crate::library::is_one;
use crate::raw::{RawFn, erase, restore};
use crate::site::{LOOKUP_LANES, Site};

/// The body of a wrapper around a looked-up function.
pub trait Around<F: Function> {
    /// # Safety
    /// The arguments keep the function's contract.
    unsafe fn call(next: F::Pointer, call: F) -> F::Output;
}

struct Trace;

impl<F: Function> Around<F> for Trace {
    #[inline(always)]
    unsafe fn call(next: F::Pointer, call: F) -> F::Output {
        // SAFETY: the caller vouches for the arguments.
        unsafe { trace_via(call, next) }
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
    wrappers: [RawFn; LOOKUP_LANES],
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
    #[cfg(target_arch = "x86_64")]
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

struct Search<'name> {
    name: &'name CStr,
    /// Of the function of that name.
    address: *mut c_void,
}

impl Search<'_> {
    /// Takes all that it needs in registers, since there is a call for each function of the API.
    #[inline(never)]
    fn offer(&mut self, site: &'static Site, a: RawFn, b: RawFn, c: RawFn, d: RawFn) {
        self.address =
            Lanes { site, wrappers: [a, b, c, d] }.wrapper_of(self.address).unwrap_or(self.address);
    }

    #[inline(never)]
    fn is(&self, name: &CStr) -> bool {
        self.name == name
    }
}

impl Visitor for Search<'_> {
    #[inline]
    fn visit<F: Function>(&mut self) {
        if self.is(F::NAME) {
            let Lanes { site, wrappers: [a, b, c, d] } = Lanes::of::<F, Trace>();
            self.offer(site, a, b, c, d);
        }
    }
}

/// Replaces `*address` by a wrapper, if `A` has a function of that name and the switch, if any, is on.
///
/// # Safety
/// Each pointer is null or valid, and `*address` is null or the function of that name.
pub unsafe fn wrap<A: Api>(switch: Option<&CStr>, name: *const c_char, address: *mut *mut c_void) {
    // SAFETY: the caller's contract.
    if let Some(address) = unsafe { address.as_mut() }
        && !address.is_null()
        && !name.is_null()
        && switch.is_none_or(is_one)
    {
        // SAFETY: the caller's contract.
        let mut search = Search { name: unsafe { CStr::from_ptr(name) }, address: *address };
        A::visit(&mut search);
        *address = search.address;
    }
}
