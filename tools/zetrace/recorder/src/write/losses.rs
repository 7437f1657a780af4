//! Counts what could not be recorded: in the process's file, else in the run's, else for standard error.
//!
//! Every atomic here only counts, so each is Relaxed and has no partner.

use std::io::{self, Write};
use std::mem::offset_of;
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use zetrace_format::layout::{FileHeader, RunHeader};
use zetrace_format::loss::{Cause, LossKey, Lost};

use super::header::{HeaderPage, SharedLossSlot};
use super::run::RunSettings;
use crate::os::aside::aside;
use crate::os::heap;

/// The last slots of the run's file name no process, so that the cause is kept however many processes lose calls.
const SHARED_SLOTS: usize = 32;

/// For a process that can reach no file.
static UNSTORED: [SharedLossSlot; 16] = [const { [AtomicU64::new(0), AtomicU64::new(0)] }; _];

/// Adds to the slot with this key, or to a free one. Says whether there was such a slot.
fn add(slots: &[SharedLossSlot], key: LossKey, count: u64) -> Option<u64> {
    for [slot_key, slot_count] in slots {
        let mut found = slot_key.load(Relaxed);
        if found == 0 {
            found = slot_key.compare_exchange(0, key.0, Relaxed, Relaxed).err().unwrap_or(key.0);
        }
        if found == key.0 {
            return Some(slot_count.fetch_add(count, Relaxed));
        }
    }
    None
}

/// `own` is the header of the process's file, if the process has one. The thread need not be guarded.
#[cold]
pub fn count(own: Option<&HeaderPage>, what: Lost, cause: Cause) {
    aside(|| count_aside(own, what, cause));
}

fn count_aside(own: Option<&HeaderPage>, what: Lost, cause: Cause) {
    // Nobody will read the header of a file that was deleted.
    let own = own.filter(|_| cause != Cause::System(libc::ENOENT as u16)).and_then(HeaderPage::if_writable);
    let shared = if own.is_none() { RunSettings::get().and_then(RunSettings::writable_header) } else { None };
    let key = LossKey::new(0, what, cause);
    match (own, shared) {
        (Some(own), _) => count_in_own(own, key, 1),
        (_, Some(shared)) => {
            let slots = shared.loss_slots();
            let (named, unnamed) = slots.split_at(slots.len() - SHARED_SLOTS);
            if add(named, LossKey::new(process::id(), what, cause), 1).is_none()
                && add(unnamed, key, 1).is_none()
            {
                shared.counter(offset_of!(RunHeader, dropped)).fetch_add(1, Relaxed);
            }
        }
        (_, None) => {
            // At once, since the process may never reach `exit`.
            if add(&UNSTORED, key, 1) == Some(0) {
                print(format_args!("is losing {}: {cause}", what.name()));
            }
        }
    }
}

fn count_in_own(own: &HeaderPage, key: LossKey, count: u64) {
    if add(own.loss_slots(), key, count).is_none() {
        own.counter(offset_of!(FileHeader, dropped)).fetch_add(count, Relaxed);
    }
}

/// Moves what had no place into a new file.
pub fn store_in(own: &HeaderPage) {
    for [key, count] in &UNSTORED {
        let count = count.swap(0, Relaxed);
        if count > 0 {
            count_in_own(own, LossKey(key.load(Relaxed)), count);
        }
    }
}

pub fn print_unstored() {
    for [key, count] in &UNSTORED {
        if let Some(loss) = LossKey(key.load(Relaxed)).loss(count.swap(0, Relaxed)) {
            print(format_args!("has ended, and {loss}"));
        }
    }
}

fn print(message: std::fmt::Arguments<'_>) {
    if heap::prepare().is_ok() {
        let line = format!("zetrace: process {} {message}\n", process::id());
        _ = Stderr.write_all(line.as_bytes());
    }
}

/// Unlike std's, this has no lock for a forked child to inherit.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the bytes are readable.
        let written = unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
        written.try_into().map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// In a forked child: these are the parent's.
pub fn forget() {
    for [_, count] in &UNSTORED {
        count.store(0, Relaxed);
    }
}
