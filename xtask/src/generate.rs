//! Keeps generated/ and the lock in step.

use std::fs;
use std::process::ExitCode;

use anyhow::Result;
use layergen::{Output, cli};

use crate::workspace::Workspace;

pub fn write(workspace: &Workspace, output: &Output) -> Result<ExitCode> {
    cli::report(output, &output.write(workspace.generated())?);
    cli::replace(&workspace.lock(), output.lock())?;
    Ok(ExitCode::SUCCESS)
}

pub fn check(workspace: &Workspace, output: &Output) -> Result<ExitCode> {
    let status = cli::check(output, &workspace.generated())?;
    if fs::read_to_string(workspace.lock()).is_ok_and(|lock| lock.lines().eq(output.lock().lines())) {
        return Ok(status);
    }
    cli::say(format_args!("stale: {}\n", workspace.lock().display()));
    Ok(cli::DIFFERS.into())
}
