//! Finds zetrace's libraries, in `lib` beside its own `bin`, or in `lib/layergen` if pip has installed it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub(crate) struct Install {
    lib: PathBuf,
    include: PathBuf,
}

/// What a tool's author may need.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Part {
    /// The folder of the libraries
    Lib,
    /// The folder of the C headers
    Include,
    /// The Level Zero layer
    Layer,
    /// The library for LD_PRELOAD that makes any loader take that layer
    Preload,
    /// The simulated driver
    Sim,
}

impl Install {
    pub fn find() -> Result<Self> {
        let program = env::current_exe().context("cannot tell where zetrace is")?;
        let prefix = program.ancestors().nth(2).unwrap_or(&program);
        let own_folder = if prefix.join("lib/layergen").is_dir() { "/layergen" } else { "" };
        let [lib, include] = ["lib", "include"].map(|name| prefix.join(format!("{name}{own_folder}")));
        Ok(Self { lib, include })
    }

    pub fn path(&self, part: Part) -> Result<PathBuf> {
        let layer = self.library("libze_tracing_layer.so.1")?;
        match part {
            Part::Lib => Ok(self.lib.clone()),
            Part::Include => Ok(self.include.clone()),
            Part::Layer => Ok(layer),
            Part::Preload => self.library("libze_tracing_preload.so"),
            Part::Sim => self.simulator(),
        }
    }

    /// The recorder, once what it loads is known to be there too: it has no way to complain.
    pub fn recorder(&self) -> Result<PathBuf> {
        self.library("libze_tracing_layer.so.1")?;
        self.library("validation/libze_validation_layer.so.1")?;
        self.library("libzetrace_recorder.so")
    }

    pub fn simulator(&self) -> Result<PathBuf> {
        self.library("libze_sim.so.1")
    }

    pub fn library(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.lib.join(name);
        ensure!(
            path.is_file(),
            "{} is missing, and cargo installs no libraries: take the wheel or the tarball, or \
             the zetrace that `cargo xtask dist` puts in target/dist/bin",
            path.display()
        );
        Ok(path)
    }
}
