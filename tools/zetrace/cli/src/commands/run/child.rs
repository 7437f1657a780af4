//! Runs the command so that each signal reaches it as it would without zetrace.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{self, Command, ExitStatus};

use libc::{SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, pid_t};

use super::inherited::Inherited;
use super::run_file::RunFile;
use super::signals;
use super::witness::Witness;
use crate::show::text::tell;

pub(super) struct Ended {
    pub status: ExitStatus,
    /// Whether a process that the command started is still alive, as a daemon would be.
    pub has_left_processes: bool,
}

/// What becomes of `SIGUSR1` and `SIGUSR2`.
#[derive(Clone, Copy)]
pub(super) enum UserSignals<'a> {
    Forward,
    /// They resume and pause recording. A rank that is not recorded has no file.
    Switch(Option<&'a RunFile>),
}

pub(super) fn run(mut command: Command, user_signals: UserSignals<'_>) -> io::Result<Ended> {
    let (inherited, own_id) = (Inherited::get(), process::id());
    // Before the child exists, so that no signal is missed.
    signals::block_all();
    // SAFETY: it takes no pointer. Orphans become our children, so we know whether any is left.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
    let prepare = move || {
        // SAFETY: it takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        if parent_id() != own_id {
            return Err(io::ErrorKind::Interrupted.into());
        }
        inherited.restore();
        Ok(())
    };
    // Without a witness every signal is passed on, which is better than not to run.
    let mut witness = Witness::start().ok();
    // SAFETY: `prepare` makes only system calls.
    let spawned = unsafe { command.pre_exec(prepare) }.spawn();
    let status = spawned.map(|child| supervise(child.id().cast_signed(), &mut witness, user_signals));
    if let Some(witness) = witness {
        witness.stop();
    }
    let has_left_processes = loop {
        match next_change() {
            Change::Of(..) => {}
            Change::None => break true,
            Change::NoChildren => break false,
        }
    };
    // What is still pending was for the child too, and must not cost the summary.
    signals::discard_pending();
    signals::set_mask(&inherited.mask);
    Ok(Ended { status: status?, has_left_processes })
}

enum Change {
    /// This child has ended, stopped or gone on.
    Of(pid_t, ExitStatus),
    None,
    NoChildren,
}

fn next_change() -> Change {
    let mut status = 0;
    // SAFETY: `status` is writable.
    match unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED) } {
        ..0 => Change::NoChildren,
        0 => Change::None,
        child => Change::Of(child, ExitStatus::from_raw(status)),
    }
}

fn supervise(child: pid_t, witness: &mut Option<Witness>, user_signals: UserSignals<'_>) -> ExitStatus {
    let mut is_stopped = false;
    let mut stop_request: Option<c_int> = None;
    loop {
        while let Change::Of(process, status) = next_change() {
            let has_ended = status.stopped_signal().is_none() && !status.continued();
            if process == child && has_ended {
                return status;
            } else if process == child {
                is_stopped = !status.continued();
            } else if has_ended {
                witness.take_if(|witness| witness.id() == process);
            } else if let Some(witness) = witness
                && witness.id() == process
                && !status.continued()
            {
                witness.resume();
            }
        }
        // The shell watches zetrace, so zetrace stops once the command has obeyed.
        if is_stopped && let Some(signal) = stop_request.take() {
            signals::suffer(signal);
        }
        let Some(info) = signals::next() else { continue };
        match info.si_signo {
            SIGCHLD => continue,
            SIGUSR1 | SIGUSR2 if let UserSignals::Switch(file) = user_signals => {
                if let Some(Err(error)) = file.map(|file| file.switch(info.si_signo == SIGUSR1)) {
                    tell(format_args!("cannot pause or resume: {error}"));
                }
                continue;
            }
            SIGTSTP | SIGTTIN | SIGTTOU => stop_request = Some(info.si_signo),
            SIGCONT => stop_request = None,
            _ => {}
        }
        let was_for_all = witness.as_mut().is_some_and(|witness| witness.has_seen(&info));
        if !was_for_all || has_left_our_group(child) {
            signals::forward(&info, child);
        }
    }
}

/// Without zetrace the command would lead this group, and could not have left it for a new one.
fn has_left_our_group(child: pid_t) -> bool {
    // SAFETY: neither takes a pointer.
    let (own_group, childs_group) = unsafe { (libc::getpgrp(), libc::getpgid(child)) };
    own_group == process::id().cast_signed() && childs_group == child
}
