//! Tells a signal that was sent to zetrace alone from one that was sent to its whole group or job.
//!
//! The kernel does not say which it was. So a second process stands beside zetrace with every signal
//! blocked. What has reached that process has reached the command too.

use std::env;
use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;

use super::signals;

/// Without "zetrace" in it, so that `pkill zetrace` does not pass for a signal to the whole job.
const NAME: &str = "signal-witness";
/// A batch system signals the processes of a job one after another.
const GRACE: Duration = Duration::from_millis(50);
/// The answer for a signal that did not come.
const NO_SENDER: libc::pid_t = -1;

pub(super) struct Witness(Child);

impl Witness {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let block = || {
            signals::block_all();
            Ok(())
        };
        // SAFETY: setting the mask is safe between `fork` and `exec`.
        unsafe { command.pre_exec(block) }.spawn().map(Self)
    }

    /// Whether the same sender gave the witness this signal too.
    pub fn has_seen(&mut self, info: &libc::siginfo_t) -> bool {
        if !self.ask(info) {
            return false;
        }
        // Repeats that came meanwhile may have merged in the witness, as they may in any process.
        while info.si_signo < libc::SIGRTMIN()
            && let Some(repeat) = signals::take(info.si_signo, Duration::ZERO)
        {
            self.ask(&repeat);
        }
        true
    }

    fn ask(&mut self, info: &libc::siginfo_t) -> bool {
        let (Some(questions), Some(answers)) = (&mut self.0.stdin, &mut self.0.stdout) else { return false };
        let mut sender = [0; _];
        let asked =
            questions.write_all(&info.si_signo.to_ne_bytes()).and_then(|()| answers.read_exact(&mut sender));
        // SAFETY: for a signal with no sender this is zero, on both sides.
        asked.is_ok() && libc::pid_t::from_ne_bytes(sender) == unsafe { info.si_pid() }
    }

    pub fn id(&self) -> libc::pid_t {
        self.0.id().cast_signed()
    }

    /// A witness that something has stopped would never answer.
    pub fn resume(&self) {
        // SAFETY: it takes no pointer, and the id is the witness's until the witness is reaped.
        unsafe { libc::kill(self.id(), libc::SIGCONT) };
    }

    pub fn stop(mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Does not return in the witness, which ends when zetrace does.
pub(crate) fn serve_if_asked() {
    if env::args_os().next().is_none_or(|name| name != NAME) {
        return;
    }
    let mut signal = [0; _];
    while io::stdin().read_exact(&mut signal).is_ok() {
        let info = signals::take(c_int::from_ne_bytes(signal), GRACE);
        // SAFETY: as in `Witness::ask`.
        let sender = info.map_or(NO_SENDER, |info| unsafe { info.si_pid() });
        _ = io::stdout().write_all(&sender.to_ne_bytes()).and_then(|()| io::stdout().flush());
    }
    process::exit(0);
}
