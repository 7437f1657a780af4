//! `zetrace exec`: runs a command under the Level Zero layer, for the command's own tracers, and records nothing.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

use super::run::{self, environment};
use crate::show::text::tell;
use crate::system::install::{Install, Part};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Use the simulated driver in place of a GPU
    #[arg(long)]
    sim: bool,
    /// Also route zet and zes calls, and functions that are looked up by name, through the layer
    #[arg(long)]
    all: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn exec(options: &Options) -> ExitCode {
    match prepare(options) {
        Ok(mut command) => run::cannot_run(&options.command[0], &command.exec()),
        Err(error) => {
            tell(format_args!("{error:#}"));
            run::OWN_FAILURE.into()
        }
    }
}

fn prepare(options: &Options) -> Result<Command> {
    let (install, mut command) = (Install::find()?, Command::new(&options.command[0]));
    command.args(&options.command[1..]).env("ZE_ENABLE_TRACING_LAYER", "1");
    environment::preload(&mut command, &install.path(Part::Preload)?)?;
    if options.sim {
        command.env("ZE_ENABLE_ALT_DRIVERS", install.simulator()?);
    }
    if options.all {
        let switches =
            ["ZE_ENABLE_VALIDATION_LAYER", "ZEL_ENABLE_TOOLS_TRACING", "ZEL_ENABLE_LOOKUP_TRACING"];
        command.envs(switches.map(|name| (name, "1")));
    }
    Ok(command)
}
