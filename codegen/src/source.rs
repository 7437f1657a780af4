//! Reads input files, from the disk or from inside the generator.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::embedded;

/// The real spec's largest file is a fiftieth of this.
pub(crate) const LARGEST_FILE: u64 = 4 << 20;
pub(crate) const YAML: &[&str] = &["yml", "yaml"];

/// Where input files are.
#[derive(Clone, Debug)]
pub(crate) enum Folder {
    Disk(PathBuf),
    Embedded(String),
}

impl Folder {
    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.join(name)),
            Self::Embedded(path) => Self::Embedded(format!("{path}/{name}")),
        }
    }

    /// Its files with one of these extensions, in bytewise order.
    pub fn sources(&self, extensions: &[&str], diagnostics: &mut Diagnostics) -> Vec<Arc<Source>> {
        let mut sources = Vec::new();
        match self {
            Self::Disk(folder) => {
                for path in list(folder, extensions, diagnostics) {
                    sources.extend(diagnostics.take(read(&path, LARGEST_FILE)));
                }
            }
            Self::Embedded(folder) => {
                for (name, text) in embedded::folder(folder) {
                    sources.push(Arc::new(Source { path: Path::new(folder).join(name), text: text.into() }));
                }
            }
        }
        sources
    }
}

fn list(folder: &Path, extensions: &[&str], diagnostics: &mut Diagnostics) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
    };
    let Some(entries) = diagnostics.take(visible_entries(folder).map_err(|error| unreadable(folder, &error)))
    else {
        return Vec::new();
    };
    let (wanted, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_wanted);
    for other in others {
        if visible_entries(&other).is_ok_and(|entries| entries.iter().any(is_wanted)) {
            diagnostics
                .push(Diagnostic::warning(&Origin::path(&other), "the files in this subfolder are not read"));
        }
    }
    if wanted.is_empty() {
        let message = format_args!("the folder holds no .{} file", extensions[0]);
        diagnostics.push(Diagnostic::error(&Origin::path(folder), message));
    }
    wanted
}

/// Sorted, and without the hidden files that editors leave behind.
fn visible_entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

pub(crate) fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(&Origin::path(path), format_args!("cannot read this: {error}"))
}

/// Reads UTF-8 text of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Arc<Source>, Diagnostic> {
    let mut bytes = Vec::new();
    let outcome = fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if outcome.map_err(|error| unreadable(path, &error))? as u64 > limit {
        let message = format_args!("the file is larger than the limit of {} MiB", limit >> 20);
        return Err(Diagnostic::error(&Origin::path(path), message));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let source =
        Arc::new(Source { path: path.to_owned(), text: String::from_utf8_lossy(bytes).into_owned() });
    match str::from_utf8(bytes) {
        Ok(_) => Ok(source),
        Err(error) => {
            Err(Diagnostic::error(&Origin::at(&source, error.valid_up_to()), "the file is not UTF-8")
                .help("save it as UTF-8"))
        }
    }
}
