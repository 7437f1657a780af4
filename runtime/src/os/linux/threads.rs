//! Threads: who they are, when they end, and what `fork` does to them.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::time::Duration;
use std::{fs, ptr};

use super::sys;
pub(crate) use crate::os::common::spread;

/// What `pthread_self` returns: not zero, and unique among live threads. It is read anew each time,
/// since a fiber may have moved.
#[inline(always)]
pub(crate) fn identity() -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the psABI keeps the thread pointer in the first word of the `fs` segment.
    unsafe {
        let pointer;
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nomem, nostack, preserves_flags));
        pointer
    }
    #[cfg(not(target_arch = "x86_64"))]
    sys::pthread_self()
}

/// Whether [`identity`] is this. A traced call asks after each callback, so it is one comparison with memory.
#[inline(always)]
pub(crate) fn is_current(thread: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `identity`.
    unsafe {
        std::arch::asm!("cmp {}, fs:0", "jne {}", in(reg) thread, label { std::hint::cold_path(); return false }, options(nomem, nostack));
        true
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        identity() == thread
    }
}

/// The kernel's id of this thread.
pub(crate) fn task() -> c_int {
    // SAFETY: `gettid` takes no argument.
    unsafe { sys::syscall(if cfg!(target_arch = "x86_64") { 186 } else { 178 }) as c_int }
}

/// The stack pointer of another thread, which the kernel shows while that thread waits.
pub(crate) fn stack_pointer_of(task: c_int) -> Option<usize> {
    let line = fs::read_to_string(format!("/proc/self/task/{task}/syscall")).ok()?;
    usize::from_str_radix(line.split_whitespace().nth_back(1)?.strip_prefix("0x")?, 16).ok()
}

/// Whether the system has ended the other threads, wherever they were. On Linux they run until the process is gone.
#[inline(always)]
pub(crate) fn are_others_killed() -> bool {
    false
}

/// Unlike `nanosleep`, a futex wait is no cancellation point.
pub(crate) fn sleep(duration: Duration) {
    std::thread::park_timeout(duration);
}

/// A number for each thread, which starts as zero. Unlike a thread-local it needs no memory of the dynamic linker,
/// which aborts when it has none.
pub(crate) struct Key(AtomicU32);

impl Key {
    const NONE: c_uint = c_uint::MAX;

    pub const fn new() -> Self {
        Self(AtomicU32::new(Self::NONE))
    }

    /// A thread that ends with another number than zero passes that number to `end`, and then has zero again.
    pub fn create(&self, end: extern "C" fn(*mut c_void)) {
        let mut key = Self::NONE;
        if sys::pthread_key_create(&mut key, end) == 0 {
            // Release, for the Acquire in `key`.
            self.0.store(key, Release);
        }
    }

    fn key(&self) -> Option<c_uint> {
        // Acquire, for the Release in `create`.
        Some(self.0.load(Acquire)).filter(|&key| key != Self::NONE)
    }

    /// `None` if the key could not be created.
    pub fn get(&self) -> Option<usize> {
        // SAFETY: the key was created, and is never deleted.
        Some(unsafe { sys::pthread_getspecific(self.key()?) }.addr())
    }

    /// Says whether the number was stored.
    pub fn set(&self, number: usize) -> bool {
        // SAFETY: the key was created, and is never deleted.
        self.key()
            .is_some_and(|key| unsafe { sys::pthread_setspecific(key, ptr::without_provenance(number)) } == 0)
    }
}

/// std's `Once` would hang in a child that was forked halfway through. This one starts again.
pub(crate) struct Once(AtomicI32);

impl Once {
    pub const fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    pub fn call(&self, function: extern "C" fn()) {
        // SAFETY: the control word starts as `PTHREAD_ONCE_INIT`, and has no other user.
        unsafe { sys::pthread_once(self.0.as_ptr(), function) };
    }
}

pub(crate) type ForkHandler = Option<extern "C" fn()>;

pub(crate) fn around_fork(before: ForkHandler, in_parent: ForkHandler, in_child: ForkHandler) {
    sys::pthread_atfork(before, in_parent, in_child);
}
