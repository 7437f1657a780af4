//! Wrappers for functions that a program looks up by name.
//!
//! A C function pointer carries no context, so each address that a name
//! resolves to needs a wrapper of its own. Every function has a few: its lanes.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::dispatch::trace_via;
use crate::function::{Api, Function, Handler, RawFn, Visitor, erase, restore};
use crate::site::{LOOKUP_LANES, Site};

struct Lane<const N: usize>;

impl<F: Function, const N: usize> Handler<F> for Lane<N> {
    #[inline(always)]
    unsafe fn handle(call: F) -> F::Output {
        // Acquire, for the exchange in `choose_lane`.
        let address = F::site().lanes[N].load(Acquire);
        // SAFETY: a lane's wrapper is handed out only after the lane got the
        // address of an `F`. The rest is the caller's contract.
        unsafe { trace_via(restore(address).unwrap_unchecked(), call) }
    }
}

struct Search<'name> {
    name: &'name CStr,
    address: *mut c_void,
}

impl Search<'_> {
    #[inline(never)]
    fn is(&self, name: &CStr) -> bool {
        self.name == name
    }

    /// With every lane taken by other addresses, the address stays as it is.
    #[inline(never)]
    fn choose_lane(&mut self, site: &Site, wrappers: [RawFn; LOOKUP_LANES]) {
        let address = self.address.cast::<()>();
        if wrappers.iter().any(|&wrapper| wrapper as *mut () == address) {
            return;
        }
        for (lane, wrapper) in site.lanes.iter().zip(wrappers) {
            // Release for `Lane::handle`; Acquire for the thread that won this same exchange.
            let taken = lane.compare_exchange(ptr::null_mut(), address, AcqRel, Acquire);
            if taken.err().is_none_or(|held| held == address) {
                self.address = wrapper as *mut c_void;
                return;
            }
        }
    }
}

impl Visitor for Search<'_> {
    #[inline]
    fn visit<F: Function>(&mut self) {
        if self.is(F::NAME) {
            // SAFETY: `Function` vouches that these are function pointers.
            let wrappers = unsafe {
                [
                    erase(F::entry::<Lane<0>>()),
                    erase(F::entry::<Lane<1>>()),
                    erase(F::entry::<Lane<2>>()),
                    erase(F::entry::<Lane<3>>()),
                ]
            };
            self.choose_lane(F::site(), wrappers);
        }
    }
}

/// Replaces `*address` by a wrapper, if `A` has a function of that name and the switch, if any, is on.
///
/// # Safety
/// Each pointer is null or valid, and `*address` is null or the function of that name.
pub unsafe fn wrap<A: Api>(switch: Option<&str>, name: *const c_char, address: *mut *mut c_void) {
    // SAFETY: the caller's contract.
    if let Some(address) = unsafe { address.as_mut() }
        && !address.is_null()
        && !name.is_null()
        && switch.is_none_or(crate::switched_on)
    {
        // SAFETY: the caller's contract.
        let mut search = Search { name: unsafe { CStr::from_ptr(name) }, address: *address };
        A::visit(&mut search);
        *address = search.address;
    }
}
