//! A preloaded layer for a shared library. The dynamic linker decides where each call goes, and we wrap what it chose.
//!
//! The layer exports none of the library's names. Once a copy of the library is loaded, and before any constructor
//! runs, the layer makes that copy's own symbols lead to stubs. It hears of that moment through `__gmon_start__`,
//! which each object's start code calls if it is defined. `dlsym` is the second chance, for `dlmopen`.
//!
//! `LD_AUDIT` would tell of the moment too. But under it a program's thread-local storage may no longer fit, and
//! before glibc 2.35 each call between any two libraries is slower.

mod copies;
mod elf;
mod linker;
mod rewrite;
mod stub;
mod variadic;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::{process, ptr};

use self::copies::{Copy, MOST_COPIES, Moment};
use self::linker::Next;
use self::stub::Described;
pub use self::stub::{Stub, enter};
use crate::core::function::{Api, Function, Visitor};
use crate::core::layer::Layer;
use crate::core::lazy::Lazy;
use crate::core::site::LOOKUP_LANES;
pub use crate::os::sys::DlInfo;
use crate::os::{KeptErrno, aside, restore, sys};

pub const STUBS_OF_FUNCTION: usize = LOOKUP_LANES;

static GMON_START: Next = Next::new(c"__gmon_start__");
static DLADDR: Next = Next::new(c"dladdr");
static DLADDR1: Next = Next::new(c"dladdr1");

pub struct WrappedLibrary {
    sonames: &'static [&'static CStr],
    layer: &'static Layer,
    /// By function, and then by lane.
    stubs: &'static [Stub],
    code: unsafe extern "C" fn(),
    describe: fn() -> Vec<Described>,
    functions: Lazy<Vec<Described>>,
    copies: [Copy; MOST_COPIES],
    loads_seen: AtomicU64,
    mark: AtomicUsize,
    /// The process that ran the layer's constructor, or zero. Relaxed, no partner: it guards no data.
    process: AtomicU32,
}

/// What tells which function a look-up has found, if its address is no export.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    ByName,
    /// The look-up also takes a version or flags, so one name may give functions with different parameters.
    Nothing,
}

impl Visitor for Vec<Described> {
    #[inline]
    fn visit<F: Function>(&mut self) {
        self.push(Described::of::<F>());
    }
}

