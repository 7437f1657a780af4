//! The command line.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use super::{check, diff, exec, export, info, log, metrics, run, summary};
use crate::show::text;
use crate::system::install;

/// Records a program's calls to Level Zero, Unified Runtime, OpenCL or any C library, and shows them.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run a command, and record its calls
    Run(run::Options),
    /// Print the calls, the work on devices and the marks, in the order of time
    Log(log::Options),
    /// Print where the time went
    Summary(summary::Options),
    /// Find misuses of the API: exit with 1 if there are any, and with 3 if the trace cannot tell
    Check(check::Options),
    /// Print what changed between two traces
    Diff(diff::Options),
    /// Write a timeline for Perfetto or Chrome, or tables in Parquet
    Export(export::Options),
    /// Print how a trace was made, and how its program ended
    Info(info::Options),
    /// List the metric groups that `run --metrics` takes
    Metrics(metrics::Options),
    /// Run a command under layers, for its own tracers or a tool's, and record nothing
    Exec(exec::Options),
    /// Print where a part of the layer is installed
    Path { part: install::Part },
}

pub(crate) fn run() -> ExitCode {
    run::witness::serve_if_asked();
    let done = match Command::parse() {
        Command::Run(options) => return run::run(&options),
        Command::Log(options) => log::print(&options),
        Command::Summary(options) => summary::print(&options),
        Command::Check(options) => return check::run(&options),
        Command::Diff(options) => diff::print(&options),
        Command::Export(options) => export::write(&options),
        Command::Info(options) => info::print(&options),
        Command::Exec(options) => return exec::exec(&options),
        Command::Path { part } => print_path(part),
        Command::Metrics(options) => metrics::print(&options),
    };
    match done {
        Err(error) if !is_broken_pipe(&error) => {
            text::tell(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print_path(part: install::Part) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", install::Install::find()?.path(part)?.display())?)
}

/// As after `zetrace log | head`.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
