//! Callbacks by the names of functions, and one callback for all of them.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use super::call::{Callback, VoidCallback};
use super::control;
use super::error::Error;
use super::function::{Api, Function, Visitor};
use super::process::registry;
use super::site::{Change, Phase, Site, TracerId, UserData};
use crate::os::{RawFn, erase};

/// `(name, params, result, pTracerUserData, ppTracerInstanceUserData)`. Only an epilogue may have a result.
pub type AnyCallback =
    unsafe extern "C-unwind" fn(*const c_char, *mut c_void, *const c_void, *mut c_void, *mut *mut c_void);

struct Listed {
    name: &'static CStr,
    site: &'static Site,
    /// A callback of the function's type, which takes a [`Relay`] for its user data.
    relay: RawFn,
}

struct List(Vec<Listed>);

impl List {
    #[inline(never)]
    fn of<A: Api>() -> Vec<Listed> {
        let mut all = Self(Vec::new());
        A::visit(&mut all);
        all.0
    }

    /// Out of line, since there is a call for each function of the API.
    #[inline(never)]
    fn add(&mut self, name: *const c_char, site: &'static Site, relay: RawFn) {
        // SAFETY: it is a function's static name.
        self.0.push(Listed { name: unsafe { CStr::from_ptr(name) }, site, relay });
    }
}

impl Visitor for List {
    #[inline]
    fn visit<F: Function>(&mut self) {
        // SAFETY: both are function pointers.
        let relay = unsafe {
            match size_of::<F::Output>() {
                0 => erase(relay_void as VoidCallback),
                _ => erase(relay::<F::Output> as Callback<F::Output>),
            }
        };
        self.add(F::NAME.as_ptr(), F::site(), relay);
    }
}

struct Relay {
    name: &'static CStr,
    phase: Phase,
    callback: AnyCallback,
    user_data: UserData,
}

unsafe extern "C-unwind" fn relay<R>(
    params: *mut c_void,
    result: R,
    relay: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: the callback was registered with a relay, which its tracer keeps.
    unsafe {
        let Relay { name, phase, callback, user_data } = *relay.cast();
        let has_result = phase == Phase::Epilogue && size_of::<R>() > 0;
        let result = if has_result { &raw const result } else { ptr::null() };
        callback(name.as_ptr(), params, result.cast(), user_data.0, instance);
    }
}

unsafe extern "C-unwind" fn relay_void(params: *mut c_void, data: *mut c_void, instance: *mut *mut c_void) {
    // SAFETY: as in `relay`.
    unsafe { relay(params, (), data, instance) }
}

/// Sets or clears one phase of every function.
///
/// # Safety
/// The callback may be called until the tracer is destroyed.
pub unsafe fn register_all<A: Api>(
    tracer: *mut c_void,
    when: u32,
    callback: Option<AnyCallback>,
) -> Result<(), Error> {
    let (id, phase, functions) = (TracerId::from_handle(tracer), control::phase(when)?, List::of::<A>());
    let mut changes = Vec::from_iter(functions.iter().map(|function| Change::new(function.site, None)));
    if let Some(callback) = callback {
        registry()?.keep(id, |user_data| {
            let relays = Vec::from_iter(functions.iter().map(|it| Relay {
                name: it.name,
                phase,
                callback,
                user_data,
            }));
            for ((change, function), relay) in changes.iter_mut().zip(&functions).zip(&relays) {
                change.callback = Some(function.relay);
                change.own_data = Some(UserData(ptr::from_ref(relay).cast_mut().cast()));
            }
            relays
        })?;
    }
    registry()?.set_callbacks(id, phase, &changes)
}

/// Sets or clears one callback.
///
/// # Safety
/// `name` is null or a C string, and `callback` has the callback type of the function of that name.
pub unsafe fn register<A: Api>(
    tracer: *mut c_void,
    name: *const c_char,
    when: u32,
    callback: Option<RawFn>,
) -> Result<(), Error> {
    if name.is_null() {
        return Err(Error::NullPointer);
    }
    // SAFETY: the caller's contract.
    unsafe {
        let function = List::of::<A>().into_iter().find(|function| function.name == CStr::from_ptr(name));
        control::register(tracer, function.ok_or(Error::Unsupported)?.site, when, callback)
    }
}

/// The number of an outcome in the header of a layer that has no tracer API of its own.
pub fn code(outcome: Result<(), Error>) -> u32 {
    match outcome {
        Ok(()) => 0,
        Err(Error::NullPointer) => 1,
        Err(Error::InvalidHandle) => 2,
        Err(Error::InvalidArgument) => 3,
        Err(Error::InUse) => 4,
        Err(Error::Unsupported | Error::UnsupportedVersion) => 5,
    }
}

/// Exports the tracer API that every layer has. With `all`, also what Level Zero's own has.
#[doc(hidden)]
#[macro_export]
macro_rules! tracer_exports {
    ($prefix:literal, $api:ty, $status:path, $code:ty) => {
        const _: () = {
            use ::std::ffi::c_void;

            #[unsafe(export_name = concat!($prefix, "RegisterAllCallback"))]
            unsafe extern "C" fn register_all(
                tracer: *mut c_void,
                phase: u32,
                callback: Option<$crate::named::AnyCallback>,
            ) -> $code {
                // SAFETY: the tool keeps this function's contract.
                $status(unsafe { $crate::named::register_all::<$api>(tracer, phase, callback) })
            }

            #[unsafe(export_name = concat!($prefix, "AnswerCall"))]
            unsafe extern "C" fn answer(result: *const c_void, size: usize) -> $code {
                // SAFETY: the tool keeps this function's contract.
                $status(unsafe { $crate::control::answer(result, size) })
            }
        };
    };
    (all $prefix:literal, $api:ty) => {
        $crate::tracer_exports!($prefix, $api, $crate::named::code, u32);

        const _: () = {
            use ::std::ffi::{c_char, c_void};

            use $crate::control;
            use $crate::named::code;

            /// The descriptor starts with the user data.
            #[unsafe(export_name = concat!($prefix, "Create"))]
            unsafe extern "C" fn create(descriptor: Option<&*mut c_void>, tracer: *mut *mut c_void) -> u32 {
                // Threads that end later run this library's code, so a `dlclose` must not unmap it.
                $crate::Library::keep_own();
                // SAFETY: the tool passes null, or a place for the handle.
                code(unsafe { control::create(descriptor.copied(), tracer) })
            }

            #[unsafe(export_name = concat!($prefix, "Destroy"))]
            extern "C" fn destroy(tracer: *mut c_void) -> u32 {
                code(control::destroy(tracer))
            }

            #[unsafe(export_name = concat!($prefix, "SetEnabled"))]
            extern "C" fn set_enabled(tracer: *mut c_void, enable: u8) -> u32 {
                code(control::set_enabled(tracer, enable != 0))
            }

            #[unsafe(export_name = concat!($prefix, "ResetAllCallbacks"))]
            extern "C" fn reset(tracer: *mut c_void) -> u32 {
                code(control::reset(tracer))
            }

            #[unsafe(export_name = concat!($prefix, "RegisterCallback"))]
            unsafe extern "C" fn register(
                tracer: *mut c_void,
                name: *const c_char,
                phase: u32,
                callback: Option<$crate::RawFn>,
            ) -> u32 {
                // SAFETY: the header's setters pass a name, and a callback of that function's type.
                code(unsafe { $crate::named::register::<$api>(tracer, name, phase, callback) })
            }
        };
    };
}
