//! A tiny API, described to the runtime by hand as generated code would describe it.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::ffi::{CStr, c_void};
use std::ptr;

use layergen_runtime::table::{AllNext, Next, Slot, Version, fill};
use layergen_runtime::{Error, Function, Handler, Phase, Site, control, erase, route};

pub type Pointer = unsafe extern "C-unwind" fn(u32) -> u32;
pub type Callback = unsafe extern "C-unwind" fn(*mut *mut u32, u32, *mut c_void, *mut *mut c_void);

/// Tests share the process's registry, so each takes functions `N` of its own.
#[derive(Clone, Copy, Debug)]
pub struct Double<const N: usize> {
    pub value: u32,
}

static SITES: [Site; 16] = [const { Site::new() }; _];

// SAFETY: the types are as the trait asks, and zero is a `u32`.
unsafe impl<const N: usize> Function for Double<N> {
    type Pointer = Pointer;
    type Params = *mut u32;
    type Output = u32;

    const NAME: &'static CStr = c"double";
    /// Functions 8 and up stand for a second API, which numbers its own from zero.
    const INDEX: usize = N % 8;
    const SETTER: Option<&'static CStr> = None;
    const UNSUPPORTED: u32 = u32::MAX;

    fn next() -> &'static Next {
        static ALL: AllNext<16> = AllNext::new();
        &ALL.0[N]
    }

    fn site() -> &'static Site {
        &SITES[N]
    }

    fn entry<H: Handler<Self>>() -> Pointer {
        extern "C-unwind" fn entry<const N: usize, H: Handler<Double<N>>>(value: u32) -> u32 {
            // SAFETY: any value will do.
            unsafe { H::handle(Double { value }) }
        }
        entry::<N, H>
    }

    unsafe fn params(call: *mut Self) -> *mut u32 {
        // SAFETY: the caller's contract.
        unsafe { &raw mut (*call).value }
    }

    unsafe fn read(params: &*mut u32) -> Self {
        // SAFETY: the caller's contract.
        Self { value: unsafe { **params } }
    }

    unsafe fn forward(self, next: Pointer) -> u32 {
        // SAFETY: the caller's contract.
        unsafe { next(self.value) }
    }
}

/// The wrapper of function `N`.
pub extern "C-unwind" fn call<const N: usize>(value: u32) -> u32 {
    // SAFETY: any value will do.
    unsafe { route::<Double<N>>()(value) }
}

/// Makes `driver` the next function of [`call`].
pub fn install<const N: usize>(driver: Pointer) {
    let (version, mut table) = (Version::new(1, 0), [driver]);
    // SAFETY: the table has that one slot.
    unsafe {
        fill(version, version, &raw mut table, None, |table| table.put(Slot::wrap::<Double<N>>(0, call::<N>)))
    }
    .unwrap();
}

pub extern "C-unwind" fn double(value: u32) -> u32 {
    value * 2
}

/// A tracer whose user data is a number.
pub fn create(label: usize) -> *mut c_void {
    let mut tracer = ptr::null_mut();
    // SAFETY: `tracer` is writable.
    unsafe { control::create(Some(ptr::without_provenance_mut(label)), &raw mut tracer) }.unwrap();
    tracer
}

pub fn register(
    tracer: *mut c_void,
    function: usize,
    phase: Phase,
    callback: Option<Callback>,
) -> Result<(), Error> {
    // SAFETY: every site is a `Double`'s, and this is its callback type.
    unsafe { control::register(tracer, &SITES[function], phase as u32, callback.map(|f| erase(f))) }
}
