//! Chooses the trace's folder, so that two runs never share one and the ranks of one job do.
//!
//! `run.id` names the job that a folder belongs to. Some launchers give two jobs the same name,
//! so each rank also needs the name of its run file to be free.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, process};

use anyhow::{Context, Result};
use zetrace_format::Run;
use zetrace_format::launcher::{Job, Task};
use zetrace_format::layout::{EXTENSION, PAGE, RUN_EXTENSION, checksum};
use zetrace_format::settings::add_to_size;

use super::run_file::RunFile;
use crate::show::text::tell;
use crate::system::draft;

const OWNER: &str = "run.id";
const SIZE: &str = "run.size";

pub(super) struct Folder {
    pub path: PathBuf,
    /// `None` if it could not be written.
    pub run_file: Option<RunFile>,
}

struct Claim<'a> {
    owner: String,
    run_file: String,
    run: &'a Run,
}

impl Folder {
    pub fn claim(asked: Option<&Path>, task: Option<&Task>, run: &Run) -> Result<Self> {
        let claim = Claim::new(task, run);
        let try_folder =
            |path: &Path| claim.make(path).with_context(|| format!("cannot write to {}", path.display()));
        if let Some(path) = asked {
            return try_folder(path)?.with_context(|| {
                format!("{} holds an earlier trace: remove it, or choose another folder", path.display())
            });
        }
        let mut serial = 1;
        loop {
            let path = PathBuf::from(format!("zetrace-{serial}"));
            if !path.is_file()
                && let Some(folder) = try_folder(&path)?
            {
                return Ok(folder);
            }
            serial += 1;
        }
    }

    /// Frees the folder for another run, if nothing was recorded or lost.
    pub fn release_if_empty(&self) {
        let has_losses = self.run_file.as_ref().is_some_and(|file| !file.losses().is_empty());
        if has_losses || holds(&self.path, &[EXTENSION]).unwrap_or(true) {
            return;
        }
        if let Some(file) = &self.run_file {
            _ = fs::remove_file(&file.path);
        }
        _ = fs::remove_file(self.path.join(OWNER));
    }

    /// The name of the file in which the ranks of a job of unknown size count towards one limit, with this rank's run in it.
    pub fn share_size(&self, job: Option<&Job>, limit: Option<u64>) -> Option<String> {
        job.filter(|job| job.size.is_none()).and(limit)?;
        let own = self
            .run_file
            .as_ref()
            .and_then(|file| fs::metadata(&file.path).ok())
            .map_or(0, |file| file.len());
        // If this fails, so do the recorders, and they count their losses.
        _ = add_to_size(&self.path.join(SIZE), (own + PAGE).cast_signed(), u64::MAX);
        Some(SIZE.into())
    }

    /// What a trace leaves free of the disk: half of what is free now, and 1 GiB at most.
    pub fn disk_reserve(&self) -> u64 {
        let disk = nix::sys::statvfs::statvfs(&self.path);
        disk.map_or(0, |disk| (disk.blocks_available() * disk.fragment_size() / 2).min(1 << 30))
    }
}

impl<'a> Claim<'a> {
    fn new(task: Option<&Task>, run: &'a Run) -> Self {
        let Some(Task { rank, job: Some(Job { name, restarts, .. }), .. }) = task else {
            let owner = format!("{} {:?}", process::id(), UNIX_EPOCH.elapsed().unwrap_or_default());
            return Self { owner, run_file: format!("run.{RUN_EXTENSION}"), run };
        };
        // Hashed, since some launchers use their names as keys. Jobs that record other ranks are other jobs.
        let owner =
            format!("job {:08x}", checksum(format!("{name} {:?}", run.origin.options.ranks).as_bytes()));
        let restart = if *restarts == 0 { String::new() } else { format!("-{restarts}") };
        Self { owner, run_file: format!("rank{rank}{restart}.{RUN_EXTENSION}"), run }
    }

    /// `None` if the folder is another run's.
    fn make(&self, path: &Path) -> io::Result<Option<Folder>> {
        draft::create_folder(path)?;
        let owner = path.join(OWNER);
        if !owner.exists() && !holds(path, &[EXTENSION, RUN_EXTENSION])? {
            let mut file = draft::create_in(path)?;
            file.write_all(self.owner.as_bytes())?;
            match file.persist_noclobber(&owner) {
                Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(failure.error);
                }
                _ => {}
            }
        }
        if !fs::read(owner).is_ok_and(|owner| owner == self.owner.as_bytes()) {
            return Ok(None);
        }
        let run_file = match RunFile::create(path, &self.run_file, self.run) {
            Ok(file) => Some(file),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(error) => {
                tell(format_args!("warning: cannot write {}: {error}", path.join(&self.run_file).display()));
                None
            }
        };
        Ok(Some(Folder { path: path.to_owned(), run_file }))
    }
}

fn holds(path: &Path, extensions: &[&str]) -> io::Result<bool> {
    let is_wanted =
        |file: PathBuf| file.extension().is_some_and(|end| extensions.iter().any(|&each| end == each));
    Ok(fs::read_dir(path)?.flatten().any(|entry| is_wanted(entry.path())))
}
