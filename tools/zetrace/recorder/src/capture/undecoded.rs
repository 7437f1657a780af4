//! Records calls of a function whose parameters are not known, and passes on its registers and its stack untouched.
//!
//! Nothing may be pushed before the stack's arguments. So the return address moves to the heap for the time of the
//! call, and a register that the function must keep leads there.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use once_cell::race::OnceBox;

use super::quick;
use super::stream::Stream;
use crate::os::aside::aside;
use crate::write::lanes::Frame;

const COUNT: usize = 256;
const ENTRY_SIZE: usize = 16;

static PASSAGES: [OnceBox<Passage>; COUNT] = [const { OnceBox::new() }; _];

struct Passage {
    stream: &'static Stream,
    /// The place of the function that stands in for this one. Its one parameter is the name.
    stand_in: usize,
    name: CString,
    address: usize,
}

/// The assembly knows the first three members.
#[repr(C)]
struct Pending {
    return_address: usize,
    callers_rbx: usize,
    address: usize,
    stream: &'static Stream,
    frame: usize,
}

/// What to call in the place of `address`. `None` if there is no room for it. To be called aside.
pub fn wrap(stream: &'static Stream, name: &CStr, address: *mut c_void) -> Option<*mut c_void> {
    let (stand_in, address) =
        (stream.find_function(|function| function.traits.stands_in)?, address.expose_provenance());
    let entries = entries as *const () as usize;
    if (entries..entries + COUNT * ENTRY_SIZE).contains(&address) {
        return Some(ptr::with_exposed_provenance_mut(address));
    }
    let is_ours = |place: &OnceBox<Passage>| {
        let passage =
            place.get_or_init(|| Box::new(Passage { stream, stand_in, name: name.into(), address }));
        passage.address == address && *passage.name == *name
    };
    Some(ptr::with_exposed_provenance_mut(entries + PASSAGES.iter().position(is_ours)? * ENTRY_SIZE))
}

/// # Safety
/// `frame` is the place of the call's return address.
unsafe extern "C" fn begin(place: usize, frame: *const usize, callers_rbx: usize) -> *mut Pending {
    // SAFETY: an entry is handed out only once it has its passage. The stand-in takes a pointer to a C string.
    unsafe {
        let &Passage { stream, stand_in, ref name, address } = PASSAGES[place].get().unwrap_unchecked();
        let pending =
            Pending { return_address: frame.read(), callers_rbx, address, stream, frame: frame.addr() };
        let (pending, name): (_, *const c_char) = (aside(|| Box::into_raw(Box::new(pending))), name.as_ptr());
        quick::begin(
            stream,
            Frame { address: frame.addr(), code: Frame::ANY_CODE },
            stand_in,
            &(&raw const name).cast(),
        );
        pending
    }
}

/// # Safety
/// `pending` is from `begin`, and nothing uses it afterwards.
unsafe extern "C" fn end(pending: *mut Pending) {
    // SAFETY: the caller's contract, and the stand-in returns nothing.
    unsafe {
        quick::end((*pending).stream, (*pending).frame, ptr::from_ref(&0u64).cast(), ptr::null());
        aside(|| drop(Box::from_raw(pending)));
    }
}

#[unsafe(naked)]
unsafe extern "C" fn entries() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set .Lplace, 0",
        ".rept {count}",
        // `mov r11d, PLACE` and `jmp`, in bytes, so that each entry has the same size.
        ".byte 0x41, 0xbb", ".long .Lplace", ".byte 0xe9", ".long 2f - . - 4", ".fill {size} - 11, 1, 0xcc",
        ".set .Lplace, .Lplace + 1",
        ".endr",
        "2:",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi", "push \\register", ".cfi_adjust_cfa_offset 8", ".endr",
        "sub rsp, 128", ".cfi_adjust_cfa_offset 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movaps [rsp + 16 * \\n], xmm\\n", ".endr",
        "mov edi, r11d", "lea rsi, [rsp + 184]", "mov rdx, rbx", "call {begin}",
        "mov rbx, rax",
        // The return address is at [rbx], and the caller's rbx at [rbx + 8].
        ".cfi_escape 0x10, 16, 2, 0x73, 0", ".cfi_escape 0x10, 3, 2, 0x73, 8",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movaps xmm\\n, [rsp + 16 * \\n]", ".endr",
        "add rsp, 128", ".cfi_adjust_cfa_offset -128",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax", "pop \\register", ".cfi_adjust_cfa_offset -8", ".endr",
        "add rsp, 8",
        // The unwinder tells frames apart by their addresses, so this one claims a word, and the caller's rsp lies below that.
        ".cfi_escape 0x14, 7, 1",
        "call [rbx + 16]",
        "push [rbx]", "push [rbx + 8]", "push rax", "push rdx", "sub rsp, 32",
        ".cfi_def_cfa_offset 64", ".cfi_restore rsp", ".cfi_offset rip, -8", ".cfi_offset rbx, -16",
        "movaps [rsp], xmm0", "movaps [rsp + 16], xmm1",
        "mov rdi, rbx", "call {end}",
        "movaps xmm0, [rsp]", "movaps xmm1, [rsp + 16]",
        "add rsp, 32", "pop rdx", "pop rax", "pop rbx",
        ".cfi_def_cfa_offset 8", ".cfi_restore rbx",
        "ret",
        ".cfi_endproc",
        count = const COUNT,
        size = const ENTRY_SIZE,
        begin = sym begin,
        end = sym end,
    )
}
