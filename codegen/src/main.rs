//! The `layergen` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use layergen::cli;

/// Generates tracing layers from the oneAPI spec YAML
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 if all is well, 1 for a stale folder or an ABI break, 2 for bad input."
)]
enum Command {
    /// Write a self-contained layer into a folder
    Gen {
        /// A checkout of the spec, its scripts/ folder, a lock, or a folder of your own YAML
        #[arg(long, value_name = "DIR")]
        spec: PathBuf,
        #[command(flatten)]
        vendor: cli::Vendor,
    },
    /// List what changed between two specs, and fail on an ABI break
    Diff(cli::Compare),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Gen { spec, vendor } => vendor.run(&spec),
        Command::Diff(compare) => compare.run(),
    };
    outcome.unwrap_or_else(|diagnostics| {
        eprint!("{diagnostics}");
        cli::FAILED.into()
    })
}
