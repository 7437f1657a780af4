//! A preloaded layer that exports a library's own symbols.
//!
//! Each export is a stub that asks where this caller's call would have gone without us, and jumps to
//! a wrapper of that function. The layer also exports `dlsym` and `dlclose`, for programs that open the library.

mod binding;
mod elf;
mod linker;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use self::binding::Symbol;
use self::linker::Caller;
use crate::core::layer::Layer;
use crate::os::KeptErrno;
use crate::os::sys;

pub struct WrappedLibrary {
    soname: &'static CStr,
    layer: &'static Layer,
    /// Sorted.
    names: &'static [&'static CStr],
    /// Counts calls of `dlclose`. Relaxed, no partner: a program orders its own closing and its calls.
    closings: AtomicUsize,
}

/// What the exported `dlsym` does. Returned in two registers.
#[repr(C)]
pub struct Answer {
    address: *mut c_void,
    /// If not null, the real `dlsym` to jump to, which must see the program's return address.
    jump: *const (),
}

impl WrappedLibrary {
    pub const fn new(soname: &'static CStr, layer: &'static Layer, names: &'static [&'static CStr]) -> Self {
        Self { soname, layer, names, closings: AtomicUsize::new(0) }
    }

    /// # Safety
    /// The arguments are those of a call to `dlsym` that returns to `caller`.
    pub unsafe fn dlsym(&self, handle: *mut c_void, name: *const c_char, caller: usize) -> Answer {
        let real = linker::real_dlsym();
        let pass = Answer { address: ptr::null_mut(), jump: real as *const () };
        // Before all else, since sanitizers ask for the next function before their `strlen` works.
        if handle == sys::RTLD_NEXT || name.is_null() {
            return pass;
        }
        // SAFETY: the caller's contract.
        unsafe {
            let name = CStr::from_ptr(name);
            if self.names.binary_search(&name).is_err() {
                return pass;
            }
            let _errno = KeptErrno::new();
            let mut address = real(handle, name.as_ptr());
            if linker::is_ours(address.addr()) {
                // Our stub must not pass for a library that the caller could not see.
                let scope = if handle.is_null() { Caller::at(caller, name) } else { Caller::default() };
                if scope.find(name, None).is_none() {
                    address = real(sys::RTLD_NEXT, name.as_ptr());
                }
            } else if self.holds(address) {
                address = self.layer.wrap(name, address).unwrap_or(address);
            }
            Answer { address, jump: ptr::null() }
        }
    }

    /// # Safety
    /// As for `dlclose`.
    pub unsafe fn dlclose(&self, handle: *mut c_void) -> c_int {
        // SAFETY: the caller's contract.
        let status = unsafe { linker::real_dlclose()(handle) };
        let _errno = KeptErrno::new();
        self.closings.fetch_add(1, Relaxed);
        self.layer.forget_unless(|address| elf::at(address, |_| ()).is_some());
        status
    }

    fn holds(&self, address: *mut c_void) -> bool {
        elf::at(address.addr(), |object| object.is_named(self.soname)) == Some(true)
    }
}

/// Where each stub jumps, with its `Symbol` in r11. Keeps every register that can hold an argument.
///
/// # Safety
/// Only a stub may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        "push rax", "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9",
        "sub rsp, 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movups [rsp + 16 * \\n], xmm\\n", ".endr",
        "mov rdi, r11",
        "mov rsi, [rsp + 184]",
        "call {target}",
        "mov r11, rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movups xmm\\n, [rsp + 16 * \\n]", ".endr",
        "add rsp, 128",
        "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi", "pop rax",
        "jmp r11",
        target = sym Symbol::target,
    )
}

/// Exports a stub under each name, which are sorted, and `dlsym` and `dlclose`.
#[doc(hidden)]
#[macro_export]
macro_rules! wrapped_library {
    ($soname:literal, $layer:path; $($export:literal $name:literal,)*) => {
        const _: () = {
            use ::std::arch::naked_asm;
            use ::std::ffi::{c_char, c_int, c_void};

            use $crate::attach::library::{Answer, Symbol, WrappedLibrary, enter};

            static LIBRARY: WrappedLibrary = WrappedLibrary::new($soname, &$layer, &[$($name),*]);

            $(const _: () = {
                static SYMBOL: Symbol = Symbol::new($name, &LIBRARY);

                #[unsafe(naked)]
                #[unsafe(export_name = $export)]
                unsafe extern "C" fn stub() {
                    naked_asm!("lea r11, [rip + {}]", "jmp {}", sym SYMBOL, sym enter)
                }
            };)*

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
                unsafe extern "C" fn answer(handle: *mut c_void, name: *const c_char, caller: usize) -> Answer {
                    // SAFETY: these are the arguments of a call to `dlsym`.
                    unsafe { LIBRARY.dlsym(handle, name, caller) }
                }
                // The third push aligns the stack for the call.
                naked_asm!(
                    "mov rdx, [rsp]", "push rdi", "push rsi", "push rdx", "call {}", "pop rsi", "pop rsi", "pop rdi",
                    "test rdx, rdx", "jz 2f", "jmp rdx", "2:", "ret",
                    sym answer,
                )
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
                // SAFETY: the program keeps this function's contract.
                unsafe { LIBRARY.dlclose(handle) }
            }
        };
    };
}
