//! `--paused`: whether calls are recorded just now. ITT switches one process, and a signal to zetrace all of them.
//!
//! A switch is the time at which it was thrown, made odd if it resumes. The latest holds.

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::layout::RunHeader;
use zetrace_format::note::Work;
use zetrace_format::remark::{Edge, Mark};

use super::marks;
use crate::os::clock;
use crate::os::guard::guarded;
use crate::write::run::RunSettings;

// Relaxed, no partner: these guard no data.
static OWN_SWITCH: AtomicU64 = AtomicU64::new(0);
/// The last switch that a call has noticed, and the last of those that resumed.
static NOTICED: AtomicU64 = AtomicU64::new(0);
static RESUMED: AtomicU64 = AtomicU64::new(u64::MAX);

pub fn switch(resumes: bool) {
    OWN_SWITCH.store(RunHeader::switch(clock::now(), resumes), Relaxed);
    is_paused();
}

#[inline(always)]
pub fn is_paused() -> bool {
    RunSettings::get().is_some_and(|run| run.settings.options.paused && !is_resumed(run))
}

#[cold]
fn is_resumed(run: &RunSettings) -> bool {
    let switched = run.header.as_ref().map(|header| header.counter(offset_of!(RunHeader, switched)));
    let signalled = guarded(|_| switched.map_or(0, |switched| switched.load(Relaxed)));
    let latest = signalled.max(OWN_SWITCH.load(Relaxed));
    let resumes = latest % 2 == 1;
    if NOTICED.load(Relaxed) < latest && NOTICED.fetch_max(latest, Relaxed) % 2 != latest % 2 {
        if resumes {
            RESUMED.store(latest, Relaxed);
        }
        marks::write(
            Edge::Instant,
            Mark::OWN_DOMAIN,
            if resumes { Mark::RESUMED } else { Mark::PAUSED },
            None,
        );
    }
    resumes
}

/// Work belongs to the trace if its append was recorded, or it began while calls were.
pub fn leaves_out(work: &Work<'_>) -> bool {
    let is_paused = is_paused();
    let window = RESUMED.load(Relaxed)..if is_paused { NOTICED.load(Relaxed) } else { u64::MAX };
    RunSettings::get().is_some_and(|run| run.settings.options.paused)
        && work.appended_by.is_none()
        && !window.contains(&work.start)
}
