//! Runs the command, and passes on the signals that were meant for it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::{io, mem, ptr};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, sigset_t};

pub(super) fn run(mut command: Command) -> io::Result<ExitStatus> {
    // Blocked before the child exists, so that none is missed.
    // SAFETY: zeroes are a valid set, and each call gets valid pointers.
    let (awaited, original) = unsafe {
        let (mut awaited, mut original) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&raw mut awaited);
        for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM] {
            libc::sigaddset(&raw mut awaited, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &raw const awaited, &raw mut original);
        // If it is ignored, the kernel throws the child's status away.
        libc::signal(SIGCHLD, libc::SIG_DFL);
        (awaited, original)
    };
    // SAFETY: setting the mask is safe between fork and exec.
    let spawned = unsafe { command.pre_exec(move || set_mask(&original)) }.spawn();
    let status = spawned.and_then(|mut child| {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: zeroes are a valid `siginfo_t`, and the child's id is its own until it is reaped.
            unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&raw const awaited, &raw mut info);
                // The terminal signals the whole process group, so the child has those already.
                let from_terminal = info.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
                if signal > 0 && signal != SIGCHLD && !from_terminal {
                    libc::kill(child.id().cast_signed(), signal);
                }
            }
        }
    });
    // What is still pending was for the child too, and must not cost the summary.
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointers are valid, or allowed to be null.
    while unsafe { libc::sigtimedwait(&raw const awaited, ptr::null_mut(), &raw const at_once) } > 0 {}
    set_mask(&original)?;
    status
}

fn set_mask(mask: &sigset_t) -> io::Result<()> {
    // SAFETY: `mask` is a valid set.
    match unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, ptr::null_mut()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
