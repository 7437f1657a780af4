//! The few C library calls that std lacks, as Linux declares them. Declared
//! here so that a vendored layer builds offline, with no dependency at all.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

pub(crate) const RTLD_LAZY: c_int = 1;
pub(crate) const RTLD_NOW: c_int = 2;
pub(crate) const RTLD_NOLOAD: c_int = 4;
pub(crate) const RTLD_NEXT: *mut c_void = std::ptr::without_provenance_mut(usize::MAX);
pub(crate) const RTLD_DI_LINKMAP: c_int = 2;
pub(crate) const LM_ID_BASE: c_long = 0;
pub(crate) const PTHREAD_CANCEL_DISABLE: c_int = 1;
pub(crate) const READ_AND_WRITE: c_int = 3;
/// `MAP_PRIVATE`, `MAP_ANONYMOUS`, `MAP_NORESERVE` and `MAP_STACK`.
pub(crate) const PRIVATE_STACK: c_int = 0x2 | 0x20 | 0x4000 | 0x20000;
pub(crate) const SIG_SETMASK: c_int = 2;
pub(crate) const URC_NO_REASON: c_int = 0;
pub(crate) const URC_NORMAL_STOP: c_int = 4;

pub(crate) type SignalSet = [u64; 16];

/// The start of `struct link_map`.
#[repr(C)]
pub(crate) struct LinkMap {
    pub base: usize,
    pub file: *const c_char,
    _dynamic: usize,
    pub next: *const Self,
    pub previous: *const Self,
}

/// `Dl_info`
#[repr(C)]
#[allow(missing_docs, reason = "the members are C's")]
pub struct DlInfo {
    pub file: *const c_char,
    pub base: *mut c_void,
    pub symbol: *const c_char,
    pub address: *mut c_void,
}

unsafe extern "C" {
    pub(crate) static environ: *const *const c_char;
    pub(crate) fn pthread_once(control: *mut c_int, run: extern "C" fn()) -> c_int;
    pub(crate) safe fn pthread_atfork(
        prepare: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: Option<extern "C" fn()>,
    ) -> c_int;
    pub(crate) safe fn pthread_key_create(key: &mut c_uint, end: extern "C" fn(*mut c_void)) -> c_int;
    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) safe fn pthread_self() -> usize;
    pub(crate) fn pthread_sigmask(how: c_int, set: *const SignalSet, previous: *mut SignalSet) -> c_int;
    pub(crate) fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
    pub(crate) fn mmap(
        at: *mut c_void,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    pub(crate) fn mprotect(at: *mut c_void, size: usize, access: c_int) -> c_int;
    pub(crate) fn munmap(at: *mut c_void, size: usize) -> c_int;
    /// An `iovec` is an address and a length.
    pub(crate) fn process_vm_readv(
        task: c_int,
        local: &[usize; 2],
        locals: usize,
        remote: &[usize; 2],
        remotes: usize,
        flags: usize,
    ) -> isize;
    pub(crate) fn pthread_getspecific(key: c_uint) -> *mut c_void;
    pub(crate) fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
    pub(crate) fn dlopen(file: *const c_char, mode: c_int) -> *mut c_void;
    pub(crate) fn dlmopen(namespace: c_long, file: *const c_char, mode: c_int) -> *mut c_void;
    pub(crate) fn dlinfo(library: *mut c_void, request: c_int, answer: *mut c_void) -> c_int;
    pub(crate) safe fn __errno_location() -> *mut c_int;
    pub(crate) safe fn dlerror() -> *mut c_char;
    pub(crate) fn getenv(name: *const c_char) -> *const c_char;
    pub(crate) fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub(crate) fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int;
    pub(crate) fn dladdr1(
        address: *const c_void,
        info: *mut DlInfo,
        extra: *mut *mut c_void,
        flags: c_int,
    ) -> c_int;
    pub(crate) fn dlvsym(library: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void;
    pub(crate) fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(*const c_void, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub(crate) fn syscall(number: c_long, ...) -> c_long;
    pub(crate) fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub(crate) fn _Unwind_FindEnclosingFunction(code: *mut c_void) -> *mut c_void;
    pub(crate) fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    pub(crate) fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    pub(crate) fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}
