//! The folder of Parquet tables, which appears whole or not at all, however many processes write it.
//!
//! The ranks of a job share out the trace's ranks. Each starts at its own, and goes on until it meets one that another
//! has taken. So a job of any size converts them all, and whoever ends last moves the tables into place.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, io, process};

use anyhow::{Context, Result, ensure};
use zetrace_format::Trace;
use zetrace_format::launcher::Task;
use zetrace_format::layout::{EXTENSION, RUN_EXTENSION, checksum};

use super::tables::{self, TABLES};
use crate::read::TraceChoice;
use crate::system::draft::{self, Stage};

/// In the folder: tells a rank that starts late that its job has written the tables already.
const KEY_FILE: &str = ".zetrace-export";
/// In the stage: the tables, a file for each share that is taken, and one for each that is done.
const PARTS: [&str; 3] = ["tables", "taken", "done"];

pub(super) fn write(source: &TraceChoice, folder: &Path) -> Result<()> {
    check_replaceable(folder)?;
    let task = Task::current()
        .filter(|task| task.job.is_some() && source.choice.rank.is_none() && source.path.is_dir());
    let (shares, key) = match &task {
        Some(task) => {
            share_out(&source.path, task).with_context(|| format!("cannot read {}", source.path.display()))?
        }
        None => (vec![None], format!("{:x}{:x}", process::id(), crate::system::clock::now())),
    };
    let is_written = || fs::read(folder.join(KEY_FILE)).is_ok_and(|written| written == key.as_bytes());
    if is_written() {
        return Ok(());
    }
    let context = || format!("cannot write {}", folder.display());
    fs::create_dir_all(folder.parent().unwrap_or(folder)).with_context(context)?;
    let stage = Stage::beside(folder, &key).with_context(context)?;
    let outcome = convert(source, &shares, &stage.path).and_then(|is_whole| match is_whole {
        true => stage.finish(|| publish(&stage.path, &key, folder)).with_context(context),
        false => Ok(()),
    });
    if outcome.is_err() || is_written() {
        stage.abandon();
    }
    // The stage goes away under all other ranks once one has moved the tables.
    outcome.or_else(|error| if is_written() { Ok(()) } else { Err(error) })
}

/// An export replaces an earlier one, and nothing else.
fn check_replaceable(folder: &Path) -> Result<()> {
    ensure!(
        folder.is_dir() || !folder.exists(),
        "{} is a file, and the tables are a folder",
        folder.display()
    );
    for entry in
        fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.file_name() != KEY_FILE)
    {
        let is_table = TABLES.iter().any(|&table| entry.file_name() == table);
        let mut files = fs::read_dir(entry.path()).into_iter().flatten().flatten().map(|file| file.path());
        let other = if is_table {
            files.find(|file| file.extension() != Some(OsStr::new("parquet")))
        } else {
            Some(entry.path())
        };
        if let Some(other) = other {
            anyhow::bail!(
                "{} is no part of an export: move it away, or choose another folder",
                other.display()
            );
        }
    }
    Ok(())
}

fn rank_of(path: &Path) -> u32 {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').find_map(|part| part.strip_prefix("rank")?.split('-').next()?.parse().ok()).unwrap_or(0)
}

/// The trace's ranks, from this task's own on, and a key that the tasks of this export have in common.
fn share_out(trace: &Path, task: &Task) -> io::Result<(Vec<Option<u32>>, String)> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(trace)? {
        files.extend(
            Some(entry?.path())
                .filter(|path| path.extension().is_some_and(|end| end == EXTENSION || end == RUN_EXTENSION)),
        );
    }
    let mut ranks = Vec::from_iter(BTreeSet::from_iter(files.iter().map(|file| Some(rank_of(file)))));
    if ranks.is_empty() {
        ranks.push(None);
    }
    let first = task.rank as usize % ranks.len();
    ranks.rotate_left(first);
    // Some launchers give two jobs one name.
    let changed = fs::metadata(files.first().map_or(trace, |file| file))?.modified()?;
    let job = format!("{:?} {:?} {changed:?}", task.job, Vec::from_iter(env::args_os().skip(1)));
    let names = Vec::from_iter(files.iter().map(|file| file.as_os_str().as_bytes())).concat();
    Ok((ranks, format!("{:08x}{:08x}", checksum(job.as_bytes()), checksum(&names))))
}

/// Whether all shares are done now. `None` is the whole trace.
fn convert(source: &TraceChoice, shares: &[Option<u32>], stage: &Path) -> Result<bool> {
    let [tables, taken, done] = PARTS.map(|part| stage.join(part));
    let context = || format!("cannot write {}", stage.display());
    for folder in [&tables, &taken, &done].into_iter().cloned().chain(TABLES.map(|table| tables.join(table)))
    {
        draft::create_folder(&folder).with_context(context)?;
    }
    let list_done =
        || io::Result::Ok(BTreeSet::from_iter(fs::read_dir(&done)?.flatten().map(|entry| entry.file_name())));
    let mut known_done = BTreeSet::new();
    for &share in shares {
        let name = share.map_or("all".into(), |rank| format!("rank{rank}"));
        if known_done.contains(OsStr::new(&name)) {
            continue;
        }
        // The lock ends with its process, so a killed export holds up no later one.
        let claim =
            File::options().append(true).create(true).open(taken.join(&name)).with_context(context)?;
        if matches!(claim.try_lock(), Err(TryLockError::WouldBlock)) {
            break;
        }
        if done.join(&name).exists() {
            known_done = list_done().with_context(context)?;
            continue;
        }
        let trace = Trace::open_some(&source.path, |path| share.is_none_or(|rank| rank == rank_of(path)))?;
        tables::write(&source.choice.apply(trace, &source.path)?, &tables, &name).with_context(context)?;
        ensure!(claim.metadata()?.nlink() > 0, "another rank has given the export up");
        File::create(done.join(&name)).with_context(context)?;
    }
    Ok(list_done().with_context(context)?.len() == shares.len())
}

fn publish(stage: &Path, key: &str, folder: &Path) -> io::Result<()> {
    let (tables, earlier, turn) =
        (stage.join(PARTS[0]), stage.join("earlier"), File::create(stage.join("turn"))?);
    // Without locks, the second of two ranks fails at the first rename.
    _ = turn.lock();
    let mut key_file = draft::create_in(&tables)?;
    key_file.write_all(key.as_bytes())?;
    key_file.persist(tables.join(KEY_FILE))?;
    if folder.exists() {
        fs::rename(folder, &earlier)?;
    }
    fs::rename(&tables, folder).inspect_err(|_| _ = fs::rename(&earlier, folder))
}
