//! `zetrace exec`: runs a command under layers, for tools and for the command's own tracers, and records nothing.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use zetrace_format::api::Api;
use zetrace_format::settings::Attachment;

use super::run::environment::{self, End};
use super::run::{self, layers};
use crate::show::text::tell;
use crate::system::install::Install;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The bundled layers to use, between commas [default: ze, unless --layer is given]
    #[arg(long, value_name = "APIS", value_delimiter = ',', value_parser = run::api_choices())]
    api: Vec<String>,
    /// Use the layer in this folder, which `layergen gen` wrote and cargo has built
    #[arg(long, value_name = "DIR")]
    layer: Vec<PathBuf>,
    /// Preload this library of your own, for its tracers
    #[arg(long, value_name = "LIBRARY")]
    tool: Vec<PathBuf>,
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
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    let default = if options.layer.is_empty() { Api::level_zero().name } else { "" };
    let layers = layers::choose(&run::chosen_apis(&options.api, default), &options.layer)?;
    for layer in &layers {
        let library = &layer.settings.library;
        if layer.settings.attachment == Attachment::Loader {
            environment::preload(command.env("ZE_ENABLE_TRACING_LAYER", "1"), &layer.preload()?)?;
            continue;
        }
        environment::attach(&mut command, layer)?;
        environment::preload(&mut command, library)?;
        environment::calm_sanitizer(&mut command);
        if layer.settings.attachment == Attachment::Xpti {
            environment::add_to_list(&mut command, "XPTI_SUBSCRIBERS", ',', library.as_os_str(), End::Last)?;
        }
    }
    environment::add_tools(&mut command, &options.tool, &layers)?;
    if options.sim {
        command.env("ZE_ENABLE_ALT_DRIVERS", Install::find()?.simulator()?);
    }
    if options.all {
        let switches =
            ["ZE_ENABLE_VALIDATION_LAYER", "ZEL_ENABLE_TOOLS_TRACING", "ZEL_ENABLE_LOOKUP_TRACING"];
        command.envs(switches.map(|name| (name, "1")));
    }
    Ok(command)
}
