//! The words in a name, which is all that a guess has to go by.

use crate::names;

/// `cuMemFree_v2` has `cu`, `mem` and `free`.
pub(super) fn words(name: &str) -> Vec<String> {
    let name = names::snake(name);
    let parts = name.split('_').map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit()));
    parts.filter(|part| !part.is_empty() && *part != "v").map(String::from).collect()
}

/// A long word may end a part, as in `gzclose`.
pub(super) fn is_one_of(part: &str, wanted: &[&str]) -> bool {
    wanted
        .iter()
        .any(|word| part == *word || word.len() > 3 && part.len() <= word.len() + 2 && part.ends_with(word))
}

pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|part| is_one_of(part, wanted))
}

/// After a function with such a word in its name, its arguments may be gone.
pub(super) const ENDINGS: &[&str] =
    &["cleanup", "close", "delete", "destroy", "dispose", "finalize", "free", "release", "unref"];

/// A function with such a word in its name gives the caller something new.
pub(super) const BEGINNINGS: &[&str] = &[
    "alloc",
    "allocate",
    "clone",
    "create",
    "dup",
    "duplicate",
    "init",
    "make",
    "malloc",
    "new",
    "open",
    "prepare",
];
