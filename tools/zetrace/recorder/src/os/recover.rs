//! Code that may fault, and where it goes on if it does.

use std::ffi::c_void;

use libc::{REG_RIP, REG_RSP};

use super::local::Local;

// The reads are leaves that push nothing, so one `ret` serves for a fault anywhere in them.
std::arch::global_asm!(
    ".macro zetrace_label name",
    ".globl \\name",
    ".hidden \\name",
    "\\name:",
    ".endm",
    ".pushsection .text",
    ".balign 16",
    ".cfi_startproc",
    "zetrace_label zetrace_copy",
    "    cmp rdx, 256",
    "    jae 5f",
    "    cmp rdx, 8",
    "    jb 3f",
    "2:  mov rax, [rsi + rdx - 8]",
    "    mov [rdi + rdx - 8], rax",
    "    sub rdx, 8",
    "    cmp rdx, 8",
    "    jae 2b",
    "3:  cmp edx, 4",
    "    jb 4f",
    "    sub edx, 4",
    "    mov eax, [rsi + rdx]",
    "    mov [rdi + rdx], eax",
    "4:  sub edx, 1",
    "    jb 6f",
    "    movzx eax, byte ptr [rsi + rdx]",
    "    mov [rdi + rdx], al",
    "    jmp 4b",
    "5:  mov rcx, rdx",
    "    rep movsb",
    "6:  xor eax, eax",
    "    ret",
    // Sixteen aligned bytes at a time, which never cross into the next page.
    "zetrace_label zetrace_find_zero",
    "    mov ecx, edi",
    "    and ecx, 15",
    "    mov rax, rdi",
    "    and rax, -16",
    "    add rsi, rdi",
    "    mov r8d, -1",
    "    shl r8d, cl",
    "2:  pxor xmm0, xmm0",
    "    pcmpeqb xmm0, [rax]",
    "    pmovmskb edx, xmm0",
    "    and edx, r8d",
    "    jnz 3f",
    "    mov r8d, -1",
    "    add rax, 16",
    "    cmp rax, rsi",
    "    jb 2b",
    "    mov edx, 1",
    "3:  bsf edx, edx",
    "    add rax, rdx",
    "    sub rax, rdi",
    "    ret",
    "zetrace_label zetrace_load",
    "    mov rdx, [rdi]",
    "    xor eax, eax",
    "    ret",
    "zetrace_label zetrace_read_failed",
    "    mov rax, -1",
    "    ret",
    ".cfi_endproc",
    ".cfi_startproc",
    "zetrace_label zetrace_attempt",
    ".irp register, rbx, rbp, r12, r13, r14, r15",
    "    push \\register",
    "    .cfi_adjust_cfa_offset 8",
    "    .cfi_rel_offset \\register, 0",
    ".endr",
    "    push rdx",
    "    .cfi_adjust_cfa_offset 8",
    "    mov [rdx], rsp",
    "    call rsi",
    "zetrace_label zetrace_attempt_ended",
    "    pop rdx",
    "    mov qword ptr [rdx], 0",
    ".irp register, r15, r14, r13, r12, rbp, rbx",
    "    pop \\register",
    ".endr",
    "    ret",
    ".cfi_endproc",
    ".popsection",
    ".purgem zetrace_label",
);

/// It comes back in two registers.
#[repr(C)]
pub(super) struct Loaded {
    /// Zero, or -1 after a fault.
    pub status: isize,
    pub word: usize,
}

unsafe extern "C" {
    pub(super) fn zetrace_load(address: usize) -> Loaded;
    /// Gives zero, or -1 after a fault.
    pub(super) fn zetrace_copy(to: *mut u8, from: *const u8, length: usize) -> isize;
    /// Gives the place of the first zero, or at least `length` if there is none, or -1 after a fault. `length` is not zero.
    pub(super) fn zetrace_find_zero(text: *const u8, length: usize) -> isize;
    fn zetrace_read_failed();
    fn zetrace_attempt(data: *mut c_void, work: unsafe extern "C" fn(*mut c_void), recovery: *mut usize);
    fn zetrace_attempt_ended();
}

/// Runs `work` until it ends or faults.
///
/// # Safety
/// The thread is guarded and aside, and `work` may be left at any instruction.
pub(super) unsafe fn attempt(mut work: &mut dyn FnMut()) {
    unsafe extern "C" fn run(work: *mut c_void) {
        // SAFETY: `attempt` passes this.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    // SAFETY: `run` takes this pointer, and the word is this thread's.
    unsafe { zetrace_attempt((&raw mut work).cast(), run, Local::get().recovery.as_ptr()) }
}

/// If the fault is in code of this module, has the thread go on as after a failure.
pub(super) fn resume(context: &mut libc::mcontext_t) -> bool {
    let (reads, registers) =
        (zetrace_copy as *const () as i64..zetrace_read_failed as *const () as i64, &mut context.gregs);
    let recovery = Local::get().recovery.get();
    if reads.contains(&registers[REG_RIP as usize]) {
        registers[REG_RIP as usize] = reads.end;
    } else if recovery != 0 {
        registers[REG_RIP as usize] = zetrace_attempt_ended as *const () as i64;
        registers[REG_RSP as usize] = recovery as i64;
    } else {
        return false;
    }
    true
}
