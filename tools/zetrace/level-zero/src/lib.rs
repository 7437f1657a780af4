//! The calls that zetrace makes itself. Whoever uses them first says where the functions are.

#![cfg(target_os = "linux")]

pub mod metrics;

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use ze_tracing::rt::{self, Api, Function, Library, RawFn, Visitor};
use ze_tracing::{ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, ZE_RESULT_SUCCESS, ze_result_t};
use zetrace_format::schema::Schema;

/// The loader's SONAME.
pub const LOADER: &str = "libze_loader.so.1";

/// A value, or the call that did not give it.
pub type Outcome<T = ()> = Result<T, Failure>;

/// A call that did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What was called.
    pub function: &'static CStr,
    /// What it returned.
    pub result: ze_result_t,
}

impl Failure {
    /// Such as "zeInit gave ZE_RESULT_ERROR_UNINITIALIZED".
    pub fn describe(self, schema: &Schema) -> String {
        let (function, code) = (self.function.to_string_lossy(), self.result.0);
        match schema.status_name(code.into()) {
            Some(name) => format!("{function} gave {name}"),
            None => format!("{function} gave {code:#x}"),
        }
    }
}

const CAPACITY: usize = 1024;
/// By `Function::INDEX`.
static ADDRESSES: [AtomicPtr<()>; CAPACITY] = [const { AtomicPtr::new(ptr::null_mut()) }; CAPACITY];

/// Sends later calls of a function to `address`.
///
/// # Safety
/// `address` is null, or the function whose `Function::INDEX` is `index`.
pub unsafe fn bind(index: usize, address: *mut ()) {
    // Release, for the Acquire in `address`.
    ADDRESSES[index].store(address, Release);
}

/// Opens the loader, and sends every call to it.
pub fn bind_to_loader() -> Option<()> {
    struct Binder(Library);
    impl Visitor for Binder {
        fn visit<F: Function>(&mut self) {
            // SAFETY: the loader's export of this name is that function.
            unsafe {
                bind(F::INDEX, self.0.function::<RawFn>(F::NAME).map_or(ptr::null_mut(), |it| it as *mut ()))
            };
        }
    }
    // SAFETY: any Level Zero program runs the loader's constructors.
    ze_tracing::Api::visit(&mut Binder(unsafe { Library::open(LOADER) }?));
    Some(())
}

/// Where calls of `F` go.
pub fn address<F: Function>() -> Option<F::Pointer> {
    const { assert!(F::INDEX < CAPACITY) };
    // Acquire, for the Release in `bind`.
    // SAFETY: `bind` was given null or an `F`.
    unsafe { rt::restore(ADDRESSES[F::INDEX].load(Acquire)) }
}

/// Makes a call. A function that is not bound is an unsupported feature.
///
/// # Safety
/// The arguments keep the function's contract.
pub unsafe fn call<F: Function<Output = ze_result_t>>(arguments: F) -> Outcome {
    let result = match address::<F>() {
        // SAFETY: the caller vouches for the arguments.
        Some(function) => unsafe { arguments.forward(function) },
        None => ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
    };
    if result == ZE_RESULT_SUCCESS { Ok(()) } else { Err(Failure { function: F::NAME, result }) }
}

/// Makes a call that writes one value, and returns it.
///
/// # Safety
/// As for [`call`], given a place for the value.
pub unsafe fn fetch<T: Default, F: Function<Output = ze_result_t>>(
    ask: impl FnOnce(*mut T) -> F,
) -> Outcome<T> {
    // SAFETY: the caller's contract.
    unsafe { fill(T::default(), ask) }
}

/// As [`fetch`], for a structure whose header must be set first.
///
/// # Safety
/// As for [`fetch`].
pub unsafe fn fill<T, F: Function<Output = ze_result_t>>(
    mut value: T,
    ask: impl FnOnce(*mut T) -> F,
) -> Outcome<T> {
    // SAFETY: the caller's contract.
    unsafe { call(ask(&raw mut value)) }.map(|()| value)
}

/// Asks for a count, and then for that many items.
///
/// # Safety
/// As for [`call`], given a count and either null or an array of that length.
pub unsafe fn list<N, T, F>(ask: impl Fn(*mut N, *mut T) -> F) -> Outcome<Vec<T>>
where
    N: Copy + Default + TryInto<usize>,
    T: Clone + Default,
    F: Function<Output = ze_result_t>,
{
    let length = |count: N| count.try_into().unwrap_or(0);
    // SAFETY: the caller's contract.
    let count = unsafe { fetch(|count| ask(count, ptr::null_mut())) }?;
    let mut items = vec![T::default(); length(count)];
    if !items.is_empty() {
        // SAFETY: as above.
        let count = unsafe { fill(count, |count| ask(count, items.as_mut_ptr())) }?;
        items.truncate(length(count));
    }
    Ok(items)
}

/// A fixed-size C string in a structure.
pub fn text(field: &[c_char]) -> String {
    let bytes: Vec<u8> = field.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
