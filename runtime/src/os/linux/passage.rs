//! Stands around a call whose parameters are not all known, and passes its registers and its stack on untouched.
//!
//! Nothing may be pushed before the stack's arguments. So the return address moves to a record for the time of the
//! call, and a register that the function must keep leads there.

use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, offset_of};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::threads::spread;
use crate::os::raw::Class;

/// Calls in progress at once. One that is left by `longjmp` or an exception keeps its record, since nothing tells it
/// from a fiber's that will go on.
const RECORDS: usize = 4096;
const ATTEMPTS: usize = 64;

/// What happens around the calls. The context that [`pass`] gets starts with a pointer to this.
pub struct Passage {
    /// Gives the function to call. Without a room `end` will not run.
    pub begin: unsafe fn(context: *const (), arguments: *mut Arguments, room: Option<&mut Room>) -> usize,
    /// `frame` is what [`Arguments::frame`] was.
    pub end: unsafe fn(context: *const (), frame: usize, results: &Results, room: &mut Room),
}

/// Lasts from a call's beginning to its end.
pub type Room = MaybeUninit<[usize; 32]>;

/// The registers as the caller has set them. The stack's arguments follow.
#[repr(C)]
pub struct Arguments {
    vectors: [[u64; 2]; 8],
    integers: [u64; 6],
    vector_count: u64,
    return_address: usize,
}

impl Arguments {
    /// The place of the return address.
    pub fn frame(this: *const Self) -> usize {
        this.addr() + offset_of!(Self, return_address)
    }

    /// Where the first arguments are.
    ///
    /// # Safety
    /// `this` came from [`pass`], and the call's first arguments are of these classes.
    pub unsafe fn places(this: *mut Self, classes: &[Class]) -> impl Iterator<Item = *mut u64> {
        let (mut integers, mut vectors, mut stack) = (0..6, 0..8, this.wrapping_add(1).cast::<u64>());
        classes.iter().map(move |class| {
            // SAFETY: the caller's contract.
            let register = unsafe {
                match class {
                    Class::Integer => integers.next().map(|at| &raw mut (*this).integers[at]),
                    Class::Float => vectors.next().map(|at| &raw mut (*this).vectors[at][0]),
                }
            };
            register.unwrap_or_else(|| {
                stack = stack.wrapping_add(1);
                stack.wrapping_sub(1)
            })
        })
    }
}

/// The registers as the function has left them.
#[repr(C)]
pub struct Results {
    /// `xmm0`
    pub float: f64,
    _others: [u64; 4],
    /// `rax`
    pub integer: u64,
}

/// The bytes before the place that a passage's call returns to, in any layer.
const PASSAGES_CALL: [u8; 8] = *b"\x80NEGL\x41\xff\xd3";

/// The assembly knows the first three members, and so do other layers.
#[repr(C)]
struct Call {
    return_address: usize,
    callers_rbx: usize,
    /// The unwinder tells frames apart by their addresses. So a passage, which has no frame, claims this many bytes
    /// of its caller's: a word, or a byte less than the passage that has called it.
    claim: usize,
    context: *const (),
    frame: usize,
    room: Room,
}

#[repr(C)]
struct Record {
    call: UnsafeCell<MaybeUninit<Call>>,
    is_taken: AtomicBool,
}

// SAFETY: only the call that has taken a record uses it.
unsafe impl Sync for Record {}

static POOL: [Record; RECORDS] =
    [const { Record { call: UnsafeCell::new(MaybeUninit::zeroed()), is_taken: AtomicBool::new(false) } }; _];

fn take_record(frame: usize) -> Option<&'static Record> {
    /// Relaxed, no partner: it only varies the search.
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let others = std::iter::repeat_with(|| TURN.fetch_add(1, Relaxed));
    let mut records = [frame].into_iter().chain(others).take(ATTEMPTS).map(|key| &POOL[spread(key, RECORDS)]);
    // Acquire, for the Release in `end`.
    records.find(|record| !record.is_taken.swap(true, Acquire))
}

