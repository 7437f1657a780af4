//! Files that nobody sees half written, and that only their owner can read.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{io, mem, ptr, thread};

use nix::sys::signal::{SigSet, Signal, raise};
use tempfile::NamedTempFile;
use zetrace_format::layout::FOLDER_MODE;

const INTERRUPTS: [Signal; 5] =
    [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT, Signal::SIGXFSZ];
const STAGE_END: &str = ".draft";

/// A file that gets its name once it is whole.
pub(crate) fn create_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// The folders above it are made as any others are. One that is there already stays as it is.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(path)
}

/// Has an interrupt wait until `work` is done. For a process with one thread.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let previous = SigSet::from_iter(INTERRUPTS).thread_swap_mask(nix::sys::signal::SigmaskHow::SIG_BLOCK);
    let outcome = work();
    _ = previous.and_then(|mask| mask.thread_set_mask());
    outcome
}

/// Held while a stage's content moves into place.
static PUBLISHING: Mutex<()> = Mutex::new(());

/// A hidden folder beside a result, in which the result is made. An interrupt removes it.
pub(crate) struct Stage {
    pub path: PathBuf,
    /// How the names of all stages of this result start.
    prefix: String,
}

impl Stage {
    /// Processes that give the same `key` share a stage. To be called before the process starts a thread.
    pub fn beside(result: &Path, key: &str) -> io::Result<Self> {
        let prefix = format!(".{}.", result.file_name().unwrap_or_default().display());
        let path = std::path::absolute(result.with_file_name(format!("{prefix}{key}{STAGE_END}")))?;
        let signals = SigSet::from_iter(INTERRUPTS.into_iter().filter(|&signal| !is_ignored(signal)));
        signals.thread_block()?;
        DirBuilder::new()
            .mode(FOLDER_MODE)
            .create(&path)
            .or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })?;
        let stage = path.clone();
        thread::Builder::new().spawn(move || {
            let Ok(signal) = signals.wait() else { return };
            let _turn = PUBLISHING.lock();
            remove(&stage);
            _ = signals.thread_unblock().and_then(|()| raise(signal));
        })?;
        Ok(Self { path, prefix })
    }

    /// Runs `publish`, which moves the result into place. Then it removes this stage, and those that killed commands have left.
    pub fn finish(&self, publish: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let _turn = PUBLISHING.lock().unwrap_or_else(PoisonError::into_inner);
        publish()?;
        for entry in fs::read_dir(self.path.parent().unwrap_or(&self.path))?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let key = name.strip_prefix(&self.prefix).and_then(|rest| rest.strip_suffix(STAGE_END));
            if key.is_some_and(|key| key.bytes().all(|byte| byte.is_ascii_hexdigit())) {
                remove(&entry.path());
            }
        }
        Ok(())
    }

    pub fn abandon(&self) {
        // After an interrupt, this waits for the end of the process.
        let _turn = PUBLISHING.lock();
        remove(&self.path);
    }
}

/// Other threads and processes may still be adding files.
fn remove(stage: &Path) {
    while fs::remove_dir_all(stage).is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty) {}
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: zeroes are a valid action, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal as i32, ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
