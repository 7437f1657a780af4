//! Short names for texts, which stay the same in every release.

use std::hash::Hasher;

/// Detects accidents, not forgery.
pub(crate) fn of(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{:016x}", hasher.finish())
}

/// The fingerprint of a lock with its tag and commit, so that none of them can change alone.
pub fn of_pin(tag: Option<&str>, commit: Option<&str>, lock: &str) -> String {
    of(&format!("{tag:?} {commit:?} {lock}"))
}
