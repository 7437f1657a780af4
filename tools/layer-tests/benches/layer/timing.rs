//! Time for a call. Other work can only slow a round down, so the best round counts.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{hint, thread};

use crate::subject::{Launch, make_calls};

pub const ROUNDS: usize = 300;
pub const CALLS: u32 = 20_000;

/// The least of the nanoseconds seen.
#[derive(Clone, Copy)]
pub struct Best(pub f64);

impl Best {
    pub const NONE: Self = Self(f64::INFINITY);

    pub fn offer(&mut self, nanoseconds: f64) {
        self.0 = self.0.min(nanoseconds);
    }
}

/// One round. It lasts from the first thread's start to the last one's end, so threads that take turns lose.
pub fn time_a_call(launch: Launch, threads: usize) -> f64 {
    let ready = AtomicUsize::new(0);
    let work = || {
        make_calls(launch, CALLS / 10);
        // Relaxed, no partner: only the moment matters.
        ready.fetch_add(1, Relaxed);
        while ready.load(Relaxed) < threads {
            hint::spin_loop();
        }
        let start = Instant::now();
        make_calls(launch, CALLS);
        (start, Instant::now())
    };
    let (start, end) = thread::scope(|scope| {
        let others = Vec::from_iter((1..threads).map(|_| scope.spawn(work)));
        let own = work();
        let spans = others.into_iter().map(|other| other.join().unwrap());
        spans.fold(own, |all, one| (all.0.min(one.0), all.1.max(one.1)))
    });
    (end - start).as_secs_f64() * 1e9 / f64::from(CALLS)
}
