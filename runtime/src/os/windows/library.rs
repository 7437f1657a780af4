//! A layer's surroundings: other DLLs, and switches in the environment.

use std::ffi::{CStr, OsStr, OsString, c_void};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::errno::KeptErrno;
use super::sys;
use crate::os::raw::restore;

/// In UTF-16 units.
const LONGEST_PATH: usize = 1 << 15;

/// A recorder would have to be preloaded.
pub(crate) fn may_have_recorder() -> bool {
    false
}

/// A loader frees its layers at teardown, while other threads may still be inside.
pub(crate) fn stay_loaded() {
    /// Relaxed, no partner: it only spares a call.
    static IS_PINNED: AtomicBool = AtomicBool::new(false);
    if !IS_PINNED.load(Relaxed) {
        Library::keep_own();
        IS_PINNED.store(true, Relaxed);
    }
}

/// Whether the variable is `1`. It allocates nothing.
pub fn is_one(variable: &CStr) -> bool {
    let (_errno, mut value) = (KeptErrno::new(), [0; 2]);
    // SAFETY: the name is a C string, and the value has that room.
    unsafe { sys::GetEnvironmentVariableA(variable.as_ptr(), value.as_mut_ptr(), 2) == 1 && value[0] == b'1' }
}

/// A DLL, open for good.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: a module's handle may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

fn wide(text: &OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

/// A module that is loaded. `flags` say whether `name` is a text or an address.
///
/// # Safety
/// A text ends with a zero.
unsafe fn loaded(flags: u32, name: *const u16) -> Option<Library> {
    let (_errno, mut module) = (KeptErrno::new(), ptr::null_mut());
    // SAFETY: the caller's contract.
    unsafe { sys::GetModuleHandleExW(flags, name, &mut module) };
    NonNull::new(module).map(Library)
}

impl Library {
    /// Opens a path. A bare name finds only a library that is loaded, since a search could find a stranger's in the current folder.
    ///
    /// # Safety
    /// The library's `DllMain` is sound to run.
    pub unsafe fn open(file: impl AsRef<OsStr>) -> Option<Self> {
        let (_errno, file) = (KeptErrno::new(), Path::new(&file));
        // SAFETY: each name ends with a zero, and the caller vouches for the library.
        unsafe {
            if file.file_name() == Some(file.as_os_str()) {
                return loaded(sys::MODULE_PIN, wide(file.as_os_str()).as_ptr());
            }
            let path = wide(std::path::absolute(file).ok()?.as_os_str());
            NonNull::new(sys::LoadLibraryExW(
                path.as_ptr(),
                ptr::null_mut(),
                sys::LOAD_WITH_ALTERED_SEARCH_PATH,
            ))
            .map(Self)
        }
    }

    /// As [`Self::open`].
    ///
    /// # Safety
    /// As there.
    pub unsafe fn open_exactly(file: impl AsRef<OsStr>) -> Option<Self> {
        // SAFETY: the caller's contract.
        unsafe { Self::open(file) }
    }

    /// Keeps a library that is loaded from ever being unloaded.
    pub fn keep_if_loaded(file: impl AsRef<OsStr>) {
        // SAFETY: the name ends with a zero.
        unsafe { loaded(sys::MODULE_PIN, wide(file.as_ref()).as_ptr()) };
    }

    /// Windows has no global scope of symbols.
    ///
    /// # Safety
    /// None is needed here.
    pub unsafe fn global<P: Copy>(_name: &CStr) -> Option<P> {
        None
    }

    /// # Safety
    /// `P` is the function's pointer type.
    pub unsafe fn function<P: Copy>(self, name: &CStr) -> Option<P> {
        let _errno = KeptErrno::new();
        // SAFETY: the library is never freed, and the caller vouches for the type.
        unsafe { restore(sys::GetProcAddress(self.0.as_ptr(), name.as_ptr()).cast()) }
    }

    /// Keeps the library that this code is linked into from ever being unloaded.
    pub fn keep_own() {
        // SAFETY: the flag says that this is an address.
        unsafe { loaded(sys::MODULE_PIN | sys::MODULE_FROM_ADDRESS, Self::keep_own as *const u16) };
    }

    /// The file of the library or program that holds this address.
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "the address is only compared")]
    pub fn file_of(address: *const c_void) -> Option<PathBuf> {
        let (_errno, mut name) = (KeptErrno::new(), vec![0; LONGEST_PATH]);
        // SAFETY: the flag says that this is an address, and the name has that room.
        let length = unsafe {
            let library = loaded(sys::MODULE_UNCHANGED_COUNT | sys::MODULE_FROM_ADDRESS, address.cast())?;
            sys::GetModuleFileNameW(library.0.as_ptr(), name.as_mut_ptr(), LONGEST_PATH as u32)
        };
        Some(OsString::from_wide(&name[..length as usize]).into())
    }

    /// That of the library or program that this code is linked into.
    pub fn own_folder() -> Option<PathBuf> {
        Self::file_of(Self::own_folder as *const c_void)?.parent().map(Path::to_owned)
    }
}