impl WrappedLibrary {
    pub const fn new<A: Api>(
        sonames: &'static [&'static CStr],
        layer: &'static Layer,
        stubs: &'static [Stub],
        code: unsafe extern "C" fn(),
    ) -> Self {
        fn describe<A: Api>() -> Vec<Described> {
            let mut all = Vec::new();
            A::visit(&mut all);
            all
        }
        Self {
            sonames,
            layer,
            stubs,
            code,
            describe: describe::<A>,
            functions: Lazy::new(),
            copies: [const { Copy::new() }; _],
            loads_seen: AtomicU64::new(0),
            mark: AtomicUsize::new(0),
            process: AtomicU32::new(0),
        }
    }

    fn functions(&self) -> &[Described] {
        self.functions.get_or_make(self.describe)
    }

    fn code_of(&self, stub: usize) -> usize {
        self.code as usize + stub * Stub::CODE_SIZE
    }

    fn stub_at(&self, code: usize) -> Option<&Stub> {
        self.stubs.get(code.checked_sub(self.code_of(0))? / Stub::CODE_SIZE)
    }

    /// The place of the stub that leads to this address of the function. `None` if other addresses have every lane.
    fn stub_for(&self, function: &'static Described, address: usize) -> Option<usize> {
        let (lane, wrapper) =
            self.layer.lane_of(function.index, ptr::with_exposed_provenance_mut(address))?;
        let place = function.index * STUBS_OF_FUNCTION + lane;
        self.stubs[place].lead_to(function, wrapper.addr(), address, &variadic::PASSAGE);
        Some(place)
    }

    /// The layer's constructor.
    pub fn start(&'static self) {
        self.process.store(process::id(), Relaxed);
        // Later this would clear the program's `dlerror`.
        for next in [&GMON_START, &DLADDR, &DLADDR1] {
            next.get();
        }
        self.look(Moment::Loading);
    }

    /// `__gmon_start__`
    pub fn object_starts(&'static self) {
        // SAFETY: the C library keeps this pointer, which is null until that library has started.
        if self.process.load(Relaxed) == 0 && unsafe { sys::environ }.is_null() {
            return;
        }
        let _errno = KeptErrno::new();
        // The layer that comes last, as zetrace's does, gets nearest to the library.
        // SAFETY: a function of this name has this type.
        if let Some(next) = unsafe { restore::<extern "C" fn()>(GMON_START.get()) } {
            next();
        }
        self.look(Moment::Loading);
    }

    /// The layer's destructor, which tells of a library that went unnoticed.
    pub fn finish(&'static self) {
        // A forked child may have inherited the linker's list locked.
        if self.process.load(Relaxed) == process::id() {
            self.look(Moment::Exit);
        }
    }

    /// Gives the `dlsym` to jump to, which must see the program's return address.
    ///
    /// # Safety
    /// `handle` is one that `dlsym` takes.
    pub unsafe fn before_dlsym(&'static self, handle: *mut c_void) -> *const () {
        if handle != sys::RTLD_NEXT
            && self.process.load(Relaxed) != 0
            // SAFETY: glibc's handle is the object's entry in its list.
            && let Some(library) = unsafe { handle.cast::<sys::LinkMap>().as_ref() }
        {
            self.look(Moment::Asked(library));
        }
        linker::next_dlsym() as *const ()
    }

    /// `dladdr`, or with `extra` and its flags `dladdr1`, as they would answer without the stubs.
    ///
    /// # Safety
    /// As for those.
    pub unsafe fn dladdr(
        &self,
        address: *const c_void,
        info: *mut DlInfo,
        extra: Option<(*mut *mut c_void, c_int)>,
    ) -> c_int {
        const RTLD_DL_SYMENT: c_int = 1;
        type Dladdr = unsafe extern "C" fn(usize, *mut DlInfo, *mut *mut c_void, c_int) -> c_int;
        let asked = self.stub_at(address.addr()).filter(|stub| stub.next() != 0);
        let (address, (out, flags)) = (asked.map_or(address.addr(), Stub::next), extra.unwrap_or_default());
        // SAFETY: the caller's contract. `dladdr` ignores the last two registers, and a stub's symbol is read only
        // if that lies in the object that the linker has just named.
        unsafe {
            let next = restore::<Dladdr>(if extra.is_some() { DLADDR1.get() } else { DLADDR.get() });
            let status = next.map_or(0, |next| next(address, info, out, flags));
            let Some(info) = info.as_mut().filter(|_| status != 0) else { return status };
            let holds = |stub: &Stub| {
                let size = || ptr::with_exposed_provenance::<elf::Symbol>(stub.symbol()).read().size;
                let is_near = info.symbol.is_null() && (info.base.addr()..address).contains(&stub.symbol());
                stub.next() == info.address.addr() || is_near && address.wrapping_sub(stub.next()) < size()
            };
            let is_it =
                |stub: &Stub| stub.symbol() != 0 && asked.map_or_else(|| holds(stub), |it| ptr::eq(it, stub));
            if let Some(place) = self.stubs.iter().position(is_it) {
                info.symbol = self.functions()[place / STUBS_OF_FUNCTION].name.as_ptr();
                info.address = ptr::with_exposed_provenance_mut(self.code_of(place));
                if flags == RTLD_DL_SYMENT {
                    out.write(ptr::with_exposed_provenance_mut(self.stubs[place].symbol()));
                }
            }
            status
        }
    }

    /// Replaces what a look-up has found.
    ///
    /// # Safety
    /// Each pointer is null or valid, and `*address` is null or a function.
    pub unsafe fn wrap_found(&'static self, name: *const c_char, address: *mut *mut c_void, naming: Naming) {
        // SAFETY: the caller's contract.
        unsafe {
            if name.is_null() || address.is_null() || address.read().is_null() {
                return;
            }
            let (name, found) = (CStr::from_ptr(name), address.read().expose_provenance());
            if self.stub_at(found).is_none() {
                aside(|_| match self.identify(name, found, naming) {
                    Some(place) => address.write(ptr::with_exposed_provenance_mut(self.code_of(place))),
                    None => self.layer.count_unwrapped(name),
                });
            }
        }
    }

    /// The place of the stub for what a look-up has found.
    fn identify(&'static self, name: &CStr, found: usize, naming: Naming) -> Option<usize> {
        let named = self.functions().iter().find(|function| function.name == name);
        let is_export =
            |place: &usize| self.stubs[*place].next() == found && self.stubs[*place].symbol() != 0;
        // Of several exports with one address, the one that was asked for.
        let first = named.map_or(0, |function| function.index * STUBS_OF_FUNCTION);
        if let Some(place) = (first..self.stubs.len()).chain(0..first).find(is_export) {
            return Some(place);
        }
        if naming == Naming::Nothing || self.copies.iter().any(|copy| copy.exports(found, self.mark())) {
            return None;
        }
        self.stub_for(named?, found)
    }
}

