//! The recorder's few words in each thread.
//!
//! They are not a `thread_local!`, which a library reaches through a call that may allocate and take kilobytes of stack.

use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, AtomicU64};

/// It starts as zeroes. The atomics are for this thread's signal handlers, so each is Relaxed and has no partner.
pub struct Local {
    /// One more than the process's generation, while the thread is known not to block faults.
    pub ready: AtomicU64,
    /// The state that the thread wrote through last. Null has its next user look for one.
    pub state: AtomicPtr<()>,
    /// All of the thread's states, as a list.
    pub states: Cell<*mut ()>,
    /// The calls in progress whose beginnings have no record here.
    pub unrecorded_calls: Cell<u32>,
    pub is_aside: Cell<bool>,
    pub is_in_timing: Cell<bool>,
    /// The stack pointer to go back to after a fault, or zero.
    pub recovery: Cell<usize>,
}

std::arch::global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".balign 8",
    ".globl zetrace_local",
    ".hidden zetrace_local",
    "zetrace_local: .zero {size}",
    ".popsection",
    size = const size_of::<Local>(),
);

impl Local {
    /// Ask again after any code of the program's, which may move a fiber to another thread.
    #[inline(always)]
    pub fn get() -> &'static Self {
        let address: *const Self;
        // SAFETY: this is how the ABI finds a thread's own storage. It lasts as long as the thread, which a `Local` cannot leave.
        unsafe {
            std::arch::asm!(
                "mov {0}, fs:0",
                "add {0}, [rip + zetrace_local@GOTTPOFF]",
                out(reg) address,
                options(nomem, nostack),
            );
            &*address
        }
    }
}
