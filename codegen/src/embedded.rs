//! The files that the generator carries inside it.

use std::sync::Arc;

use crate::diagnostic::Source;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

pub(crate) fn source(path: &str) -> Arc<Source> {
    Arc::new(Source { path: path.into(), text: file(path).into() })
}

pub(crate) fn file(path: &str) -> &'static str {
    FILES.iter().find(|(name, _)| *name == path).expect("build.rs lists all of embedded/").1
}

/// The names and contents of the files below `folder`, sorted.
pub(crate) fn folder(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}