/// Returned in two registers.
#[repr(C)]
struct Way {
    /// Null if the call has no record.
    record: *const Record,
    function: usize,
}

unsafe extern "C-unwind" fn begin(context: *const (), arguments: *mut Arguments, callers_rbx: usize) -> Way {
    let frame = Arguments::frame(arguments);
    let record = take_record(frame);
    // SAFETY: `pass` vouches for the context and the arguments, and the record is this call's. Code lies before a
    // return address, and a passage calls on with its own record in rbx.
    unsafe {
        let return_address = (*arguments).return_address;
        let mut claim = 8;
        if ptr::with_exposed_provenance::<[u8; 8]>(return_address - 8).read() == PASSAGES_CALL {
            claim = (*ptr::with_exposed_provenance::<Call>(callers_rbx)).claim.saturating_sub(1);
        }
        let room = record.map(|record| {
            let call = Call { return_address, callers_rbx, claim, context, frame, room: Room::uninit() };
            &mut (*record.call.get()).write(call).room
        });
        let function = (context.cast::<&Passage>().read().begin)(context, arguments, room);
        Way { record: record.map_or(ptr::null(), ptr::from_ref), function }
    }
}

unsafe extern "C-unwind" fn end(record: &Record, results: &Results) {
    // SAFETY: `begin` has written the call, whose context `pass` vouches for.
    unsafe {
        let Call { context, frame, room, .. } = (*record.call.get()).assume_init_mut();
        (context.cast::<&Passage>().read().end)(*context, *frame, results, room);
    }
    // Release, for the Acquire in `take_record`.
    record.is_taken.store(false, Release);
}

/// # Safety
/// It is jumped to in place of a function, with a context in r11 that lasts and starts with a `&Passage`.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn pass() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi", "push \\register", ".cfi_adjust_cfa_offset 8", ".endr",
        "sub rsp, 128", ".cfi_adjust_cfa_offset 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movaps [rsp + 16 * \\n], xmm\\n", ".endr",
        "mov rdi, r11", "mov rsi, rsp", "mov rdx, rbx", "call {begin}",
        "mov r10, rax", "mov r11, rdx",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movaps xmm\\n, [rsp + 16 * \\n]", ".endr",
        "add rsp, 128", ".cfi_adjust_cfa_offset -128",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax", "pop \\register", ".cfi_adjust_cfa_offset -8", ".endr",
        "test r10, r10", "jnz 2f", "jmp r11",
        "2:",
        "mov rbx, r10",
        // The return address is at [rbx], and the caller's rbx at [rbx + 8].
        ".cfi_escape 0x10, 16, 2, 0x73, 0", ".cfi_escape 0x10, 3, 2, 0x73, 8",
        "add rsp, 8",
        // The frame ends at rsp + [rbx + 16], and the caller's rsp is this one.
        ".cfi_escape 0x0f, 6, 0x77, 0, 0x73, 16, 0x06, 0x22", ".cfi_escape 0x16, 7, 2, 0x77, 0",
        "nop dword ptr [rax + 0x4c47454e]", "call r11",
        "push [rbx]", "push [rbx + 8]", "push rax", "push rdx", "sub rsp, 32",
        ".cfi_def_cfa rsp, 64", ".cfi_restore rsp", ".cfi_offset rip, -8", ".cfi_offset rbx, -16",
        "movaps [rsp], xmm0", "movaps [rsp + 16], xmm1",
        "mov rdi, rbx", "mov rsi, rsp", "call {end}",
        "movaps xmm0, [rsp]", "movaps xmm1, [rsp + 16]",
        "add rsp, 32", "pop rdx", "pop rax", "pop rbx",
        ".cfi_def_cfa_offset 8", ".cfi_restore rbx",
        "ret",
        ".cfi_endproc",
        begin = sym begin,
        end = sym end,
    )
}
