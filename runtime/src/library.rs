//! A layer's surroundings: other shared libraries, and switches in the environment.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use crate::function::restore;
use crate::sys;

/// Whether the variable is `1`, the only spelling that Intel's loader takes for its own.
pub fn switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

/// A shared library, open for good, whose symbols stay out of the global scope.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic linker's handles may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Opens a path, or a name. A library that is loaded already is found by its SONAME.
    ///
    /// # Safety
    /// The library's constructors are sound to run.
    pub unsafe fn open(file: impl AsRef<OsStr>) -> Option<Self> {
        let file = CString::new(file.as_ref().as_bytes()).ok()?;
        // SAFETY: the caller's contract.
        NonNull::new(unsafe { sys::dlopen(file.as_ptr(), sys::RTLD_NOW) }).map(Self)
    }

    /// Keeps a library that is loaded from ever being unloaded.
    pub fn keep_if_loaded(file: &str) {
        if let Ok(file) = CString::new(file) {
            // SAFETY: with this flag nothing is loaded, so no constructor runs.
            unsafe { sys::dlopen(file.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD) };
        }
    }

    /// The program and the libraries in its global scope, preloaded ones among them.
    pub fn global() -> Option<Self> {
        // SAFETY: a null name loads nothing.
        NonNull::new(unsafe { sys::dlopen(std::ptr::null(), sys::RTLD_NOW) }).map(Self)
    }

    /// # Safety
    /// `P` is the function's pointer type.
    pub unsafe fn function<P: Copy>(self, name: &CStr) -> Option<P> {
        // SAFETY: the library is never closed; the rest is the caller's contract.
        unsafe { restore(sys::dlsym(self.0.as_ptr(), name.as_ptr()).cast()) }
    }

    /// The folder of the library that this code is linked into.
    pub fn own_folder() -> Option<PathBuf> {
        let mut info = MaybeUninit::<sys::DlInfo>::uninit();
        // SAFETY: on success `info` is filled, and names a file that is still loaded.
        let file = unsafe {
            let found = sys::dladdr(Self::own_folder as *const c_void, info.as_mut_ptr()) != 0;
            found.then(|| CStr::from_ptr(info.assume_init().file))?
        };
        Path::new(OsStr::from_bytes(file.to_bytes())).parent().map(Path::to_owned)
    }
}
