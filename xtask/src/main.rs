//! `cargo xtask`: thin commands over the generator and cargo.

mod cross;
mod dist;
mod generate;
mod outside;
mod package;
mod spec;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use layergen::{Diagnostics, Generator, cli};

use workspace::Workspace;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Arguments {
    /// The checkout to work on, for tests
    #[arg(long, hide = true)]
    root: Option<PathBuf>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Regenerate generated/
    Gen {
        /// Write nothing, and fail on a difference
        #[arg(long)]
        check: bool,
        /// A checkout of the spec or its scripts/ folder [default: the fetched one, or else the lock]
        #[arg(long, value_name = "DIR")]
        spec: Option<PathBuf>,
        /// Only this API [default: all, or that of --spec]
        #[arg(long, value_enum)]
        api: Option<cli::BuiltIn>,
    },
    /// Fetch, update or compare specs
    Spec {
        /// [default: that of the folder given, or else level-zero]
        #[arg(long, value_enum, global = true)]
        api: Option<cli::BuiltIn>,
        #[command(subcommand)]
        task: spec::Task,
    },
    /// Write a self-contained copy of the layer, by default from the same spec as gen
    Vendor {
        #[command(flatten)]
        spec: cli::SpecChoice,
        #[command(flatten)]
        vendor: cli::Vendor,
    },
    /// Build for release into target/dist
    Dist {
        /// What to build [default: all]
        parts: Vec<dist::Part>,
        /// Lay out the dev build in target/dist-dev, for tests
        #[arg(long, hide = true)]
        from_dev_build: bool,
    },
    /// Build a tarball and a Python wheel for glibc 2.28, and a zip for Windows, into target/package
    Package,
    /// Lint the workspace as it is built for Windows
    CheckWindows,
    /// Test against the real spec and Intel's loaders, which are fetched into target/
    Conformance {
        /// Run real clients instead: dpctl, dpnp and intel-pti on several SYCL runtimes, ffmpeg, OpenCV, Spark and Perfetto; about 9 GB of disk
        #[arg(long)]
        clients: bool,
        /// Run C programs and dpnp on Intel's current driver instead, from Debian testing
        #[arg(long)]
        driver: bool,
        /// Rehearse a spec update instead: a whole build and test in a fresh clone
        #[arg(long)]
        rehearsals: bool,
        /// Build the packages instead, and try them outside the checkout
        #[arg(long)]
        packages: bool,
        /// Import, verify and build the headers of two dozen real libraries instead
        #[arg(long)]
        headers: bool,
        /// Build for Windows, and test under Wine instead. Installs Debian's MinGW and Wine
        #[arg(long)]
        windows: bool,
        /// Build for ARM64 Linux, and test under qemu instead. Installs Debian's cross compiler and qemu
        #[arg(long)]
        arm64: bool,
        /// Only the tests whose names hold this
        filter: Option<String>,
    },
    /// Run the benchmarks, beside Intel's layer
    Bench {
        /// Only the benchmark of this name
        #[arg(default_value = "*")]
        name: String,
    },
}

fn run(Arguments { root, task }: Arguments) -> Result<ExitCode> {
    let workspace = Workspace::find(root)?;
    match task {
        Task::Gen { check, spec, api } => return generate::run(&workspace, api, spec, check),
        Task::Spec { api, task } => return task.run(&workspace, api),
        Task::Vendor { spec, vendor } => {
            return Ok(match spec.generator() {
                Some(generator) => vendor.run(generator, None)?,
                None => vendor
                    .run(Generator::new(workspace.spec()?), spec::Pin::read(&workspace)?.api_version()?)?,
            });
        }
        Task::Dist { from_dev_build: true, .. } => dist::copy_dev_build(&workspace)?,
        Task::Dist { parts, .. } => dist::build(&workspace, &parts)?,
        Task::Package => package::build(&workspace)?,
        Task::CheckWindows => {
            let arguments = ["clippy", "--workspace", "--target", cross::WINDOWS, "--", "-D", "warnings"];
            workspace.cargo(arguments, &cross::windows_library(&workspace)?)?;
        }
        Task::Conformance { clients, driver, rehearsals, packages, headers, windows, arm64, filter } => {
            let mut arguments = vec!["test", "--workspace", "--no-fail-fast"];
            for (target, is_wanted) in [
                (
                    "conformance",
                    !(clients || driver || rehearsals || packages || headers || windows || arm64),
                ),
                ("clients", clients),
                ("driver", driver),
                ("rehearsals", rehearsals),
                ("packages", packages),
                ("headers", headers),
                ("windows", windows),
                ("arm64", arm64),
            ] {
                if is_wanted {
                    arguments.extend(["--test", target]);
                }
            }
            arguments.push("--");
            arguments.extend(filter.as_deref());
            let mut variables = Vec::new();
            if clients || driver {
                // Real programs get the libraries that users get.
                variables.push(("LAYERGEN_TEST_RELEASE", "1".into()));
            }
            if windows {
                variables.extend(cross::wine(&workspace)?);
            }
            if arm64 {
                variables.extend(cross::arm64(&workspace)?);
            }
            workspace.cargo(arguments, &variables)?;
        }
        Task::Bench { name } => {
            let variables =
                if matches!(&*name, "*" | "wine") { cross::wine(&workspace)? } else { Vec::new() };
            workspace.cargo(["bench", "--workspace", "--bench", &name], &variables)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        match error.downcast_ref::<Diagnostics>() {
            Some(diagnostics) => eprint!("{diagnostics}"),
            None => eprintln!("error: {error:#}"),
        }
        cli::FAILED.into()
    })
}
