//! Records calls of a function whose parameters are not known, and passes them on untouched.

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use once_cell::race::OnceBox;
use ze_tracing::rt::passage::{self, Arguments, Passage, Results, Room};
use zetrace_format::loss::{Cause, Lost};

use super::quick;
use super::stream::Stream;
use crate::write::lanes::Frame;

const COUNT: usize = 256;
const ENTRY_SIZE: usize = 16;

/// The assembly knows that each is a pointer.
static FUNCTIONS: [OnceBox<Undecoded>; COUNT] = [const { OnceBox::new() }; _];
const _: () = assert!(size_of::<OnceBox<Undecoded>>() == size_of::<usize>());

#[repr(C)]
struct Undecoded {
    passage: &'static Passage,
    stream: &'static Stream,
    /// The place of the function that stands in for this one. Its one parameter is the name.
    stand_in: usize,
    name: CString,
    address: usize,
}

/// What to call in the place of `address`. `None` if there is no room for it. To be called aside.
pub fn wrap(stream: &'static Stream, name: &CStr, address: *mut c_void) -> Option<*mut c_void> {
    let (stand_in, address) =
        (stream.find_function(|function| function.traits.stands_in)?, address.expose_provenance());
    let entries = entries as *const () as usize;
    if (entries..entries + COUNT * ENTRY_SIZE).contains(&address) {
        return Some(ptr::with_exposed_provenance_mut(address));
    }
    let make = || {
        Box::new(Undecoded { passage: &Passage { begin, end }, stream, stand_in, name: name.into(), address })
    };
    let is_ours = |place: &OnceBox<Undecoded>| {
        let function = place.get_or_init(make);
        function.address == address && *function.name == *name
    };
    Some(ptr::with_exposed_provenance_mut(entries + FUNCTIONS.iter().position(is_ours)? * ENTRY_SIZE))
}

unsafe fn begin(context: *const (), arguments: *mut Arguments, room: Option<&mut Room>) -> usize {
    // SAFETY: an entry is handed out only once it has its function.
    let Undecoded { stream, stand_in, name, address, .. } = unsafe { &*context.cast() };
    if room.is_some() {
        let (frame, name) = (
            Frame { address: Arguments::frame(arguments), code: passage::pass as *const () as usize },
            name.as_ptr(),
        );
        // SAFETY: the stand-in takes a pointer to a C string.
        unsafe { quick::begin(stream, frame, *stand_in, &(&raw const name).cast()) };
    } else {
        stream.sink.count_loss(Lost::Calls, Cause::Unknown);
    }
    *address
}

unsafe fn end(context: *const (), frame: usize, _: &Results, _: &mut Room) {
    // SAFETY: as in `begin`, and the stand-in returns nothing.
    unsafe {
        quick::end((*context.cast::<Undecoded>()).stream, frame, ptr::from_ref(&0u64).cast(), ptr::null())
    }
}

#[unsafe(naked)]
unsafe extern "C" fn entries() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set .Lundecoded, 0",
        ".rept {count}",
        "mov r11, [rip + {functions} + .Lundecoded]", "jmp {pass}", ".balign {size}",
        ".set .Lundecoded, .Lundecoded + 8",
        ".endr",
        ".cfi_endproc",
        count = const COUNT,
        size = const ENTRY_SIZE,
        functions = sym FUNCTIONS,
        pass = sym passage::pass,
    )
}
