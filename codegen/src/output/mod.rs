//! Brings a folder in line with the generated files, and touches nothing that is not ours.
//!
//! A run writes all that changes into a folder of drafts, and last a record there. With that record the run
//! counts as done: if it is killed while it moves the drafts into place, the next run moves the rest,
//! but over no file that has been edited since.

mod changes;
mod lock;
pub(crate) mod record;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use self::changes::Changes;
use self::changes::State;
pub(crate) use self::changes::compare;
use self::record::Record;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::interrupts::Deferred;
use crate::kept;
use crate::source::unreadable;

const DRAFTS: &str = ".layergen-drafts";
/// Among the drafts: what the files to replace or to delete had in them.
const BEFORE: &str = ".layergen-before";
/// Among the drafts: the paths to delete.
const REMOVALS: &str = ".layergen-removals";

/// What a folder is to hold.
#[derive(Debug)]
pub(crate) struct Files {
    /// By relative path.
    pub texts: BTreeMap<String, String>,
    /// The one that they were generated from.
    pub manifest: Option<PathBuf>,
}

impl Files {
    /// Whether the manifest is the one that `folder` keeps.
    fn reads_from(&self, folder: &Path) -> bool {
        let manifest = self.manifest.as_ref().and_then(|path| path.canonicalize().ok());
        manifest.is_some() && manifest == folder.join(kept::MANIFEST).canonicalize().ok()
    }
}

/// A folder in which no other run is at work, and no run is half done.
pub(crate) struct Destination {
    folder: PathBuf,
    _lock: File,
}

impl Destination {
    /// Makes the folder if need be, and waits for other runs.
    pub fn open(folder: &Path) -> Result<Self, Diagnostic> {
        let lock = fs::create_dir_all(folder).and_then(|()| lock::take(folder));
        let destination = Self { folder: folder.to_owned(), _lock: lock.map_err(unwritable(folder))? };
        destination.finish()?;
        Ok(destination)
    }

    pub fn write(&self, files: &Files) -> Result<Changes, Diagnostics> {
        let changes = compare(&self.folder, files)?;
        let mut refusals = Diagnostics::default();
        for path in changes.with(State::Foreign) {
            let message = "layergen did not write this file, and will not overwrite it";
            let error = Diagnostic::error(&Origin::path(&self.folder.join(path)), message);
            refusals.push(error.help("move it away, or generate into another folder"));
        }
        if refusals.has_errors() {
            return Err(refusals);
        }
        let record = Record::text(&files.texts);
        if changes.is_empty() && read(&self.folder.join(record::NAME))?.as_ref() == Some(&record) {
            return Ok(changes);
        }
        let _interrupts = Deferred::new();
        let drafted = self.draft(files, &changes, &record);
        self.finish()?;
        drafted?;
        Ok(changes)
    }

    fn draft(&self, files: &Files, changes: &Changes, record: &str) -> Result<(), Diagnostic> {
        let drafts = self.folder.join(DRAFTS);
        for (path, text) in files.texts.iter().filter(|(path, _)| changes.touches(path)) {
            let draft = drafts.join(path);
            make_parent(&draft)
                .and_then(|()| fs::write(draft, text))
                .map_err(unwritable(&self.folder.join(path)))?;
        }
        let mut before = BTreeMap::new();
        for path in files.texts.keys().chain(changes.with(State::Orphan)).filter(|path| changes.touches(path))
        {
            before.extend(read(&self.folder.join(path))?.map(|text| (path.clone(), text)));
        }
        replace(&drafts.join(BEFORE), &Record::text(&before))?;
        let orphans = changes.with(State::Orphan).map(|path| (path.clone(), String::new())).collect();
        replace(&drafts.join(REMOVALS), &Record::text(&orphans))?;
        replace(&drafts.join(record::NAME), record)
    }

    /// Moves the drafts into place if they are whole, and otherwise drops them.
    fn finish(&self) -> Result<(), Diagnostic> {
        let drafts = self.folder.join(DRAFTS);
        if drafts.join(record::NAME).exists() {
            let before = Record::read(&drafts.join(BEFORE))?;
            let is_untouched = |path: &str| {
                let found = read(&self.folder.join(path))?;
                Ok::<_, Diagnostic>(
                    path == record::NAME || found.is_none_or(|text| before.is_as_written(path, &text)),
                )
            };
            for path in Record::read(&drafts.join(REMOVALS))?.paths() {
                if is_untouched(path)? {
                    self.remove(path)?;
                }
            }
            let record = Record::read(&drafts.join(record::NAME))?;
            for path in record.paths().map(String::as_str).chain([record::NAME]) {
                let (draft, place) = (drafts.join(path), self.folder.join(path));
                if draft.exists() && is_untouched(path)? {
                    make_parent(&place)
                        .and_then(|()| fs::rename(draft, &place))
                        .map_err(unwritable(&place))?;
                }
            }
        }
        allow_missing(fs::remove_dir_all(&drafts)).map_err(unwritable(&drafts))
    }

    fn remove(&self, path: &str) -> Result<(), Diagnostic> {
        let file = self.folder.join(path);
        allow_missing(fs::remove_file(&file)).map_err(unwritable(&file))?;
        for parent in file.ancestors().skip(1) {
            // Only an empty folder goes.
            if parent == self.folder || fs::remove_dir(parent).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// Whether a run has written here, or was killed while it did.
#[cfg(feature = "cli")]
pub(crate) fn is_ours(folder: &Path) -> bool {
    folder.join(record::NAME).exists() || folder.join(DRAFTS).exists()
}

/// Writes a file whole or not at all, unless it has this text already.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), Diagnostic> {
    if read(path)?.as_deref() == Some(text) {
        return Ok(());
    }
    let _interrupts = Deferred::new();
    let draft = path.with_added_extension("layergen-draft");
    let written =
        make_parent(path).and_then(|()| fs::write(&draft, text)).and_then(|()| fs::rename(&draft, path));
    _ = fs::remove_file(draft);
    written.map_err(unwritable(path))
}

/// With LF for CRLF, since a checkout may have changed the line ends. `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(path, &error)),
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn allow_missing(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Diagnostic {
    move |error| Diagnostic::error(&Origin::path(path), format_args!("cannot write this: {error}"))
}
