//! How generated code describes an API to the runtime.

use std::ffi::CStr;
use std::fmt::Debug;

use super::place::Place;
use super::site::{Next, Site};
use crate::os::Class;

/// One function of an API. The implementing struct holds a call's arguments.
///
/// # Safety
/// Only generated code implements this. `Pointer` is the function's C pointer
/// type, `Params` is one pointer to each argument, and zeroes are a valid `Output`.
pub unsafe trait Function: Copy + Debug + 'static {
    /// The C function pointer type.
    type Pointer: Copy;
    /// What a C callback receives.
    type Params;
    /// The return type.
    type Output: Copy + Debug;

    /// The C name.
    const NAME: &'static CStr;
    /// The function's place among the traced functions of its layer.
    #[doc(hidden)]
    const INDEX: usize;
    /// The export that registers a C callback for it, if the layer has one.
    #[doc(hidden)]
    const SETTER: Option<&'static CStr>;
    /// Its slot, if it has one in a table that a loader hands out.
    #[doc(hidden)]
    const PLACE: Option<Place> = None;
    /// The place of the parameter through which it may write its status.
    #[doc(hidden)]
    const STATUS: Option<usize> = None;
    /// The names of its parameters between commas, where a running library has to confirm them.
    #[doc(hidden)]
    const PARAMETERS: &'static str = "";
    /// If it is variadic. `Pointer` then has only the fixed parameters, and is never called.
    #[doc(hidden)]
    const VARIADIC: Option<Variadic> = None;
    /// Whether a library only reports its calls to the layer.
    #[doc(hidden)]
    const IS_REPORTED: bool = false;
    /// Whether `forward` wraps functions that a call hands out, and so must run even with no tracer.
    #[doc(hidden)]
    const HANDS_OUT: bool = false;
    /// What a call returns when there is no next function.
    #[doc(hidden)]
    const UNSUPPORTED: Self::Output;

    #[doc(hidden)]
    fn site() -> &'static Site;

    #[doc(hidden)]
    fn next() -> &'static Next;

    /// A C function that hands its arguments to `H`.
    #[doc(hidden)]
    fn entry<H: Handler<Self>>() -> Self::Pointer;

    /// # Safety
    /// `call` points to a live value.
    #[doc(hidden)]
    unsafe fn params(call: *mut Self) -> Self::Params;

    /// Copies the arguments that a C callback was given.
    ///
    /// # Safety
    /// `params` belongs to a call in progress.
    unsafe fn read(params: &Self::Params) -> Self;

    /// Makes the call.
    ///
    /// # Safety
    /// The arguments keep the function's contract.
    unsafe fn forward(self, next: Self::Pointer) -> Self::Output;
}

/// Where a variadic function has its fixed arguments and its result.
#[derive(Clone, Copy)]
pub struct Variadic {
    pub fixed: &'static [Class],
    pub result: Option<Class>,
}

/// The body of a [`Function::entry`].
pub trait Handler<F: Function> {
    /// # Safety
    /// The arguments keep the function's contract.
    unsafe fn handle(call: F) -> F::Output;
}

/// All the traced functions of a generated layer.
pub trait Api {
    /// Shows each function to `visitor`.
    fn visit(visitor: &mut impl Visitor);
}

/// Something to do for each function of an [`Api`].
pub trait Visitor {
    /// Called once for `F`.
    fn visit<F: Function>(&mut self);
}

/// Null, or whatever else zeroes are as the function's result.
pub const fn zeroed<F: Function>() -> F::Output {
    // SAFETY: `Function` vouches that this is a valid value.
    unsafe { std::mem::zeroed() }
}

/// The bits of a bit-field, counted from the lowest of the first byte.
pub fn bits(bytes: &[u8], first: u32, count: u32) -> u64 {
    let word = bytes.iter().take(9).rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
    (word >> first) as u64 & u64::MAX >> (64 - count)
}
