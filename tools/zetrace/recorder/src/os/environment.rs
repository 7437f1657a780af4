//! The environment as it is, past the recorder's own `getenv`.

use std::ffi::{CStr, c_char};

/// Null, or C strings up to a null.
pub type Variables = *const *const c_char;

unsafe extern "C" {
    static environ: Variables;
}

pub fn own() -> Variables {
    // SAFETY: the C library keeps this pointer.
    unsafe { environ }
}

/// The value lasts as one from `getenv` does.
pub fn get(name: &[u8]) -> Option<&'static CStr> {
    // SAFETY: the C library keeps the list.
    unsafe { find(own(), name) }
}

/// # Safety
/// The variables are as their type says, and outlive the result.
pub unsafe fn find<'a>(mut variables: Variables, name: &[u8]) -> Option<&'a CStr> {
    // SAFETY: the caller's contract. No byte is read past the first that differs, and a name has no zero.
    unsafe {
        while !name.is_empty() && !variables.is_null() && !variables.read().is_null() {
            let entry = variables.read().cast::<u8>();
            if name.iter().chain(b"=").enumerate().all(|(place, &byte)| entry.add(place).read() == byte) {
                return Some(CStr::from_ptr(entry.add(name.len() + 1).cast()));
            }
            variables = variables.add(1);
        }
    }
    None
}
