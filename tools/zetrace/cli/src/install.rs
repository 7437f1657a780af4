//! Finds zetrace's libraries, in `lib` beside its own `bin`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub(crate) struct Install {
    lib: PathBuf,
}

impl Install {
    pub fn find() -> Result<Self> {
        let program = env::current_exe().context("cannot tell where zetrace is")?;
        Ok(Self { lib: program.ancestors().nth(2).unwrap_or(&program).join("lib") })
    }

    /// The recorder, once what it loads is known to be there too: it has no way to complain.
    pub fn recorder(&self) -> Result<PathBuf> {
        self.library("libze_tracing_layer.so.1")?;
        self.library("validation/libze_validation_layer.so.1")?;
        self.library("libzetrace_recorder.so")
    }

    pub fn opencl_layer(&self) -> Result<PathBuf> {
        self.library("libcl_tracing_layer.so")
    }

    pub fn unified_runtime_layer(&self) -> Result<PathBuf> {
        self.library("libur_tracing_layer.so")
    }

    pub fn simulator(&self) -> Result<PathBuf> {
        self.library("libze_sim.so.1")
    }

    fn library(&self, name: &str) -> Result<PathBuf> {
        let path = self.lib.join(name);
        ensure!(
            path.is_file(),
            "{} is missing: run the zetrace that `cargo xtask dist` puts in target/dist/bin",
            path.display()
        );
        Ok(path)
    }
}
