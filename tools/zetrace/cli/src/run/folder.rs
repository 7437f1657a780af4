//! Chooses the trace's folder, so that two runs never share one and the ranks of one job do.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs, process};

use anyhow::{Context, Result, ensure};
use zetrace_format::layout::EXTENSION;
use zetrace_format::settings;

/// The file that says which run a folder belongs to.
const OWNER: &str = "run.id";
/// Together these are the same for all ranks of a job, and differ between jobs.
const JOB_VARIABLES: [&str; 6] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_orte_precondition_transports",
    "PALS_APID",
    "PMI_JOBID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];

pub(super) struct Folder {
    pub path: PathBuf,
    /// Whether a launcher started one zetrace for each rank.
    pub is_shared: bool,
}

impl Folder {
    pub fn claim(asked: Option<&Path>) -> Result<Self> {
        let job = job();
        let is_shared = job.is_some();
        let run = job
            .unwrap_or_else(|| format!("{} {:?}", process::id(), UNIX_EPOCH.elapsed().unwrap_or_default()));
        let claim =
            |path: &Path| claim(path, &run).with_context(|| format!("cannot write to {}", path.display()));
        if let Some(path) = asked {
            ensure!(
                claim(path)?,
                "{} holds an earlier trace: remove it, or choose another folder",
                path.display()
            );
            return Ok(Self { path: path.to_owned(), is_shared });
        }
        let mut serial = 1;
        loop {
            let path = PathBuf::from(format!("zetrace-{serial}"));
            if !path.is_file() && claim(&path)? {
                return Ok(Self { path, is_shared });
            }
            serial += 1;
        }
    }
}

impl Drop for Folder {
    /// A folder in which nothing was recorded is free again.
    fn drop(&mut self) {
        if !self.is_shared && holds_trace(&self.path).is_ok_and(|holds| !holds) {
            _ = fs::remove_file(self.path.join(OWNER));
        }
    }
}

fn job() -> Option<String> {
    settings::rank()?;
    // A batch script has a rank but no step, and may well make several runs.
    let is_batch_script = env::var_os("SLURM_STEP_ID").is_none();
    let names = JOB_VARIABLES.iter().filter(|&&name| !(is_batch_script && name == "SLURM_JOB_ID"));
    let parts: Vec<_> = names.filter_map(|name| env::var(name).ok()).collect();
    // Hashed, since some launchers use these as keys.
    (!parts.is_empty())
        .then(|| format!("job {:08x}", zetrace_format::layout::checksum(parts.join(" ").as_bytes())))
}

/// Whether the folder is now this run's.
fn claim(path: &Path, run: &str) -> io::Result<bool> {
    fs::create_dir_all(path)?;
    let owner = path.join(OWNER);
    if !holds_trace(path)? {
        let mut file = crate::export::temporary_in(path)?;
        file.write_all(run.as_bytes())?;
        match file.persist_noclobber(&owner) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => return Err(failure.error),
            _ => {}
        }
    }
    Ok(fs::read(owner).is_ok_and(|owner| owner == run.as_bytes()))
}

fn holds_trace(path: &Path) -> io::Result<bool> {
    Ok(fs::read_dir(path)?
        .flatten()
        .any(|entry| entry.path().extension().is_some_and(|end| end == EXTENSION)))
}
