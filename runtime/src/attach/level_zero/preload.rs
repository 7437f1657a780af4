//! What a preloaded library does to make the loader take our layers.
//!
//! It exports a `dlopen` that answers a layer's name with our file, in whatever folder the loader
//! looks and however early it starts. A loader that was opened with `RTLD_DEEPBIND` never calls that
//! `dlopen`. So the library also opens the layers as it is loaded, for the loader to find by SONAME.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::Library;
use crate::os::sys;

/// One of our layers, near the preloaded library.
pub struct OwnLayer<'a> {
    pub soname: &'a str,
    /// The places to try, from the preloaded library's folder.
    pub files: &'a [&'a str],
}

impl OwnLayer<'_> {
    pub fn open(&self) -> Option<Library> {
        let folder = Library::own_folder()?;
        // SAFETY: our layers do no work when they are loaded.
        self.files.iter().find_map(|file| unsafe { Library::open_exactly(folder.join(file)) })
    }

    /// Whether `file` is a layer of this kind, ours or another.
    pub fn matches(&self, file: &CStr) -> bool {
        file.to_bytes().rsplit(|&byte| byte == b'/').next() == Some(self.soname.as_bytes())
    }

    /// Our file, if `file` is a layer of this kind.
    pub fn in_place_of(&self, file: &CStr) -> Option<&'static CStr> {
        if self.matches(file) { self.open()?.path() } else { None }
    }
}

/// Given the arguments of a `dlopen`, the file to open instead.
pub type Redirect = fn(&CStr, c_int) -> Option<&'static CStr>;

/// Where the exported `dlopen` jumps, and with which first argument. Returned in two registers.
#[repr(C)]
pub struct Jump {
    next_dlopen: *mut c_void,
    file: *const c_char,
}

impl Jump {
    /// # Safety
    /// `file` is null or a C string.
    pub unsafe fn new(file: *const c_char, mode: c_int, redirect: Redirect) -> Self {
        /// Relaxed, no partner: every thread stores the same address.
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        if NEXT.load(Relaxed).is_null() {
            // SAFETY: the name is a C string.
            NEXT.store(unsafe { sys::dlsym(sys::RTLD_NEXT, c"dlopen".as_ptr()) }, Relaxed);
        }
        // SAFETY: the caller vouches for the string.
        let ours = if file.is_null() { None } else { redirect(unsafe { CStr::from_ptr(file) }, mode) };
        Self { next_dlopen: NEXT.load(Relaxed), file: ours.map_or(file, CStr::as_ptr) }
    }
}

/// Gives a preloaded library its constructor and its two exports.
#[doc(hidden)]
#[macro_export]
macro_rules! preloaded_library {
    (on_load: $on_load:path, redirect: $redirect:path) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int, c_void};

            use $crate::attach::level_zero::preload::Jump;

            $crate::on_load!($on_load);

            /// Ends in a jump, since the real `dlopen` searches the RUNPATH of the library that it returns to.
            #[cfg(target_arch = "x86_64")]
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn dlopen(file: *const c_char, mode: c_int) -> *mut c_void {
                unsafe extern "C" fn jump(file: *const c_char, mode: c_int) -> Jump {
                    // SAFETY: `dlopen` takes null or a C string.
                    unsafe { Jump::new(file, mode, $redirect) }
                }
                // The push also aligns the stack for the call.
        ::std::arch::naked_asm!("push rsi", "call {}", "pop rsi", "mov rdi, rdx", "jmp rax", sym jump)
            }

            /// AddressSanitizer refuses to start behind a preloaded library, lest that library replace `malloc`.
            #[unsafe(no_mangle)]
            extern "C" fn __asan_default_options() -> *const c_char {
                c"verify_asan_link_order=0".as_ptr()
            }
        };
    };
}
