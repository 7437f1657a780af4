//! Which open call a new one is inside.
//!
//! An open call may have been left by `longjmp` or an exception, or be waiting on another fiber. Addresses cannot
//! tell, so the unwinder is asked, once for each way of nesting.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::rt::stack::{Holder, function_at};

use super::lanes::{Frame, OpenCall};
use super::state::ThreadState;
use crate::os::aside::aside;
use crate::os::{libraries, unwind};

/// Hashes of two functions and the distance between their frames, which were seen to nest.
/// Relaxed, no partner: they guard no data.
static NESTINGS: [AtomicUsize; 4096] = [const { AtomicUsize::new(0) }; _];

impl ThreadState {
    pub fn innermost_call(&self) -> Option<(usize, OpenCall)> {
        let place = usize::from(self.innermost?);
        Some((place, self.lanes[place].open?))
    }

    /// Makes `innermost` the call that encloses a call of this function at this address.
    #[inline(never)]
    pub fn find_enclosing(&mut self, address: usize, function: usize) {
        let mut later = u64::MAX;
        // The lane of an outer call may have gone to a later one.
        while let Some((place, open)) = self.innermost_call().filter(|(_, open)| open.start < later) {
            if encloses(&open, address, function) {
                return;
            }
            (self.innermost, later) = (open.outer, open.start);
            // A call whose place on the stack another has taken will never return.
            for (other, lane) in self.lanes.iter_mut().enumerate() {
                lane.open.take_if(|it| {
                    it.frame.address == address || other != place && it.frame.address == open.frame.address
                });
            }
        }
        self.innermost = None;
    }
}

fn encloses(outer: &OpenCall, inner: usize, function: usize) -> bool {
    let Some(distance @ 1..) = outer.frame.address.checked_sub(inner) else { return false };
    let key = outer.frame.code.rotate_left(8) ^ usize::from(outer.function) << 48 ^ function << 32 ^ distance;
    let known = &NESTINGS[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % NESTINGS.len()];
    if known.load(Relaxed) == key {
        return true;
    }
    // The unwinder takes the same lock as a listing does.
    if !libraries::may_list() {
        return true;
    }
    let Frame { address, code: expected } = outer.frame;
    let is_inside = aside(|| match unwind::holder_of(address) {
        Holder::Function { code, frame } => {
            let is_passage = || unwind::holder_of(address + 8).is_passage();
            !frame.contains(&inner)
                && (expected == Frame::ANY_CODE || code == function_at(expected) || is_passage())
        }
        Holder::Nothing | Holder::Unknown => false,
    });
    if is_inside {
        known.store(key, Relaxed);
    }
    is_inside
}
