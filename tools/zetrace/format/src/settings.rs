//! The environment variables through which `zetrace run` instructs the recorder of the same release.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
    /// The bytes of the disk that stay free.
    pub disk_reserve: u64,
}

/// A layer that is built.
#[derive(Debug, Serialize, Deserialize)]
pub struct Layer {
    /// The name of its API.
    pub api: String,
    /// Its file.
    pub library: PathBuf,
    /// For a layer that offers only the fingerprint of its schema.
    pub schema: Option<KeptSchema>,
}

/// A schema that its layer does not carry.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeptSchema {
    /// As the layer offers it.
    pub fingerprint: String,
    /// `None` if zetrace is built with it.
    pub file: Option<PathBuf>,
}

/// This process's rank, as its launcher tells it.
pub fn rank() -> Option<u32> {
    crate::launcher::Task::current().map(|task| task.rank)
}
