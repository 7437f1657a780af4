//! What is the same on each system.

use std::ffi::CString;
use std::ops::Range;

/// The function whose frame holds an address.
#[derive(Clone, PartialEq, Eq)]
pub enum Holder {
    /// One of the calls that have led here.
    Function {
        /// Where its code starts.
        code: usize,
        /// Its part of the stack.
        frame: Range<usize>,
    },
    /// None of those calls has it.
    Nothing,
    /// The unwinder ends before the stack does.
    Unknown,
}

impl Holder {
    /// While a passage calls on, it holds at most the word above its mark. Any function's frame is larger.
    pub fn is_passage(&self) -> bool {
        matches!(self, Self::Function { frame, .. } if frame.len() <= 8)
    }
}

/// An address in the code of the function that this is inlined into.
#[inline(always)]
pub fn own_code() -> usize {
    let code;
    // SAFETY: each only reads the instruction pointer.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("lea {}, [rip]", out(reg) code, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("adr {}, .", out(reg) code, options(nomem, nostack, preserves_flags));
    }
    code
}

/// Why the system has not read memory for us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    /// The memory is not there, or is a device's.
    Absent,
    /// A sandbox forbids asking.
    Refused,
}

/// One of a power of two of places. Fibonacci hashing spreads evenly spaced addresses evenly.
#[inline(always)]
pub(crate) fn spread(key: usize, places: usize) -> usize {
    ((key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - places.ilog2())) as usize
}

/// Whether the variable is `1`, the only spelling that Intel's loader takes for its own.
pub fn switched_on(variable: &str) -> bool {
    CString::new(variable).is_ok_and(|variable| super::is_one(&variable))
}

/// Has a function run when the library that it is in is loaded, as a tool's must that has no other entry point.
/// It runs under the dynamic linker's lock, which on Windows is the loader lock.
///
/// ```
/// layergen_runtime::on_load!(start);
///
/// fn start() {}
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! on_load {
    ($function:path) => {
        const _: () = {
            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static CONSTRUCTOR: extern "C" fn() = {
                extern "C" fn constructor() {
                    $function();
                }
                constructor
            };
        };
    };
}
