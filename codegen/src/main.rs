//! The `layergen` command.

use std::process::ExitCode;

use clap::Parser;
use layergen::cli;

/// Generates tracing layers from the oneAPI spec YAML
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 if all is well, 1 for a difference or an ABI break, 2 for bad input."
)]
enum Command {
    /// Write a self-contained layer into a folder
    #[command(mut_group("source", |group| group.required(true)))]
    Gen {
        #[command(flatten)]
        spec: cli::SpecChoice,
        #[command(flatten)]
        vendor: cli::Vendor,
    },
    /// Draft a spec, a manifest and meanings from a C library's headers
    Import(cli::Import),
    /// Generate a folder again with the options that it keeps, or move it to a newer spec
    Update(cli::Update),
    /// List what changed between two specs, and fail on an ABI break
    Diff(cli::Compare),
    /// Hold a spec to real C headers, with the C compiler
    #[command(mut_group("source", |group| group.required(true)))]
    Verify {
        #[command(flatten)]
        spec: cli::SpecChoice,
        #[command(flatten)]
        verify: cli::Verify,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse_from(cli::arguments()) {
        Command::Gen { spec, vendor } => vendor.run(spec.generator().expect("clap requires one"), None),
        Command::Import(import) => import.run(),
        Command::Update(update) => update.run(),
        Command::Diff(compare) => compare.run(),
        Command::Verify { spec, verify } => verify.run(spec.generator().expect("clap requires one")),
    };
    outcome.unwrap_or_else(|diagnostics| {
        eprint!("{diagnostics}");
        cli::FAILED.into()
    })
}
