//! A layer that wraps addresses one by one, so that a function may have several next functions at once.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use crate::dispatch::enter;
use crate::errno::KeptErrno;
use crate::function::{Api, Function, Visitor};
use crate::lazy::Lazy;
use crate::lookup::{Around, Lanes};
use crate::process::REGISTRY;
use crate::recording::Recorder;

pub struct Layer {
    schema: &'static str,
    list: fn() -> Vec<(&'static CStr, Lanes)>,
    /// The functions of the table that a loader passes, if there is one.
    pub(super) slots: &'static [&'static CStr],
    started: Lazy<Started>,
}

struct Started {
    functions: Vec<(&'static CStr, Lanes)>,
    recorder: Option<&'static Recorder>,
}

impl Layer {
    pub const fn new<A: Api>(schema: &'static str, slots: &'static [&'static CStr]) -> Self {
        Self { schema, list: list::<A>, slots, started: Lazy::new() }
    }

    fn start(&self) -> &Started {
        self.started.get_or_make(|| {
            let started = Started { functions: (self.list)(), recorder: Recorder::find(self.schema, None) };
            if let Some(recorder) = started.recorder {
                for (name, lanes) in &started.functions {
                    recorder.watch(name, lanes.site);
                }
            }
            started
        })
    }

    /// For a recorder to pass on, if there is one.
    pub(super) fn tell(&self, message: std::fmt::Arguments<'_>) {
        if let Some(recorder) = self.start().recorder {
            recorder.say(&message.to_string());
        }
    }

    /// `None` if the layer has no function of that name.
    ///
    /// # Safety
    /// `address` is that of the function of that name.
    pub(super) unsafe fn wrap(&self, name: &CStr, address: *mut c_void) -> Option<*mut c_void> {
        let Started { functions, recorder } = self.start();
        let (_, lanes) = functions.iter().find(|(known, _)| *known == name)?;
        if lanes.is_wrapper(address) {
            return Some(address);
        }
        let next = match recorder {
            // SAFETY: the caller vouches for the address.
            Some(recorder) => unsafe { (recorder.interpose)(recorder, name.as_ptr(), address) },
            None => address,
        };
        Some(lanes.wrapper_of(next).unwrap_or_else(|| {
            let name = name.to_string_lossy();
            self.tell(format_args!(
                "{name} has more than four addresses, and calls to the rest are not recorded"
            ));
            next
        }))
    }

    /// Puts wrappers into a table, in place. `names` has the function of each slot.
    ///
    /// # Safety
    /// `table` is null, or has a slot for each name that is null or holds the function of that name.
    pub unsafe fn wrap_table<T>(&self, table: *mut T, names: &[&CStr]) {
        if table.is_null() {
            return;
        }
        let _errno = KeptErrno::new();
        for (at, name) in names.iter().enumerate() {
            // SAFETY: the caller's contract.
            unsafe {
                let slot = table.cast::<*mut c_void>().add(at);
                if !slot.read().is_null()
                    && let Some(wrapper) = self.wrap(name, slot.read())
                {
                    slot.write(wrapper);
                }
            }
        }
    }

    /// Replaces what a look-up by name has found. A loader answers for its own slots, whose calls we see anyway.
    ///
    /// # Safety
    /// Each pointer is null or valid, and `*address` is null or the function of that name.
    pub unsafe fn wrap_found(&self, name: *const c_char, address: *mut *mut c_void) {
        // SAFETY: the caller's contract.
        unsafe {
            if name.is_null() || address.is_null() || address.read().is_null() {
                return;
            }
            let (name, _errno) = (CStr::from_ptr(name), KeptErrno::new());
            if self.slots.contains(&name) {
                return;
            }
            match self.wrap(name, address.read()) {
                Some(wrapper) => address.write(wrapper),
                None => self.tell(format_args!(
                    "the program looked up {}, whose calls cannot be recorded",
                    name.to_string_lossy()
                )),
            }
        }
    }

    /// Frees the wrappers of functions that are no longer loaded.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn forget_unless(&self, is_loaded: impl Fn(usize) -> bool) {
        for (_, lanes) in self.started.get().iter().flat_map(|started| &started.functions) {
            lanes.forget_unless(&is_loaded);
        }
    }
}

fn list<A: Api>() -> Vec<(&'static CStr, Lanes)> {
    struct List(Vec<(&'static CStr, Lanes)>);
    impl Visitor for List {
        fn visit<F: Function>(&mut self) {
            self.0.push((F::NAME, Lanes::of::<F, TraceAndRecord>()));
        }
    }
    let mut list = List(Vec::new());
    A::visit(&mut list);
    list.0
}

/// Tracers first, and beneath them the recorder, which also sees nested calls.
struct TraceAndRecord;

impl<F: Function> Around<F> for TraceAndRecord {
    #[inline(never)]
    unsafe fn call(next: F::Pointer, mut call: F) -> F::Output {
        let call = &raw mut call;
        // SAFETY: the caller's contract. `call` is live until we return, and is only used through this pointer.
        unsafe {
            let mut params = F::params(call);
            let params = (&raw mut params).cast::<c_void>();
            let driver = move || record(next, call, params);
            if REGISTRY.any_enabled() { trace::<F>(params, &driver) } else { driver() }
        }
    }
}

/// # Safety
/// `params` are those of a call to `F`.
#[cold]
unsafe fn trace<F: Function>(params: *mut c_void, driver: &dyn Fn() -> F::Output) -> F::Output {
    let mut errno = KeptErrno::new();
    // SAFETY: the subscribers of `F`'s site have `F`'s callback type.
    unsafe { enter(F::site(), params, &mut || errno.around(driver)) }
}

/// # Safety
/// `call` is live and keeps the function's contract, and `params` points to its arguments.
#[inline(always)]
unsafe fn record<F: Function>(next: F::Pointer, call: *mut F, params: *mut c_void) -> F::Output {
    // SAFETY: the caller's contract. A status parameter is a pointer to an integer, for which `own_status` has room.
    unsafe {
        let Some(recorder) = Recorder::of(F::site()) else { return call.read().forward(next) };
        let mut own_status = 0u64;
        let frame = (&raw const own_status).addr();
        (recorder.begin)(recorder, frame, F::INDEX, params);
        let (mut status, mut passed) = (ptr::null_mut(), call.read());
        if let Some(place) = F::STATUS {
            let (argument, original) = (params.cast::<*mut *mut c_void>().add(place).read(), passed);
            if argument.read().is_null() {
                argument.write((&raw mut own_status).cast());
            }
            status = argument.read();
            passed = call.replace(original);
        }
        let result = passed.forward(next);
        (recorder.end)(recorder, frame, (&raw const result).cast(), status);
        result
    }
}
