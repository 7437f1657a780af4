//! Catches the recorder's own faults, and passes every other to what the program has asked for.
//!
//! From the first recorded call on, the kernel has our handler for both signals, with the program's flags and mask.
//! The program still sets and reads its own action, since its `sigaction` and `signal` come through here.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::{mem, process, ptr};

use libc::{SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};
use ze_tracing::rt::{BlockedSignals, KeptErrno};

use super::local::Local;
use super::{mapping, recover};

pub const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

unsafe extern "C" {
    /// The C library's own `sigaction`, past ours and a sanitizer's.
    fn __sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
}

/// Written under [`Turn`]. Release and Acquire, so that a thread which sees it sees our handlers in place.
static IS_CATCHING: AtomicBool = AtomicBool::new(false);
/// A [`Kept`] for each of [`SIGNALS`]. Relaxed, no partner: each is whole in itself.
static KEPT: [AtomicUsize; 2] = [const { AtomicUsize::new(SIG_DFL) }; _];

/// The program's handler, and above it those of its flags in which our action may differ.
#[derive(Clone, Copy)]
struct Kept(usize);

impl Kept {
    const FLAGS: [c_int; 3] = [SA_SIGINFO, SA_ONSTACK, SA_RESETHAND];
    const FIRST_BIT: u32 = usize::BITS - Self::FLAGS.len() as u32;

    fn place(signal: c_int) -> &'static AtomicUsize {
        &KEPT[usize::from(signal == SIGNALS[1])]
    }

    fn of(action: &libc::sigaction) -> Self {
        let mut word = action.sa_sigaction;
        for (bit, flag) in (Self::FIRST_BIT..).zip(Self::FLAGS) {
            word |= usize::from(action.sa_flags & flag != 0) << bit;
        }
        Self(word)
    }

    fn handler(self) -> sighandler_t {
        self.0 & ((1 << Self::FIRST_BIT) - 1)
    }

    /// Whether it has the last of the flags.
    fn is_for_once(self) -> bool {
        self.0.cast_signed() < 0
    }

    /// The program's action, given ours.
    fn restore(self, mut action: libc::sigaction) -> libc::sigaction {
        action.sa_sigaction = self.handler();
        for (bit, flag) in (Self::FIRST_BIT..).zip(Self::FLAGS) {
            action.sa_flags = action.sa_flags & !flag | if self.0 >> bit & 1 == 1 { flag } else { 0 };
        }
        action
    }
}

/// The right to change the actions. It knows its holder's process, so a child takes over what its parent held.
struct Turn {
    _signals: BlockedSignals,
}

static HOLDER: AtomicU32 = AtomicU32::new(0);

impl Turn {
    fn take() -> Self {
        let (_signals, own) = (BlockedSignals::new(), process::id());
        // Acquire, for the Release in `drop`.
        while HOLDER.swap(own, Acquire) == own {
            std::thread::yield_now();
        }
        Self { _signals }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Release, for the Acquire in `take`.
        HOLDER.store(0, Release);
    }
}

fn ours() -> sighandler_t {
    on_fault as *const () as sighandler_t
}

fn present(signal: c_int) -> libc::sigaction {
    // SAFETY: zeroes are a valid action, and the call only fills it.
    unsafe {
        let mut action = mem::zeroed();
        __sigaction(signal, ptr::null(), &raw mut action);
        action
    }
}

/// Keeps the action that the kernel has, and puts ours in its place.
fn adopt(signal: c_int, _: &Turn) {
    let mut action = present(signal);
    if action.sa_sigaction == ours() {
        return;
    }
    Kept::place(signal).store(Kept::of(&action).0, Relaxed);
    // The frame of a signal may be too much for a fiber's stack.
    let stack = if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) { SA_ONSTACK } else { 0 };
    (action.sa_sigaction, action.sa_flags) = (ours(), action.sa_flags & !SA_RESETHAND | SA_SIGINFO | stack);
    // SAFETY: the action is valid, and a preloaded library is never unloaded.
    unsafe { __sigaction(signal, &raw const action, ptr::null_mut()) };
}

pub(super) fn catch() {
    if !IS_CATCHING.load(Acquire) {
        let turn = Turn::take();
        for signal in SIGNALS {
            adopt(signal, &turn);
        }
        IS_CATCHING.store(true, Release);
    }
}

/// Runs the program's `change` of a signal's action. That is given what to say in the place of our action.
pub fn let_change<T>(
    signal: c_int,
    change: impl FnOnce(&dyn Fn(libc::sigaction) -> libc::sigaction) -> T,
) -> T {
    if !SIGNALS.contains(&signal) {
        return change(&|action| action);
    }
    let turn = Turn::take();
    let kept = Kept(Kept::place(signal).load(Relaxed));
    let outcome = change(&|action| if action.sa_sigaction == ours() { kept.restore(action) } else { action });
    if IS_CATCHING.load(Acquire) {
        adopt(signal, &turn);
    }
    outcome
}

unsafe extern "C-unwind" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, or a handler that has taken our place passes on what it got.
    let (is_fault, is_ours) = unsafe {
        let (_errno, is_fault) = (KeptErrno::new(), info.as_ref().is_some_and(|info| info.si_code > 0));
        let registers = context.cast::<libc::ucontext_t>().as_mut().map(|context| &mut context.uc_mcontext);
        let is_ours = |registers| mapping::replace((*info).si_addr().addr()) || recover::resume(registers);
        (is_fault, is_fault && registers.is_some_and(is_ours))
    };
    if is_ours {
        return;
    }
    let kept = Kept(Kept::place(signal).load(Relaxed));
    match kept.handler() {
        SIG_IGN if !is_fault => {}
        // SAFETY: the kernel has passed `info`.
        SIG_DFL | SIG_IGN => unsafe { die_of(signal, info) },
        handler => {
            if kept.is_for_once() {
                Kept::place(signal).store(kept.0 - handler + SIG_DFL, Relaxed);
            }
            // In a handler the signal is blocked.
            Local::get().ready.store(0, Relaxed);
            // SAFETY: it is the program's handler. The kernel passes these three to one of either kind.
            unsafe {
                let handler: unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void) =
                    mem::transmute(handler);
                handler(signal, info, context);
            }
        }
    }
}

/// Has the signal come again as it was, once the handler has returned, so that a core shows the program's own fault.
///
/// # Safety
/// `info` is null or valid.
unsafe fn die_of(signal: c_int, info: *mut siginfo_t) {
    // SAFETY: zeroes are the default action, and the caller vouches for `info`.
    unsafe {
        __sigaction(signal, &mem::zeroed(), ptr::null_mut());
        libc::syscall(
            libc::SYS_rt_tgsigqueueinfo,
            process::id(),
            libc::syscall(libc::SYS_gettid),
            signal,
            info,
        );
    }
}
