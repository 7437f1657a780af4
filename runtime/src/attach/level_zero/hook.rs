//! Keeps what a driver was told about one extension function in step with the tracers' callbacks.
//!
//! The driver is called outside the registry's lock, and by one thread at a time,
//! so that an older wish never overtakes a newer one.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::core::error::Error;
use crate::core::registry::Registry;
use crate::core::site::Site;
use crate::core::sync::{AtomicU8, pause};

/// The phases for which some tracer has a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phases {
    Neither,
    Prologue,
    Epilogue,
    Both,
}

/// What an update does when another thread is talking to the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfBusy {
    /// For a new callback, which the driver must know before its registration returns.
    Wait,
    /// Leaves the update to that thread.
    Delegate,
}

const FREE: u8 = 0;
const BUSY: u8 = 1;
/// Busy, and another thread has delegated an update.
const REPEAT: u8 = 2;

const UNKNOWN: u8 = u8::MAX;

pub(crate) struct Hook {
    pub site: Site,
    turn: AtomicU8,
    /// The `Phases` that the driver holds, or `UNKNOWN`. Relaxed, no partner: `turn` orders its uses.
    told: AtomicU8,
}

/// Frees the turn if an exception leaves the driver.
struct FreeOnUnwind<'a>(&'a Hook);

impl Drop for FreeOnUnwind<'_> {
    fn drop(&mut self) {
        self.0.abandon_update();
    }
}

impl Hook {
    pub fn new() -> Self {
        Self { site: Site::new(), turn: AtomicU8::new(FREE), told: AtomicU8::new(Phases::Neither as u8) }
    }

    /// With `IfBusy::Wait` the driver is told even what it was told before: a driver that was loaded again has forgotten.
    pub fn update(
        &self,
        registry: &Registry,
        if_busy: IfBusy,
        tell_driver: impl Fn(Phases) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.take_turn(if_busy) {
            return Ok(());
        }
        let guard = FreeOnUnwind(self);
        if if_busy == IfBusy::Wait {
            self.told.store(UNKNOWN, Relaxed);
        }
        loop {
            let (wanted, mut outcome) = (self.wanted(registry), Ok(()));
            if self.told.load(Relaxed) != wanted as u8 {
                outcome = tell_driver(wanted);
                if outcome.is_ok() {
                    self.told.store(wanted as u8, Relaxed);
                }
            }
            // Release, for the Acquire in `take_turn`.
            if self.turn.compare_exchange(BUSY, FREE, Release, Relaxed).is_ok() {
                std::mem::forget(guard);
                return outcome;
            }
            // Acquire, for the Release in `take_turn`: the delegating thread's change comes before our next look.
            self.turn.swap(BUSY, Acquire);
        }
    }

    /// Says whether this thread now has the turn.
    fn take_turn(&self, if_busy: IfBusy) -> bool {
        if if_busy == IfBusy::Delegate {
            let next = |turn| Some(if turn == FREE { BUSY } else { REPEAT });
            // Acquire and Release, for the exchange and the swap in `update`.
            return self.turn.fetch_update(AcqRel, Relaxed, next) == Ok(FREE);
        }
        let mut attempt = 0u32;
        // Acquire, for the Release in `update`.
        while self.turn.compare_exchange(FREE, BUSY, Acquire, Relaxed).is_err() {
            pause(attempt);
            attempt = attempt.saturating_add(1);
        }
        true
    }

    /// For when the thread that had the turn will never finish.
    pub fn abandon_update(&self) {
        self.told.store(UNKNOWN, Relaxed);
        // Release, for the Acquire in `take_turn`.
        self.turn.store(FREE, Release);
    }

    fn wanted(&self, registry: &Registry) -> Phases {
        let all = registry.callbacks_at(&self.site);
        let has_prologue = all.iter().any(|callbacks| callbacks.prologue.is_some());
        let has_epilogue = all.iter().any(|callbacks| callbacks.epilogue.is_some());
        match (has_prologue, has_epilogue) {
            (false, false) => Phases::Neither,
            (true, false) => Phases::Prologue,
            (false, true) => Phases::Epilogue,
            (true, true) => Phases::Both,
        }
    }
}
