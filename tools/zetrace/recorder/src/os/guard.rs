//! The way into any code that reads the program's memory, writes a mapped file, or uses what a child must not inherit.

use std::sync::atomic::Ordering::Relaxed;

use super::aside::{WayBack, with_way_back};
use super::local::Local;
use super::peek::Peek;
use super::{faults, forks};

/// `Some` if this thread may go on where it stands.
#[inline(always)]
pub fn if_ready(local: &Local) -> Option<Peek> {
    // SAFETY: `guarded_aside` has found this thread ready, and whatever ends that clears the word.
    if local.ready.load(Relaxed) == forks::generation() + 1 { Some(unsafe { Peek::new() }) } else { None }
}

/// Runs `work` where a fault of its own is caught. That costs nothing unless the thread blocks the signals of faults.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce(Peek) -> T) -> T {
    match if_ready(Local::get()) {
        Some(memory) => work(memory),
        None => get_ready_for(work),
    }
}

#[cold]
#[inline(never)]
fn get_ready_for<T>(work: impl FnOnce(Peek) -> T) -> T {
    let attempt = guarded_aside(|memory, way_back| match way_back.program_blocks(faults::SIGNALS) {
        // The way back takes a system call, which must not count in a call's duration.
        Some(false) => Err((work, memory)),
        _ => Ok(work(memory)),
    });
    attempt.unwrap_or_else(|(work, memory)| work(memory))
}

/// As [`guarded`], and aside.
pub fn guarded_aside<T>(work: impl FnOnce(Peek, &mut WayBack<'_, '_>) -> T) -> T {
    with_way_back(|way_back| {
        let generation = forks::settle();
        faults::catch();
        if let Some(is_blocked) = way_back.program_blocks(faults::SIGNALS) {
            Local::get().ready.store(if is_blocked { 0 } else { generation + 1 }, Relaxed);
        }
        // SAFETY: the handler is in place, and aside no fault is blocked.
        work(unsafe { Peek::new() }, way_back)
    })
}

/// The thread is about to change its mask of signals.
pub fn mask_changes(how: i32, set: Option<&libc::sigset_t>) {
    // SAFETY: the set is valid.
    let has_fault =
        |set| faults::SIGNALS.iter().any(|&signal| unsafe { libc::sigismember(set, signal) } == 1);
    if how != libc::SIG_UNBLOCK && set.is_some_and(|set| has_fault(set)) {
        Local::get().ready.store(0, Relaxed);
    }
}
