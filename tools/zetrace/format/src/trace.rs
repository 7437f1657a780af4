//! A folder of trace files, read as one stream in the order of time.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::file::{Process, Schemas};
use crate::layout::{EXTENSION, RUN_EXTENSION};
use crate::loss::Cause;
use crate::run::Run;
use crate::warning::{Warning, Whose};

/// Why nothing of a trace can be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The folder cannot be listed.
    #[error("cannot read {}", .0.display())]
    Folder(PathBuf, #[source] io::Error),
    /// It has no trace file.
    #[error("{} holds no .{EXTENSION} file", .0.display())]
    Empty(PathBuf),
    /// None of its files is of any use. This is what is wrong with one of them.
    #[error("{0}")]
    Unreadable(Warning),
}

/// The files of one run.
#[derive(Debug)]
pub struct Trace {
    /// One for each process and API, in the order in which they began to record.
    pub processes: Vec<Process>,
    /// What was found wrong on opening. [`Events`](crate::Events) finds the rest.
    pub warnings: Vec<Warning>,
    /// By rank. Version 1 of the format has none, and neither has a single file.
    pub runs: Vec<Run>,
}

impl Trace {
    /// Opens a folder, or a single file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_some(path, |_| true)
    }

    /// Opens only the files whose paths are wanted. Time then counts from the first of those.
    pub fn open_some(path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Self, Error> {
        let files = if path.is_file() { Ok(vec![path.to_owned()]) } else { files_in(path) };
        let files = files.map_err(|error| Error::Folder(path.to_owned(), error))?;
        let (mut processes, mut warnings, mut schemas) = (Vec::new(), Vec::new(), Schemas::default());
        let mut runs = Vec::new();
        for path in files.into_iter().filter(|path| is_wanted(path)) {
            if path.extension().is_none_or(|extension| extension != RUN_EXTENSION) {
                processes.extend(Process::open(&path, &mut schemas, &mut warnings));
                continue;
            }
            match File::open(&path) {
                Ok(file) => runs.extend(Run::read(&path, &file, &mut warnings)),
                Err(error) => warnings.push(Warning { path, whose: Whose::default(), problem: error.into() }),
            }
        }
        runs.sort_by_key(|run| run.rank);
        let is_counted = |warning: &Warning| warning.loss().is_some_and(|loss| loss.cause != Cause::Damage);
        if processes.is_empty() && !warnings.iter().any(is_counted) {
            if let Some(warning) = warnings.pop() {
                return Err(Error::Unreadable(warning));
            }
            if runs.is_empty() {
                return Err(Error::Empty(path.to_owned()));
            }
        }
        processes.sort_by_key(|process| process.started_unix);
        // Processes of one host share a clock. Only hosts need the wall clock, which is less exact.
        let (began, mut shifts) = (processes.first().map_or(0, |first| first.started_unix), HashMap::new());
        let mut firsts = HashMap::new();
        for (index, process) in processes.iter_mut().enumerate() {
            let shift = (process.started_unix - began).wrapping_sub(process.started);
            process.shift = *shifts.entry(process.host.clone()).or_insert(shift);
            process.index = index;
            process.origin_unix = began;
            process.first = match process.instance {
                0 => index,
                instance => *firsts.entry((process.host.clone(), process.pid, instance)).or_insert(index),
            };
        }
        Ok(Self { processes, warnings, runs })
    }
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| {
        path.extension().is_some_and(|extension| extension == EXTENSION || extension == RUN_EXTENSION)
            && path.is_file()
    });
    files.sort();
    Ok(files)
}
