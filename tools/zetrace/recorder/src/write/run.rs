//! What `zetrace run` shares with all of its processes: its settings, and the first page of its file.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::File;
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::{env, io};

use once_cell::race::OnceBox;
use zetrace_format::layout::{PAGE, RunHeader};
use zetrace_format::loss::Cause;
use zetrace_format::settings::{self, Settings};

use super::header::HeaderPage;
use crate::os::mapping::InChildren;

static RUN: OnceBox<RunSettings> = OnceBox::new();

pub struct RunSettings {
    pub folder: PathBuf,
    pub settings: Settings,
    /// The only functions to record.
    functions: Option<BTreeSet<Vec<u8>>>,
    pub rank: Option<u32>,
    /// Mapped before the program runs, so that it serves when the program has used up descriptors, memory or rights.
    pub header: Option<HeaderPage>,
}

impl RunSettings {
    /// `None` if this process is not to be recorded.
    pub fn join() -> Option<&'static Self> {
        let folder = PathBuf::from(env::var_os(settings::OUTPUT)?);
        let settings: Settings = serde_json::from_str(&env::var(settings::SETTINGS).ok()?).ok()?;
        let rank = zetrace_format::launcher::rank();
        if !settings.options.records(rank) {
            return None;
        }
        let header = map_header(folder.join(&settings.run_file)).ok();
        let functions =
            env::var(settings::FUNCTIONS).ok().map(|names| names.split(',').map(Vec::from).collect());
        Some(RUN.get_or_init(|| Box::new(Self { folder, settings, functions, rank, header })))
    }

    pub fn get() -> Option<&'static Self> {
        RUN.get()
    }

    pub fn writable_header(&self) -> Option<&HeaderPage> {
        self.header.as_ref()?.if_writable()
    }

    pub fn wants(&self, function: &CStr) -> bool {
        self.functions.as_ref().is_none_or(|names| names.contains(function.to_bytes()))
    }

    /// Runs `grow`, which adds `bytes` to a file of `length` bytes, if `--max-size` allows.
    pub fn within_limit<T>(
        &self,
        length: u64,
        bytes: u64,
        grow: impl FnOnce() -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let Some(limit) = self.settings.size_limit else { return grow() };
        if let Some(name) = &self.settings.size_file {
            return within_shared_limit(&self.folder.join(name), limit, bytes, grow);
        }
        let Some(header) = &self.header else {
            // Only this process's own size is known.
            return if length + bytes <= limit { grow() } else { Err(Cause::MaxSize) };
        };
        let size = header.counter(offset_of!(RunHeader, size));
        // Relaxed, no partner: it only counts.
        let add = |size: u64| size.checked_add(bytes).filter(|&size| size <= limit);
        size.fetch_update(Relaxed, Relaxed, add).map_err(|_| Cause::MaxSize)?;
        grow().inspect_err(|_| _ = size.fetch_sub(bytes, Relaxed))
    }
}

/// The file holds the size of the whole job's trace. Ranks on several hosts take turns at it.
fn within_shared_limit<T>(
    path: &Path,
    limit: u64,
    bytes: u64,
    grow: impl FnOnce() -> Result<T, Cause>,
) -> Result<T, Cause> {
    settings::add_to_size(path, bytes.cast_signed(), limit)?.ok_or(Cause::MaxSize)?;
    grow().inspect_err(|_| _ = settings::add_to_size(path, -bytes.cast_signed(), u64::MAX))
}

fn map_header(path: PathBuf) -> io::Result<HeaderPage> {
    let file = File::options().read(true).write(true).open(path)?;
    if file.metadata()?.len() < PAGE {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    HeaderPage::map(&file, InChildren::Shared)
}
