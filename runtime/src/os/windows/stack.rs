//! Asks the system's unwinder about this thread's stack.

use std::ptr;

use super::sys::{self, Registers};
pub use crate::os::common::{Holder, own_code};

/// The top of the present fiber's stack.
fn stack_top() -> usize {
    let top;
    // SAFETY: the thread's information block has it in its second word.
    unsafe { std::arch::asm!("mov {}, gs:8", out(reg) top, options(readonly, nostack, preserves_flags)) };
    top
}

/// This takes microseconds.
#[cold]
#[inline(never)]
pub fn holder_of(address: usize) -> Holder {
    let mut registers = Registers::ZEROES;
    // SAFETY: the registers have room, and are then those of a frame of this thread, with its function's entry.
    unsafe {
        sys::RtlCaptureContext(&raw mut registers);
        while (registers.stack_pointer()..stack_top()).contains(&address) {
            let (start, code, mut base) = (registers.stack_pointer(), registers.instruction_pointer(), 0);
            let Some(entry) = sys::RtlLookupFunctionEntry(code, &mut base, ptr::null_mut()) else {
                return Holder::Unknown;
            };
            sys::RtlVirtualUnwind(0, base, code, entry, &mut registers, &mut 0, &mut 0, ptr::null_mut());
            let frame = start..registers.stack_pointer();
            if frame.is_empty() {
                return Holder::Unknown;
            }
            if frame.contains(&address) {
                return Holder::Function { code: base + entry.start as usize, frame };
            }
        }
    }
    Holder::Nothing
}

/// Where the function that has an instruction at this address starts, or zero.
pub fn function_at(code: usize) -> usize {
    let mut base = 0;
    // SAFETY: the address is only compared.
    let entry = unsafe { sys::RtlLookupFunctionEntry(code, &mut base, ptr::null_mut()) };
    entry.map_or(0, |entry| base + entry.start as usize)
}
