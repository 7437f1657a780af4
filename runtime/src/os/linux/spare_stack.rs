//! Stacks of our own, and the jump to another stack.

use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sys;
use super::threads::spread;

/// Only address space, until it is used. A driver may run the program's callbacks on it.
const SIZE: usize = 1 << 20;
/// No page is larger.
const GUARD: usize = 1 << 16;

static SPARE: [AtomicPtr<c_void>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// It belongs to no thread, so it may move with a fiber.
pub(super) struct SpareStack(NonNull<c_void>);

/// Each thread looks at a place of its own first.
fn places() -> impl Iterator<Item = &'static AtomicPtr<c_void>> {
    let (before, from) = SPARE.split_at(spread(super::threads::identity(), SPARE.len()));
    from.iter().chain(before)
}

impl SpareStack {
    pub fn take() -> Option<Self> {
        // Relaxed, no partner: only spares empty places a write.
        for place in places().filter(|place| !place.load(Relaxed).is_null()) {
            // Acquire, for the Release in `drop`.
            if let Some(start) = NonNull::new(place.swap(ptr::null_mut(), Acquire)) {
                return Some(Self(start));
            }
        }
        // SAFETY: the mapping is new, and the guard is a part of it.
        unsafe {
            let start = sys::mmap(ptr::null_mut(), SIZE, sys::READ_AND_WRITE, sys::PRIVATE_STACK, -1, 0);
            let stack = Self(NonNull::new(start).filter(|start| start.addr().get() != usize::MAX)?);
            sys::mprotect(start, GUARD, 0);
            tell_valgrind(start.addr(), stack.top());
            Some(stack)
        }
    }

    pub fn top(&self) -> usize {
        self.0.as_ptr().expose_provenance() + SIZE
    }
}

impl Drop for SpareStack {
    fn drop(&mut self) {
        // Release, for the Acquire in `take`.
        let keep = |place: &AtomicPtr<_>| {
            place.compare_exchange(ptr::null_mut(), self.0.as_ptr(), Release, Relaxed).is_ok()
        };
        if !places().any(keep) {
            // SAFETY: no frame is left on it.
            unsafe { sys::munmap(self.0.as_ptr(), SIZE) };
        }
    }
}

/// Valgrind would take the jump for a huge frame, and all memory in between for the stack's.
fn tell_valgrind(start: usize, top: usize) {
    const STACK_REGISTER: usize = 0x1501;
    let request = [STACK_REGISTER, start, top, 0, 0, 0];
    #[cfg(target_arch = "x86_64")]
    // SAFETY: on a processor these instructions change nothing but the flags.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(), inout("rdx") 0usize => _, options(nostack, readonly)
        );
    }
    _ = request;
}

type Body = unsafe extern "C-unwind" fn(data: *mut c_void, home: usize);

/// Runs `work` on the stack below `top`. `work` is told where the frames on this stack end.
///
/// # Safety
/// That stack is free, and `top` is aligned as a stack pointer is before a call.
#[inline(always)]
pub(super) unsafe fn run_at<T, W: FnOnce(usize) -> T>(top: usize, work: W) -> T {
    unsafe extern "C-unwind" fn body<T, W: FnOnce(usize) -> T>(data: *mut c_void, home: usize) {
        // SAFETY: `run_at` passes this pair, and calls this once.
        unsafe {
            let (work, result) = &mut *data.cast::<(ManuallyDrop<W>, MaybeUninit<T>)>();
            result.write(ManuallyDrop::take(work)(home));
        }
    }
    let mut data = (ManuallyDrop::new(work), MaybeUninit::<T>::uninit());
    // SAFETY: the caller vouches for the stack, and `body` has written the result when it returns.
    unsafe {
        switch((&raw mut data).cast(), body::<T, W>, top);
        data.1.assume_init()
    }
}

/// The unwinder follows it, by its frame pointer.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn switch(data: *mut c_void, body: Body, top: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rax, rsi",
        "mov rsi, rsp",
        "mov rsp, rdx",
        "call rax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn switch(data: *mut c_void, body: Body, top: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov x3, x1",
        "mov x1, sp",
        "mov sp, x2",
        "blr x3",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
    )
}
