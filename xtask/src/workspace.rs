//! Where things are in the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use layergen::Generator;
use layergen::cli::BuiltIn;

use crate::spec::Pin;

/// The checkout, and the API that a command works on.
#[derive(Clone)]
pub struct Workspace {
    pub root: PathBuf,
    pub api: BuiltIn,
}

impl Workspace {
    /// Cargo says where this crate is now. A path from compile time would be wrong in a copied checkout.
    pub fn find(root: Option<PathBuf>) -> Result<Self> {
        let own = || Some(Path::new(&std::env::var_os("CARGO_MANIFEST_DIR")?).join(".."));
        let root = root.or_else(own).context("run this as `cargo xtask`")?;
        let root =
            dunce::canonicalize(&root).with_context(|| format!("no checkout at {}", root.display()))?;
        Ok(Self { root, api: BuiltIn::default() })
    }

    pub fn of(&self, api: BuiltIn) -> Self {
        Self { api, ..self.clone() }
    }

    fn spec_folder(&self) -> PathBuf {
        self.root.join("spec").join(self.api.name())
    }

    /// The simulator and the measured ABI are Level Zero's, and its crates have no folder of their own.
    pub fn is_level_zero(&self) -> bool {
        self.api == BuiltIn::default()
    }

    pub fn generated(&self) -> PathBuf {
        self.root.join("generated").join(if self.is_level_zero() { "" } else { self.api.name() })
    }

    pub fn target(&self) -> PathBuf {
        self.root.join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
    }

    pub fn manifest(&self) -> PathBuf {
        self.spec_folder().join("manifest.toml")
    }

    pub fn lock(&self) -> PathBuf {
        self.spec_folder().join("api.lock.yml")
    }

    /// What upstream's headers say, for tests that have no headers.
    pub fn fixture(&self) -> PathBuf {
        self.root.join("tools/harness/fixtures/level-zero.json")
    }

    /// Where fetched releases go, each in a folder of its own. Git ignores it.
    pub fn upstream(&self) -> PathBuf {
        self.spec_folder().join("upstream")
    }

    /// The pinned release if it was fetched, or else the lock.
    pub fn spec(&self) -> Result<PathBuf> {
        let fetched = Pin::read(self)?.checkout(self).filter(|folder| folder.is_dir());
        Ok(fetched.unwrap_or_else(|| self.lock()))
    }

    pub fn generator(&self, spec: Option<PathBuf>) -> Result<Generator> {
        Ok(Generator::new(spec.map_or_else(|| self.spec(), Ok)?).manifest(self.manifest()))
    }

    pub fn cargo<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a str>,
        variables: &[(&str, String)],
    ) -> Result<()> {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        command.args(arguments).current_dir(&self.root).envs(variables.iter().cloned());
        let status = command.status().context("cannot run cargo")?;
        ensure!(status.success(), "cargo failed ({status})");
        Ok(())
    }
}
