//! Function pointers whose type is known elsewhere.

/// Any function pointer.
pub type RawFn = unsafe extern "C-unwind" fn();

/// The kind of register that a value travels in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Also a pointer.
    Integer,
    /// A `float` or a `double`.
    Float,
}

/// # Safety
/// `P` is a function pointer type.
#[inline(always)]
pub unsafe fn erase<P: Copy>(pointer: P) -> RawFn {
    const { assert!(size_of::<P>() == size_of::<RawFn>()) };
    // SAFETY: all function pointers are laid out alike.
    unsafe { std::mem::transmute_copy(&pointer) }
}

/// # Safety
/// `P` is a function pointer type, and `address` is null or such a function.
#[inline(always)]
pub unsafe fn restore<P: Copy>(address: *mut ()) -> Option<P> {
    const { assert!(size_of::<Option<P>>() == size_of::<*mut ()>()) };
    // SAFETY: an optional function pointer is an address, with null for `None`.
    unsafe { std::mem::transmute_copy(&address) }
}
