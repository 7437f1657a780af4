//! Finds the function that the dynamic linker would have given a caller, had the layer not been there.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::elf::{self, Object};
use crate::os::restore;
use crate::os::sys;

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The `dlsym` after ours, which may be another layer's.
pub(super) fn real_dlsym() -> Dlsym {
    /// Relaxed, no partner: every thread stores the same address.
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: every glibc for x86-64 has `dlsym` in this version, and so there is a next one.
    unsafe {
        if NEXT.load(Relaxed).is_null() {
            let address = sys::dlvsym(sys::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
            let glibcs: Dlsym = restore(address.cast()).unwrap_unchecked();
            NEXT.store(glibcs(sys::RTLD_NEXT, c"dlsym".as_ptr()), Relaxed);
        }
        restore(NEXT.load(Relaxed).cast()).unwrap_unchecked()
    }
}

pub(super) fn real_dlclose() -> unsafe extern "C" fn(*mut c_void) -> c_int {
    // SAFETY: the C library has this function, with this type.
    unsafe { restore(real_dlsym()(sys::RTLD_NEXT, c"dlclose".as_ptr()).cast()).unwrap_unchecked() }
}

pub(super) fn is_ours(address: usize) -> bool {
    elf::at(is_ours as *const () as usize, |own| own.addresses().contains(&address)) == Some(true)
}

/// An object that refers to a symbol.
#[derive(Default)]
pub(super) struct Caller {
    /// Empty for the program itself.
    path: CString,
    pub version: Option<CString>,
}

impl Caller {
    /// The object that holds this address.
    pub fn at(address: usize, name: &CStr) -> Self {
        let describe = |object: &Object| Self::of(object, name).unwrap_or(Self::named(object.path()));
        elf::at(address, describe).unwrap_or_default()
    }

    /// The object whose reference has led to a call that returns to this address. After a tail call or
    /// a call through a pointer that object is unknown, and the first one with such a reference stands in.
    pub fn behind(address: usize, name: &CStr) -> Self {
        let direct = elf::at(address, |object| Self::of(object, name)).flatten();
        direct.or_else(|| elf::find(|object| Self::of(object, name))).unwrap_or(Self::at(address, name))
    }

    pub fn named(path: &CStr) -> Self {
        Self { path: path.into(), version: None }
    }

    fn of(object: &Object, name: &CStr) -> Option<Self> {
        Some(Self { version: object.import(name)?.version.map(CString::from), path: object.path().into() })
    }

    /// Searches the global scope behind the layer, and then this object's own libraries.
    pub fn find(&self, name: &CStr, version: Option<&CStr>) -> Option<*mut c_void> {
        let look = |handle| {
            // SAFETY: the handle is open, and the names are C strings.
            let address = unsafe {
                match version {
                    Some(version) => sys::dlvsym(handle, name.as_ptr(), version.as_ptr()),
                    None => real_dlsym()(handle, name.as_ptr()),
                }
            };
            // The program's next `dlerror` must not report our failure.
            sys::dlerror();
            if address.is_null() { None } else { Some(address) }
        };
        let global = look(sys::RTLD_NEXT);
        if global.is_some() || self.path.is_empty() {
            return global;
        }
        // SAFETY: with this flag nothing is loaded, and the handle is closed once.
        unsafe {
            let handle = sys::dlopen(self.path.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD);
            if handle.is_null() {
                sys::dlerror();
                return None;
            }
            let address = look(handle);
            real_dlclose()(handle);
            address
        }
    }
}