/// Defines a `WrappedLibrary` with stubs for so many functions.
#[doc(hidden)]
#[macro_export]
macro_rules! wrapped_library {
    ($name:ident, $api:ty, $layer:path, $count:literal, $sonames:expr) => {
        #[doc(hidden)]
        pub static $name: $crate::attach::library::WrappedLibrary = {
            use $crate::attach::library as own;

            static LAYERGEN_STUBS: [own::Stub; $count * own::STUBS_OF_FUNCTION] =
                [const { own::Stub::new() }; _];

            #[unsafe(naked)]
            unsafe extern "C" fn layergen_stubs() {
                ::core::arch::naked_asm!(
                    ".cfi_startproc",
                    ".set .Lstub, 0",
                    ".rept {count}",
                    "mov r11, [rip + {stubs} + .Lstub + {gate}]", "cmp byte ptr [r11], 0", "jne 2f",
                    "jmp [rip + {stubs} + .Lstub + {next}]",
                    "2:",
                    "lea r11, [rip + {stubs} + .Lstub]", "jmp {enter}", ".balign {code_size}",
                    ".set .Lstub, .Lstub + {size}",
                    ".endr",
                    ".cfi_endproc",
                    count = const $count * own::STUBS_OF_FUNCTION,
                    size = const ::core::mem::size_of::<own::Stub>(),
                    code_size = const own::Stub::CODE_SIZE,
                    gate = const own::Stub::GATE,
                    next = const own::Stub::NEXT,
                    stubs = sym LAYERGEN_STUBS,
                    enter = sym own::enter,
                )
            }

            own::WrappedLibrary::new::<$api>($sonames, &$layer, &LAYERGEN_STUBS, layergen_stubs)
        };
    };
}

/// The exports of a layer for a library.
#[doc(hidden)]
#[macro_export]
macro_rules! library_layer {
    ($library:path) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int, c_void};

            use $crate::attach::library::DlInfo;

            $crate::on_load!(start);
            fn start() {
                $library.start();
            }

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static DESTRUCTOR: extern "C" fn() = finish;
            extern "C" fn finish() {
                $library.finish();
            }

            #[unsafe(no_mangle)]
            extern "C" fn __gmon_start__() {
                $library.object_starts();
            }

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
                unsafe extern "C" fn before(handle: *mut c_void) -> *const () {
                    // SAFETY: this is the argument of a call to `dlsym`.
                    unsafe { $library.before_dlsym(handle) }
                }
                // The third push aligns the stack for the call.
                ::std::arch::naked_asm!(
                    ".cfi_startproc",
                    ".irp register, rdi, rsi, rdx", "push \\register", ".cfi_adjust_cfa_offset 8", ".endr",
                    "call {}",
                    ".irp register, rdx, rsi, rdi", "pop \\register", ".cfi_adjust_cfa_offset -8", ".endr",
                    "jmp rax",
                    ".cfi_endproc",
                    sym before,
                )
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int {
                // SAFETY: the program keeps this function's contract.
                unsafe { $library.dladdr(address, info, None) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn dladdr1(
                address: *const c_void,
                info: *mut DlInfo,
                extra: *mut *mut c_void,
                flags: c_int,
            ) -> c_int {
                // SAFETY: as above.
                unsafe { $library.dladdr(address, info, Some((extra, flags))) }
            }
        };
    };
}
