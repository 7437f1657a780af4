//! Signals by number, since the real-time ones have no names.

use std::ffi::c_int;
use std::time::Duration;
use std::{mem, ptr};

use libc::{siginfo_t, sigset_t};

fn set_of(signal: c_int) -> sigset_t {
    // SAFETY: zeroes are an empty set, and a number that is no signal is refused.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        set
    }
}

fn all() -> sigset_t {
    // SAFETY: zeroes are a valid set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&raw mut set);
        set
    }
}

pub(super) fn set_mask(mask: &sigset_t) {
    // SAFETY: the set is valid, and the place for the old one may be null.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, ptr::null_mut()) };
}

pub(super) fn block_all() {
    set_mask(&all());
}

/// Waits for a blocked signal. `None` if the wait was interrupted.
pub(super) fn next() -> Option<siginfo_t> {
    // SAFETY: zeroes are a valid `siginfo_t`, and the pointers are valid.
    unsafe {
        let mut info = mem::zeroed();
        if libc::sigwaitinfo(&all(), &raw mut info) > 0 { Some(info) } else { None }
    }
}

/// Takes a blocked signal, if it comes in time.
pub(super) fn take(signal: c_int, patience: Duration) -> Option<siginfo_t> {
    let patience =
        libc::timespec { tv_sec: patience.as_secs().cast_signed(), tv_nsec: patience.subsec_nanos().into() };
    // SAFETY: zeroes are a valid `siginfo_t`, and the pointers are valid.
    unsafe {
        let mut info = mem::zeroed();
        if libc::sigtimedwait(&set_of(signal), &raw mut info, &raw const patience) > 0 {
            Some(info)
        } else {
            None
        }
    }
}

pub(super) fn discard_pending() {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointers are valid, or allowed to be null.
    while unsafe { libc::sigtimedwait(&all(), ptr::null_mut(), &raw const at_once) } > 0 {}
}

/// Sends a signal on, with its value if it has one.
pub(super) fn forward(info: &siginfo_t, to: libc::pid_t) {
    // SAFETY: a signal from `sigqueue` has a value, and neither call takes a pointer that it follows.
    unsafe {
        match info.si_code {
            libc::SI_QUEUE => libc::sigqueue(to, info.si_signo, info.si_value()),
            _ => libc::kill(to, info.si_signo),
        }
    };
}

/// Has the signal's default action happen to this process, which may stop it or end it.
pub(super) fn suffer(signal: c_int) {
    // SAFETY: no handler is installed, and the set is valid.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(signal), ptr::null_mut());
        libc::raise(signal);
        libc::sigprocmask(libc::SIG_BLOCK, &set_of(signal), ptr::null_mut());
    }
}
