//! `--fail`: gives calls their results in the driver's place.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use zetrace_format::settings::{Code, Failure};

/// Each with this process's count of the calls that it matches. Relaxed, no partner: they only count.
static FAILURES: OnceBox<Vec<(&'static Failure, AtomicU64)>> = OnceBox::new();

pub fn prepare(failures: &'static [Failure]) {
    FAILURES.get_or_init(|| Box::new(failures.iter().map(|failure| (failure, AtomicU64::new(0))).collect()));
}

fn all() -> &'static [(&'static Failure, AtomicU64)] {
    FAILURES.get().map_or(&[], Vec::as_slice)
}

pub fn are_wanted() -> bool {
    !all().is_empty()
}

/// Counts a call, and gives the code of the first failure that is due.
pub fn code_for(api: &str, function: usize) -> Option<Code> {
    let mut due = None;
    for (failure, count) in all() {
        if let Some(&code) = failure.codes.get(api).and_then(|codes| codes.get(&function))
            && failure.only.is_none_or(|only| count.fetch_add(1, Relaxed) + 1 == only.get())
        {
            due.get_or_insert(code);
        }
    }
    due
}

/// A forked child counts its own calls.
pub fn forget() {
    for (_, count) in all() {
        count.store(0, Relaxed);
    }
}
