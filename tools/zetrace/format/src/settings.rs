//! The environment variables through which `zetrace run` instructs the recorder of the same release.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZero;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::layout::FILE_MODE;
use crate::origin::Options;

/// The absolute path of the trace's folder. Without it the recorder does nothing.
pub const OUTPUT: &str = "ZETRACE_OUTPUT";
/// The names of the only functions to record, between commas. Without it, all are.
pub const FUNCTIONS: &str = "ZETRACE_FUNCTIONS";
/// [`Settings`] as JSON.
pub const SETTINGS: &str = "ZETRACE_SETTINGS";

/// What the recorder needs besides a folder.
#[derive(Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// What the user asked for.
    pub options: Options,
    /// One for each API to record.
    pub layers: Vec<Layer>,
    /// The name of the run's file in the folder.
    pub run_file: String,
    /// This run's share of `--max-size`.
    pub size_limit: Option<u64>,
    /// If the ranks share one limit: the name of the file in the folder that counts for all of them.
    pub size_file: Option<String>,
    /// The bytes of the disk that stay free.
    pub disk_reserve: u64,
    /// One for each `--fail`.
    pub failures: Vec<Failure>,
}

/// Calls that are to fail.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// Only this one of each process's calls, counted from 1.
    pub only: Option<NonZero<u64>>,
    /// By API, and by the function's place in its schema.
    pub codes: BTreeMap<String, BTreeMap<usize, Code>>,
}

/// The value of a function's status, or else of its result, and its number of bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Code(pub i64, pub u8);

/// A layer that is built.
#[derive(Debug, Serialize, Deserialize)]
pub struct Layer {
    /// The name of its API.
    pub api: String,
    /// How it gets its calls.
    pub attachment: Attachment,
    /// Its file.
    pub library: PathBuf,
    /// For a layer that offers only the fingerprint of its schema.
    pub schema: Option<KeptSchema>,
}

/// How a layer gets its calls, as `layer.json` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Attachment {
    /// Level Zero's loader passes its tables.
    Loader,
    /// OpenCL's loader does.
    Opencl,
    /// A runtime reports them.
    Xpti,
    /// It stands in for a library's functions.
    Symbols,
    /// A library links it, and passes its own tables.
    Linked,
}

/// A schema that its layer does not carry.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeptSchema {
    /// As the layer offers it.
    pub fingerprint: String,
    /// `None` if zetrace is built with it.
    pub file: Option<PathBuf>,
}

/// Adds to the number in a [`Settings::size_file`]. `None` if the sum would pass the limit.
pub fn add_to_size(path: &Path, bytes: i64, limit: u64) -> io::Result<Option<()>> {
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).mode(FILE_MODE).open(path)?;
    // On a file system without locks, two ranks that count at once may pass the limit by a chunk.
    _ = file.lock();
    let mut stored = Vec::new();
    file.read_to_end(&mut stored)?;
    let size = crate::layout::integer(&stored).saturating_add_signed(bytes);
    let outcome = if size <= limit { file.write_all_at(&size.to_le_bytes(), 0).map(Some) } else { Ok(None) };
    // A child that another thread has forked meanwhile would keep the lock.
    _ = file.unlock();
    outcome
}
