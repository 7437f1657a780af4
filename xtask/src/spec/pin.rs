//! The manifest's pin, edited with its comments kept.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use layergen::{Version, cli};
use toml_edit::{DocumentMut, Item};

use crate::workspace::Workspace;

pub struct Pin(DocumentMut);

impl Pin {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let path = workspace.manifest();
        let read = || anyhow::Ok(fs::read_to_string(&path)?.parse()?);
        read().map(Self).with_context(|| format!("cannot read {}", path.display()))
    }

    fn text(&self, table: &str, key: &str) -> Option<&str> {
        self.0.get(table)?.get(key)?.as_str()
    }

    pub fn repository(&self) -> Result<String> {
        self.text("upstream", "repository")
            .map(str::to_owned)
            .context("the manifest has no `upstream.repository`")
    }

    pub fn tag(&self) -> Option<&str> {
        self.text("upstream", "tag")
    }

    pub fn commit(&self) -> Option<&str> {
        self.text("upstream", "commit")
    }

    pub fn api_version(&self) -> Result<Option<Version>> {
        self.text("layer", "api-version")
            .map(|text| text.parse().map_err(|cause: String| anyhow!(cause)))
            .transpose()
    }

    /// Named after the pin, so that what was fetched for another pin is never read.
    pub fn checkout(&self, workspace: &Workspace) -> Option<PathBuf> {
        Some(workspace.upstream().join(self.commit().or(self.tag())?.replace('/', "-")))
    }

    /// Writes the manifest again, with this pin.
    pub fn moved(
        mut self,
        workspace: &Workspace,
        tag: Option<&str>,
        commit: Option<&str>,
        version: Version,
    ) -> Result<Self> {
        self.0["upstream"]["tag"] = tag.map_or(Item::None, toml_edit::value);
        self.0["upstream"]["commit"] = commit.map_or(Item::None, toml_edit::value);
        self.0["layer"]["api-version"] = toml_edit::value(version.to_string());
        cli::replace(&workspace.manifest(), &self.0.to_string())?;
        Ok(self)
    }
}
