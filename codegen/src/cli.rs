//! The parts of the command line that `layergen` and `cargo xtask` share.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use crate::{Diagnostics, Generator, Output, Version, output};

/// The status when a check finds a difference, or a diff a break.
pub const DIFFERS: u8 = 1;
/// The status when the input is bad, as for bad arguments.
pub const FAILED: u8 = 2;

/// Prints to standard output, whose reader may have gone.
pub fn say(text: impl fmt::Display) {
    _ = write!(io::stdout(), "{text}");
}

/// Writes a file whole or not at all.
pub fn replace(path: &Path, text: &str) -> Result<(), Diagnostics> {
    Ok(output::replace(path, text)?)
}

#[derive(Args)]
#[group(skip)]
pub struct Vendor {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// A TOML file of options, or the description of another API than Level Zero
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Leave out what is newer than this version
    #[arg(long, value_name = "X.Y")]
    pub api_version: Option<Version>,
    /// Write nothing, and fail if the folder is stale or was edited
    #[arg(long)]
    pub check: bool,
}

impl Vendor {
    pub fn run(&self, spec: &Path) -> Result<ExitCode, Diagnostics> {
        let output = generator(spec, self.manifest.as_deref(), self.api_version).generate()?;
        if self.check {
            check(&output, &self.out)
        } else {
            write(&output, &self.out).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn generator(spec: &Path, manifest: Option<&Path>, api_version: Option<Version>) -> Generator {
    Generator { spec: spec.to_owned(), manifest: manifest.map(Path::to_owned), api_version }
}

pub fn write(output: &Output, folder: &Path) -> Result<(), Diagnostics> {
    eprint!("{}", output.warnings());
    let summary = output.write(folder)?.summary();
    say(format_args!(
        "API {}, {} functions traced: {summary}\n",
        output.api_version(),
        output.traced_functions()
    ));
    Ok(())
}

pub fn check(output: &Output, folder: &Path) -> Result<ExitCode, Diagnostics> {
    let changes = output.check(folder)?;
    let (verdict, status) =
        if changes.is_empty() { ("is up to date", 0) } else { ("needs generating again", DIFFERS) };
    say(format_args!("{changes}API {}: {} {verdict}\n", output.api_version(), folder.display()));
    Ok(status.into())
}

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
    /// The description of another API than Level Zero
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
}

impl Compare {
    pub fn run(&self) -> Result<ExitCode, Diagnostics> {
        let load = |spec, version| generator(spec, self.manifest.as_deref(), version).load();
        let diff = load(&self.old, self.old_api_version)?.diff(&load(&self.new, self.new_api_version)?);
        say(match self.format {
            Format::Text => diff.to_string(),
            Format::Json => diff.to_json(),
            Format::Markdown => diff.to_markdown(),
        });
        Ok(if diff.is_breaking() { DIFFERS.into() } else { ExitCode::SUCCESS })
    }
}
