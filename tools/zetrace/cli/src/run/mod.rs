//! `zetrace run`: starts a command with the recorder in it, and reports when it has ended.

mod child;
mod environment;
mod folder;
mod violations;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use zetrace_format::{Error, Trace};

use self::folder::Folder;
use self::violations::Violations;
use crate::filter::Filter;
use crate::read::Reader;
use crate::summary::Summary;
use crate::text::tell;

/// The statuses of `env` and `timeout`, for when there is none from the command.
const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder to write [default: the first free one of zetrace-1, zetrace-2, ...]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Use the simulated driver in place of a GPU
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    filter: Filter,
    /// Also time kernels, copies and fills on the device
    #[arg(long)]
    device: bool,
    /// Also read this group's counters around each kernel; implies --device
    #[arg(long, value_name = "GROUP")]
    metrics: Option<String>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(options: &Options) -> ExitCode {
    ExitCode::from(trace(options).unwrap_or_else(|error| {
        tell(format_args!("{error:#}"));
        OWN_FAILURE
    }))
}

fn trace(options: &Options) -> Result<u8> {
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    environment::prepare(&mut command, options)?;
    let folder = Folder::claim(options.output.as_deref())?;
    command.env(zetrace_format::settings::OUTPUT, std::path::absolute(&folder.path)?);
    let wants_report = !options.quiet && !folder.is_shared;
    let violations =
        if options.sim && wants_report { Some(Violations::collect(&mut command)?) } else { None };
    let status = match child::run(command) {
        Ok(status) => status,
        Err(error) => {
            tell(format_args!("cannot run {}: {error}", options.command[0].display()));
            return Ok(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN });
        }
    };
    if let Some(signal) = status.signal() {
        tell(format_args!("{} was killed by signal {signal}", options.command[0].display()));
    }
    // Other ranks may still be writing, and one summary for each would be noise.
    if wants_report && let Err(error) = report(&folder.path, options) {
        tell(format_args!("{error:#}"));
    }
    if let Some(violations) = violations {
        violations.tell();
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).map_or(OWN_FAILURE, |code| code as u8))
}

fn report(folder: &Path, options: &Options) -> Result<()> {
    let trace = match Trace::open(folder) {
        Err(Error::Empty(_)) => return Ok(explain_silence(options)?),
        other => other?,
    };
    let reader = Reader::new(trace, |_| true, |_| true);
    let summary = Summary::gather(&reader)?;
    summary.write_brief(&mut io::stderr().lock())?;
    tell(format_args!("{}; see `zetrace log {}`", summary.headline(), folder.display()));
    Ok(())
}

fn explain_silence(options: &Options) -> io::Result<()> {
    let reasons = [
        (true, "the program does not use Level Zero, or chose another back end"),
        (!options.sim, "the loader found no driver (--sim needs no GPU)"),
        (!options.filter.is_empty(), "--include and --exclude leave out all that it called"),
        (true, "it is static or setuid, or a script cleared LD_PRELOAD or the environment"),
        (true, "it could not create a file in the trace's folder"),
    ];
    tell("no Level Zero calls were recorded. It may be that");
    reasons
        .iter()
        .filter(|(applies, _)| *applies)
        .try_for_each(|(_, reason)| writeln!(io::stderr(), "  - {reason}"))
}
