//! A folder of trace files, read as one stream in the order of time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::fs::File;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cursor::{Cursor, Event};
use crate::file::{Process, Schemas, Span};
use crate::layout::{EXTENSION, RUN_EXTENSION};
use crate::loss::Cause;
use crate::run::Run;
use crate::warning::{Problem, Warning, Whose};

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
    /// What was found wrong on opening. [`Events`] finds the rest.
    pub warnings: Vec<Warning>,
    /// By rank. Version 1 of the format has none, and neither has a single file.
    pub runs: Vec<Run>,
}

impl Trace {
    /// Opens a folder, or a single file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let files = if path.is_file() { Ok(vec![path.to_owned()]) } else { files_in(path) };
        let files = files.map_err(|error| Error::Folder(path.to_owned(), error))?;
        let (mut processes, mut warnings, mut schemas) = (Vec::new(), Vec::new(), Schemas::default());
        let mut runs = Vec::new();
        for path in files {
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
            process.first = match process.instance {
                0 => index,
                instance => *firsts.entry((process.host.clone(), process.pid, instance)).or_insert(index),
            };
        }
        Ok(Self { processes, warnings, runs })
    }

    /// Starts reading. Only the chunks that overlap in time are in memory together.
    pub fn events(&self) -> Events<'_> {
        let spans =
            self.processes.iter().flat_map(|process| process.chunks.iter().map(move |&span| (process, span)));
        let mut waiting: Vec<_> = spans.collect();
        waiting.sort_by_key(|(process, span)| Reverse(process.elapsed(span.opened)));
        Events {
            chunks: waiting.len(),
            waiting,
            cursors: Vec::new(),
            queue: BinaryHeap::new(),
            current: None,
            warnings: Vec::new(),
            warned: HashSet::new(),
        }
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

/// The next event of an open chunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    elapsed: u64,
    cursor: usize,
    end: usize,
}

/// The events of a trace: calls as they began, notes as they were written.
pub struct Events<'trace> {
    chunks: usize,
    /// The earliest is last.
    waiting: Vec<(&'trace Process, Span)>,
    cursors: Vec<Cursor<'trace>>,
    queue: BinaryHeap<Reverse<Head>>,
    current: Option<Head>,
    warnings: Vec<Warning>,
    /// One warning of a kind is enough for a process.
    warned: HashSet<(usize, Discriminant<Problem>)>,
}

impl<'trace> Events<'trace> {
    /// The next event, which borrows from the reader.
    #[inline]
    pub fn read(&mut self) -> Option<(&'trace Process, Event<'_>)> {
        if let Some(Head { cursor, end, .. }) = self.current.take() {
            self.cursors[cursor].position = end;
            self.enqueue(cursor);
        }
        while let Some(&(process, span)) = self.waiting.last()
            && self.queue.peek().is_none_or(|Reverse(head)| process.elapsed(span.opened) <= head.elapsed)
        {
            self.waiting.pop();
            self.load(process, span);
        }
        let Reverse(head) = self.queue.pop()?;
        self.current = Some(head);
        let cursor = &self.cursors[head.cursor];
        Some((cursor.process, cursor.event()?.event))
    }

    /// How much has been read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        1.0 - self.waiting.len() as f64 / self.chunks.max(1) as f64
    }

    /// The damage met so far.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The same, for when reading is over.
    pub fn into_warnings(self) -> Vec<Warning> {
        self.warnings
    }

    #[cold]
    fn load(&mut self, process: &'trace Process, span: Span) {
        match process.read(span) {
            Ok(bytes) => {
                self.cursors.push(Cursor { process, bytes, span, position: 0 });
                self.enqueue(self.cursors.len() - 1);
            }
            Err(error) => self.warn(process, error.into()),
        }
    }

    #[inline]
    fn enqueue(&mut self, index: usize) {
        let cursor = &mut self.cursors[index];
        let (process, mut problems) = (cursor.process, Vec::new());
        match cursor.advance(&mut problems) {
            Some((time, end)) => {
                self.queue.push(Reverse(Head { elapsed: process.elapsed(time), cursor: index, end }))
            }
            None => cursor.bytes = Vec::new(),
        }
        for problem in problems {
            self.warn(process, problem);
        }
    }

    #[cold]
    fn warn(&mut self, process: &Process, problem: Problem) {
        if self.warned.insert((process.index, discriminant(&problem))) {
            self.warnings.push(Warning { path: process.path.clone(), whose: process.whose(), problem });
        }
    }
}
