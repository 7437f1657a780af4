//! A layer's surroundings: other shared libraries, and switches in the environment.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use super::sys;
use crate::os::raw::restore;

/// False if the process surely has no recorder. Unlike a look-up by name, it reads only one word, which the
/// dynamic linker has filled.
#[inline(always)]
pub(crate) fn may_have_recorder() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        let address: usize;
        // SAFETY: it only reads this library's table of addresses.
        unsafe {
            std::arch::asm!(
                ".weak layergen_recorder_2",
                "mov {}, [rip + layergen_recorder_2@GOTPCREL]",
                out(reg) address,
                options(pure, readonly, nostack, preserves_flags)
            );
        }
        address != 0
    }
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// A layer is linked with `-z nodelete`, which has done it.
#[inline(always)]
pub(crate) fn stay_loaded() {}

/// Whether the variable is `1`. It allocates nothing.
pub fn is_one(variable: &CStr) -> bool {
    // SAFETY: `getenv` takes a C string, and gives null or a C string.
    unsafe {
        let value = sys::getenv(variable.as_ptr());
        !value.is_null() && CStr::from_ptr(value) == c"1"
    }
}

/// A shared library, open for good, whose symbols stay out of the global scope.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic linker's handles may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

/// Takes the error of a failed request away, or the program's next `dlerror` would report it.
fn checked(answer: *mut c_void) -> Option<NonNull<c_void>> {
    if answer.is_null() {
        sys::dlerror();
    }
    NonNull::new(answer)
}

impl Library {
    /// Opens a path, or a name, as a loader would. A library that is loaded already is found by its SONAME.
    ///
    /// # Safety
    /// The library's constructors are sound to run.
    pub unsafe fn open(file: impl AsRef<OsStr>) -> Option<Self> {
        let file = CString::new(file.as_ref().as_bytes()).ok()?;
        // SAFETY: the caller vouches for the constructors.
        checked(unsafe { sys::dlopen(file.as_ptr(), sys::RTLD_NOW) }).map(Self)
    }

    /// As [`Self::open`], but past a preloaded `dlopen`, which would put our layer in this file's place.
    ///
    /// # Safety
    /// The library's constructors are sound to run.
    pub unsafe fn open_exactly(file: impl AsRef<OsStr>) -> Option<Self> {
        let file = CString::new(file.as_ref().as_bytes()).ok()?;
        // SAFETY: the caller vouches for the constructors.
        checked(unsafe { sys::dlmopen(sys::LM_ID_BASE, file.as_ptr(), sys::RTLD_LAZY) }).map(Self)
    }

    /// Keeps a library that is loaded from ever being unloaded.
    pub fn keep_if_loaded(file: impl AsRef<OsStr>) {
        if let Ok(file) = CString::new(file.as_ref().as_bytes()) {
            // SAFETY: with this flag nothing is loaded, so no constructor runs.
            checked(unsafe { sys::dlopen(file.as_ptr(), sys::RTLD_LAZY | sys::RTLD_NOLOAD) });
        }
    }

    /// A function of the program or of a library in its global scope, such as a preloaded one.
    ///
    /// # Safety
    /// `P` is the function's pointer type.
    pub unsafe fn global<P: Copy>(name: &CStr) -> Option<P> {
        // SAFETY: a null handle stands for that scope, and the caller vouches for the type.
        unsafe { restore(checked(sys::dlsym(std::ptr::null_mut(), name.as_ptr()))?.as_ptr().cast()) }
    }

    /// # Safety
    /// `P` is the function's pointer type.
    pub unsafe fn function<P: Copy>(self, name: &CStr) -> Option<P> {
        // SAFETY: the library is never closed, and the caller vouches for the type.
        unsafe { restore(checked(sys::dlsym(self.0.as_ptr(), name.as_ptr()))?.as_ptr().cast()) }
    }

    /// The name under which `dlopen` finds this library again.
    pub fn path(self) -> Option<&'static CStr> {
        let mut map = std::ptr::null::<sys::LinkMap>();
        // SAFETY: this request writes a pointer to the library's entry, which lasts since the library is never closed.
        unsafe {
            sys::dlinfo(self.0.as_ptr(), sys::RTLD_DI_LINKMAP, (&raw mut map).cast());
            Some(CStr::from_ptr(map.as_ref()?.file))
        }
    }

    /// The file of the library or program that this code is linked into.
    pub fn own_file() -> Option<PathBuf> {
        Self::file_of(Self::own_file as *const c_void)
    }

    /// Keeps the library that this code is linked into from ever being unloaded.
    pub fn keep_own() {
        if let Some(file) = Self::own_file() {
            Self::keep_if_loaded(file);
        }
    }

    /// The file of the library or program that holds this address.
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "the address is only compared")]
    pub fn file_of(address: *const c_void) -> Option<PathBuf> {
        let mut info = MaybeUninit::<sys::DlInfo>::uninit();
        // SAFETY: on success `info` is filled, and names a file that is still loaded.
        let file = unsafe {
            if sys::dladdr(address, info.as_mut_ptr()) == 0 {
                return None;
            }
            CStr::from_ptr(info.assume_init().file)
        };
        Some(OsStr::from_bytes(file.to_bytes()).into())
    }

    /// The folder of [`Self::own_file`].
    pub fn own_folder() -> Option<PathBuf> {
        Self::own_file()?.parent().map(Path::to_owned)
    }
}
