//! Keeps the recorder's slow work from showing in the program.
//!
//! Whatever allocates, locks, or calls the system or a driver runs aside: on a stack of ours, with signals blocked.
//! So it needs none of the program's stack, and no handler can interrupt it, leave it by `longjmp`, or fork in it.

use std::ffi::c_int;

use ze_tracing::rt;

use super::local::Local;

pub fn aside<T>(work: impl FnOnce() -> T) -> T {
    with_way_back(|_| work())
}

pub fn is_aside() -> bool {
    Local::get().is_aside.get()
}

#[inline(never)]
pub(super) fn with_way_back<T>(work: impl FnOnce(&mut WayBack<'_, '_>) -> T) -> T {
    if is_aside() {
        return work(&mut WayBack(None));
    }
    rt::aside(|aside| {
        let _outside = Flags::replace(true);
        work(&mut WayBack(Some(aside)))
    })
}

/// `None` if the thread was aside already, as in a callback that one of our own calls runs.
pub struct WayBack<'a, 'b>(Option<&'a mut rt::Aside<'b>>);

impl WayBack<'_, '_> {
    /// Runs the program's own call as it would run without us. The caller holds no lock.
    pub fn run<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let Some(aside) = &mut self.0 else { return call() };
        let _inside = Flags::replace(false);
        aside.back(call)
    }

    /// `None` if that cannot be told from here.
    pub(super) fn program_blocks(&self, signals: [c_int; 2]) -> Option<bool> {
        self.0.as_ref().map(|aside| signals.iter().any(|&signal| aside.program_blocks(signal)))
    }
}

/// What the thread's flags were. They come back on the thread that drops this.
struct Flags {
    is_aside: bool,
    is_in_timing: bool,
}

impl Flags {
    fn replace(is_aside: bool) -> Self {
        let local = Local::get();
        Self { is_aside: local.is_aside.replace(is_aside), is_in_timing: local.is_in_timing.replace(false) }
    }
}

impl Drop for Flags {
    fn drop(&mut self) {
        let local = Local::get();
        local.is_aside.set(self.is_aside);
        local.is_in_timing.set(self.is_in_timing);
    }
}

/// Marks the thread as inside timing, which may hold a lock.
pub struct Inside(());

impl Inside {
    /// `None` in a host function that one of timing's own calls runs.
    pub fn enter() -> Option<Self> {
        if Local::get().is_in_timing.replace(true) { None } else { Some(Self(())) }
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        Local::get().is_in_timing.set(false);
    }
}
