//! Keeps generated/, the lock and the pin in step.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use layergen::Output;
use layergen::cli::{self, Tag};

use crate::spec::Pin;
use crate::workspace::Workspace;

const OFF_PIN: &str = "the lock is not that of the release that the manifest pins. \
    `cargo xtask spec update TAG_OR_DIR` moves both, and `git checkout spec` undoes the change";

/// `spec` is the fetched release or the lock, unless it is given.
pub fn run(workspace: &Workspace, spec: Option<PathBuf>, only_checks: bool) -> Result<ExitCode> {
    let pin = Pin::read(workspace)?;
    if let Some(tag) = spec.as_deref().and_then(Tag::name_of_folder) {
        pin.refuse_if_too_old(Some(&tag), None)?;
    }
    let output = workspace.generator(spec)?.generate_in_workspace()?;
    let is_on_pin = pin.vouches_for(output.lock());
    if !only_checks {
        write(workspace, &output)?;
        if !is_on_pin {
            eprintln!("warning: {OFF_PIN}. Until then `gen --check` and the tests fail.");
        }
        return Ok(ExitCode::SUCCESS);
    }

    let mut status = cli::check(&output, &workspace.generated())?;
    if !fs::read_to_string(workspace.lock()).is_ok_and(|lock| lock.lines().eq(output.lock().lines())) {
        cli::say(format_args!("stale: {}\n", workspace.lock().display()));
        status = cli::DIFFERS.into();
    }
    if !is_on_pin {
        cli::say(format_args!("{OFF_PIN}\n"));
        status = cli::DIFFERS.into();
    }
    Ok(status)
}

pub fn write(workspace: &Workspace, output: &Output) -> Result<()> {
    cli::report(output, &output.write(workspace.generated())?);
    Ok(cli::replace(&workspace.lock(), output.lock())?)
}
