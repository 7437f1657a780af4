//! Keeps generated/, the lock and the pin in step.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use layergen::cli::{self, BuiltIn, Tag};
use layergen::{Generator, Output};

use crate::spec::Pin;
use crate::workspace::Workspace;

const OFF_PIN: &str = "the lock is not that of the release that the manifest pins. \
    `cargo xtask spec update TAG_OR_DIR` moves both, and `git checkout spec` undoes the change";

/// Every API, or the one that is named or that `spec` belongs to.
pub fn run(
    workspace: &Workspace,
    api: Option<BuiltIn>,
    spec: Option<PathBuf>,
    only_checks: bool,
) -> Result<ExitCode> {
    let only = api.or(spec.as_ref().map(|spec| Generator::new(spec).built_in()));
    let mut status = ExitCode::SUCCESS;
    for api in BuiltIn::all().iter().copied().filter(|&api| only.is_none_or(|only| only == api)) {
        if run_one(&workspace.of(api), spec.clone(), only_checks)? != ExitCode::SUCCESS {
            status = cli::DIFFERS.into();
        }
    }
    Ok(status)
}

/// `spec` is the fetched release or the lock, unless it is given.
fn run_one(workspace: &Workspace, spec: Option<PathBuf>, only_checks: bool) -> Result<ExitCode> {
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
    let changes = output.write(workspace.generated())?;
    cli::say(format_args!("{}: ", workspace.api.name()));
    cli::report(output, &changes);
    Ok(cli::replace(&workspace.lock(), output.lock())?)
}
