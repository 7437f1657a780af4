//! `diff`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::{DIFFERS, say};
use crate::{Diagnostics, Generator, Version};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
pub struct Compare {
    /// A spec folder or a lock
    pub old: PathBuf,
    /// A spec folder or a lock
    pub new: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// The API version of OLD, if not the newest that it declares
    #[arg(long, value_name = "X.Y")]
    pub old_api_version: Option<Version>,
    /// The API version of NEW, if not the newest that it declares
    #[arg(long, value_name = "X.Y")]
    pub new_api_version: Option<Version>,
    /// The description of an API that is not built in
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
}

impl Compare {
    pub fn run(&self) -> Result<ExitCode, Diagnostics> {
        let load = |spec, api_version| {
            Generator { manifest: self.manifest.clone(), api_version, ..Generator::new(spec) }.load()
        };
        let diff = load(&self.old, self.old_api_version)?.diff(&load(&self.new, self.new_api_version)?);
        say(match self.format {
            Format::Text => diff.to_string(),
            Format::Json => diff.to_json(),
            Format::Markdown => diff.to_markdown(),
        });
        Ok(if diff.is_breaking() { DIFFERS.into() } else { ExitCode::SUCCESS })
    }
}
