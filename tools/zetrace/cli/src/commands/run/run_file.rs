//! Writes the file that says how a run was made, and how it ended.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use zetrace_format::layout::{PAGE, RunHeader, VERSION};
use zetrace_format::{Run, Warning};

use crate::system::{clock, draft};

pub(super) struct RunFile {
    pub path: PathBuf,
    /// Locked, which tells readers that zetrace lives.
    file: File,
}

impl RunFile {
    /// Fails with `AlreadyExists` if another run has the name.
    pub fn create(folder: &Path, name: &str, run: &Run) -> io::Result<Self> {
        let mut bytes = vec![0; PAGE as usize];
        serde_json::to_writer(&mut bytes, run)?;
        // The page is for `run.id`.
        let size = bytes.len() as u64 + PAGE;
        let header = RunHeader {
            magic: RunHeader::MAGIC,
            version: VERSION,
            status: RunHeader::NOT_ENDED,
            size,
            dropped: 0,
            unrecorded_apis: 0,
            switched: 0,
            ended: 0,
            unstarted: [0; _],
        };
        bytes[..size_of::<RunHeader>()].copy_from_slice(bytemuck::bytes_of(&header));

        let draft = draft::create_in(folder)?;
        // Not every file system has locks, and only a reader's wording depends on this one.
        _ = draft.as_file().try_lock();
        draft.as_file().write_all_at(&bytes, 0)?;
        let path = folder.join(name);
        Ok(Self { file: draft.persist_noclobber(&path)?, path })
    }

    /// Has all of the run's processes on this host resume recording, or pause.
    pub fn switch(&self, resumes: bool) -> io::Result<()> {
        let switched = RunHeader::switch(clock::now(), resumes);
        self.file.write_all_at(&switched.to_le_bytes(), offset_of!(RunHeader, switched) as u64)
    }

    pub fn record_ending(&self, status: ExitStatus) -> io::Result<()> {
        self.file.write_all_at(&clock::now().to_le_bytes(), offset_of!(RunHeader, ended) as u64)?;
        self.file.write_all_at(&status.into_raw().to_le_bytes(), offset_of!(RunHeader, status) as u64)?;
        // A file system without locks has none to give up.
        _ = self.file.unlock();
        Ok(())
    }

    /// Those of the processes that have no file. Known even if the folder was removed.
    pub fn losses(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        Run::read(&self.path, &self.file, &mut warnings);
        warnings
    }
}
