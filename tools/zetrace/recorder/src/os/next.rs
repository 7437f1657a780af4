//! Stands in front of functions of the C library.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The function that a call would reach without the recorder.
pub struct Next {
    name: &'static str,
    /// Relaxed, no partner: every thread stores the same address.
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The first use asks the dynamic linker, which a signal handler must not.
    pub fn get(&self) -> *mut c_void {
        if self.address.load(Relaxed).is_null() {
            self.find();
        }
        self.address.load(Relaxed)
    }

    #[cold]
    fn find(&self) {
        let Ok(name) = CStr::from_bytes_with_nul(self.name.as_bytes()) else { return };
        // SAFETY: the names are C strings, and the C library's own `dlsym` has that type.
        let address = unsafe {
            match name.to_bytes() {
                b"dlsym" => {
                    let own = libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.2.5".as_ptr());
                    let own: unsafe extern "C" fn(*mut c_void, *const libc::c_char) -> *mut c_void =
                        std::mem::transmute(own);
                    own(libc::RTLD_NEXT, name.as_ptr())
                }
                // Before glibc 2.36, `dlsym` would give the oldest version, which runs a shell for what it cannot run.
                b"posix_spawn" | b"posix_spawnp" => {
                    libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.15".as_ptr())
                }
                _ => libc::dlsym(libc::RTLD_NEXT, name.as_ptr()),
            }
        };
        self.address.store(address, Relaxed);
    }
}

/// The integers and pointers of a call that has not been passed on yet.
#[repr(C)]
pub struct Arguments {
    registers: [usize; 6],
    vector_count_and_return_address: [usize; 2],
    stack: [usize; 0],
}

impl Arguments {
    /// # Safety
    /// The call has an argument at this place, which is a pointer.
    pub unsafe fn pointer<T>(this: *const Self, place: usize) -> *const T {
        // SAFETY: the caller's contract. What has no register follows the return address.
        unsafe {
            let word = match place.checked_sub((*this).registers.len()) {
                None => (*this).registers[place],
                Some(place) => (&raw const (*this).stack).cast::<usize>().add(place).read(),
            };
            ptr::with_exposed_provenance(word)
        }
    }
}

/// Exports functions that look at their arguments, and then jump to the next function, which sees the program's own call.
/// `find_watched` finds those in advance.
macro_rules! watch {
    ($($name:ident => $look:expr;)+) => {
        $(mod $name {
            pub static NEXT: $crate::os::next::Next = $crate::os::next::Next::new(concat!(stringify!($name), "\0"));
        })+

        fn find_watched() {
            $($name::NEXT.get();)+
        }

        $(const _: () = {
            unsafe extern "C" fn look(arguments: *const $crate::os::next::Arguments) -> *mut ::std::ffi::c_void {
                let look: unsafe fn(*const $crate::os::next::Arguments) = $look;
                // SAFETY: the arguments are those of this function.
                unsafe { look(arguments) };
                $name::NEXT.get()
            }

            #[unsafe(naked)]
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C" fn entry() {
                ::std::arch::naked_asm!(
                    ".cfi_startproc",
                    ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi", "push \\register", ".cfi_adjust_cfa_offset 8", ".endr",
                    "mov rdi, rsp", "call {}", "mov r11, rax",
                    ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax", "pop \\register", ".cfi_adjust_cfa_offset -8", ".endr",
                    "jmp r11",
                    ".cfi_endproc",
                    sym look,
                )
            }
        };)+
    };
}
pub(crate) use watch;
