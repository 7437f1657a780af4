//! Threads: who they are, and when they end.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
pub(crate) use std::thread::sleep;

use super::sys;
pub(crate) use crate::os::common::spread;

/// The thread's id: not zero, and unique among live threads. It is read anew each time, since a fiber may have moved.
#[inline(always)]
pub(crate) fn identity() -> usize {
    let id;
    // SAFETY: the thread's information block has it there.
    unsafe { std::arch::asm!("mov {}, gs:0x48", out(reg) id, options(nomem, nostack, preserves_flags)) };
    id
}

#[inline(always)]
pub(crate) fn is_current(thread: usize) -> bool {
    identity() == thread
}

pub(crate) fn task() -> c_int {
    identity() as c_int
}

/// Windows does not show that of a live thread without stopping it. One that `TerminateThread` has ended is above all of its frames.
pub(crate) fn stack_pointer_of(task: c_int) -> Option<usize> {
    let thread = sys::OpenThread(sys::SYNCHRONIZE, 0, task.cast_unsigned());
    let has_ended = if thread.is_null() {
        sys::GetLastError() == sys::ERROR_INVALID_PARAMETER
    } else {
        // SAFETY: the handle is ours.
        unsafe {
            let outcome = sys::WaitForSingleObject(thread, 0);
            sys::CloseHandle(thread);
            outcome == 0
        }
    };
    has_ended.then_some(usize::MAX)
}

/// Whether the system has ended the other threads, wherever they were. It does so before the libraries learn that the process exits.
pub(crate) fn are_others_killed() -> bool {
    sys::RtlDllShutdownInProgress() != 0
}

/// A number for each thread, which starts as zero. There is only one.
///
/// It is no slot of `FlsAlloc`, whose destructor would also run at a fiber's end.
pub(crate) struct Key(());

thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(0) };
}

static END: OnceLock<extern "C" fn(*mut c_void)> = OnceLock::new();

#[used]
#[unsafe(link_section = ".CRT$XLG")]
static ON_THREAD_EVENT: extern "system" fn(*mut c_void, u32, *mut c_void) = {
    extern "system" fn on_event(_module: *mut c_void, event: u32, _reserved: *mut c_void) {
        if event == sys::DLL_THREAD_DETACH
            && let Some(end) = END.get()
        {
            end(ptr::without_provenance_mut(NUMBER.replace(0)));
        }
    }
    on_event
};

impl Key {
    pub const fn new() -> Self {
        Self(())
    }

    /// A thread that ends passes its number to `end`.
    pub fn create(&self, end: extern "C" fn(*mut c_void)) {
        // A linker takes from a static library only what something refers to.
        std::hint::black_box(&ON_THREAD_EVENT);
        _ = END.set(end);
    }

    /// `None` if the key has not been created.
    pub fn get(&self) -> Option<usize> {
        END.get().map(|_| NUMBER.get())
    }

    /// Says whether the number was stored.
    pub fn set(&self, number: usize) -> bool {
        END.get().map(|_| NUMBER.set(number)).is_some()
    }
}

pub(crate) struct Once(std::sync::Once);

impl Once {
    pub const fn new() -> Self {
        Self(std::sync::Once::new())
    }

    pub fn call(&self, function: extern "C" fn()) {
        self.0.call_once(|| function());
    }
}

pub(crate) type ForkHandler = Option<extern "C" fn()>;

pub(crate) fn around_fork(_before: ForkHandler, _in_parent: ForkHandler, _in_child: ForkHandler) {}
