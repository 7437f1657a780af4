//! The few instructions that a function's symbol leads to. Each of a function's lanes has a stub.

use std::ffi::CStr;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::core::function::{Function, Variadic};
use crate::core::process::REGISTRY;
use crate::core::recording::Recorder;
use crate::core::site::Site;
use crate::os::passage::{Passage, pass};

/// What the attachment needs to know of a function.
pub(super) struct Described {
    pub name: &'static CStr,
    pub index: usize,
    pub site: &'static Site,
    pub variadic: Option<Variadic>,
    hands_out: bool,
}

impl Described {
    pub fn of<F: Function>() -> Self {
        Self {
            name: F::NAME,
            index: F::INDEX,
            site: F::site(),
            variadic: F::VARIADIC,
            hands_out: F::HANDS_OUT,
        }
    }
}

/// Each store is a Release, for the loads here and in the assembly, which this processor orders as Acquire.
#[repr(C)]
pub struct Stub {
    passage: AtomicPtr<Passage>,
    /// A byte that is zero while calls may go straight on.
    gate: AtomicPtr<u8>,
    /// Zero while the stub is not in use.
    next: AtomicUsize,
    wrapper: AtomicUsize,
    /// The library, if its own calls arrive here too.
    own_code: Extent,
    /// The address of the symbol that leads here. Zero for a function that only a look-up has given.
    symbol: AtomicUsize,
    function: AtomicPtr<Described>,
}

#[repr(C)]
pub(super) struct Extent {
    start: AtomicUsize,
    size: AtomicUsize,
}

impl Extent {
    const fn new() -> Self {
        Self { start: AtomicUsize::new(0), size: AtomicUsize::new(0) }
    }

    pub fn set(&self, addresses: Range<usize>) {
        self.start.store(addresses.start, Release);
        self.size.store(addresses.len(), Release);
    }
}

/// The layer's own code.
pub(super) static LAYER: Extent = Extent::new();

impl Stub {
    pub const CODE_SIZE: usize = 32;
    pub const GATE: usize = offset_of!(Self, gate);
    pub const NEXT: usize = offset_of!(Self, next);

    #[allow(clippy::new_without_default, reason = "a stub is only ever a static")]
    pub const fn new() -> Self {
        Self {
            passage: AtomicPtr::new(ptr::null_mut()),
            gate: AtomicPtr::new(ptr::null_mut()),
            next: AtomicUsize::new(0),
            wrapper: AtomicUsize::new(0),
            own_code: Extent::new(),
            symbol: AtomicUsize::new(0),
            function: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// `wrapper` is that of the function's lane which holds `next`, and `passage` serves a variadic one.
    pub(super) fn lead_to(
        &self,
        function: &'static Described,
        wrapper: usize,
        next: usize,
        passage: &'static Passage,
    ) {
        static OPEN: u8 = 1;
        let is_wanted = function.hands_out || Recorder::of(function.site).is_some();
        self.gate.store(
            if is_wanted { (&raw const OPEN).cast_mut() } else { REGISTRY.any_enabled_byte() },
            Release,
        );
        self.passage.store(ptr::from_ref(passage).cast_mut(), Release);
        self.function.store(ptr::from_ref(function).cast_mut(), Release);
        self.wrapper
            .store(if function.variadic.is_some() { pass as *const () as usize } else { wrapper }, Release);
        self.next.store(next, Release);
    }

    pub(super) fn set_symbol(&self, address: usize) {
        self.symbol.store(address, Release);
    }

    pub(super) fn expect_calls_from(&self, library: Range<usize>) {
        self.own_code.set(library);
    }

    pub(super) fn clear(&self) {
        self.next.store(0, Release);
        self.set_symbol(0);
        self.own_code.set(0..0);
    }

    pub(super) fn next(&self) -> usize {
        self.next.load(Acquire)
    }

    pub(super) fn symbol(&self) -> usize {
        self.symbol.load(Acquire)
    }

    /// `None` if the stub was never in use.
    pub(super) fn function(&self) -> Option<&'static Described> {
        // SAFETY: only a static description is ever stored.
        unsafe { self.function.load(Acquire).as_ref() }
    }
}

/// Sends the program's call to the wrapper, and the library's own call straight on.
///
/// The library's call returns to an instruction that calls a fixed place in the library, or as a tail call to a wrapper.
/// Any other call that returns to the library is that of a callback, which has jumped here.
///
/// # Safety
/// Only a stub may jump here, with its `Stub` in r11.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "cmp qword ptr [r11 + {own} + 8], 0", "je 3f",
        "mov r10, [rsp]", "sub r10, [rip + {layer}]", "cmp r10, [rip + {layer} + 8]", "jb 4f",
        "mov r10, [rsp]", "sub r10, [r11 + {own}]", "cmp r10, [r11 + {own} + 8]", "jae 3f",
        "mov r10, [rsp]",
        // `call rel32`, or `call [rip + rel32]`.
        "cmp byte ptr [r10 - 5], 0xe8", "je 2f", "cmp word ptr [r10 - 6], 0x15ff", "jne 3f",
        "2:",
        "movsxd r10, dword ptr [r10 - 4]", "add r10, [rsp]",
        "sub r10, [r11 + {own}]", "cmp r10, [r11 + {own} + 8]", "jb 4f",
        "3:",
        "jmp [r11 + {wrapper}]",
        "4:",
        "jmp [r11 + {next}]",
        ".cfi_endproc",
        own = const offset_of!(Stub, own_code),
        wrapper = const offset_of!(Stub, wrapper),
        next = const Stub::NEXT,
        layer = sym LAYER,
    )
}
