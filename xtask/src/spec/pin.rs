//! The manifest's pin, edited with its comments kept.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use layergen::cli::{self, Tag};
use layergen::{Output, Version};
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

    /// Upstream's headers, as `#include` names them.
    pub fn headers(&self) -> Vec<PathBuf> {
        let by_namespace =
            self.0.get("api").and_then(|api| api.get("headers")?.get("files")?.as_table_like());
        let lists =
            by_namespace.into_iter().flat_map(|table| table.iter()).filter_map(|(_, list)| list.as_array());
        lists.flatten().filter_map(|name| Some(name.as_str()?.into())).collect()
    }

    fn fingerprint(&self, lock: &str) -> String {
        cli::pin_fingerprint(self.tag(), self.commit(), lock)
    }

    pub fn vouches_for(&self, lock: &str) -> bool {
        self.lock_fingerprint() == self.fingerprint(lock)
    }

    pub fn lock_fingerprint(&self) -> &str {
        self.text("upstream", "lock-fingerprint").unwrap_or_default()
    }

    /// A release is known by its tag, or at least by its API version.
    pub fn refuse_if_too_old(&self, tag: Option<&str>, version: Option<Version>) -> Result<()> {
        let Some(name) = self.text("upstream", "oldest-tag") else { return Ok(()) };
        let oldest = Tag::parse(name).context("`upstream.oldest-tag` must be a tag such as v1.17.23")?;
        let is_too_old = tag.and_then(Tag::parse).is_some_and(|tag| tag < oldest)
            || version.is_some_and(|version| version < oldest.api_version());
        ensure!(
            !is_too_old,
            "this spec is too old for zetrace and the simulator, which need {name} or later, so nothing was changed; \
             `cargo xtask vendor --spec DIR --out DIR` makes a layer from any release"
        );
        Ok(())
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
        output: &Output,
    ) -> Result<Self> {
        self.0["upstream"]["tag"] = tag.map_or(Item::None, toml_edit::value);
        self.0["upstream"]["commit"] = commit.map_or(Item::None, toml_edit::value);
        self.0["layer"]["api-version"] = toml_edit::value(output.api_version().to_string());
        let fingerprint = self.fingerprint(output.lock());
        self.0["upstream"]["lock-fingerprint"] = toml_edit::value(fingerprint);
        // What the new release makes wrong in meaning.toml stays a warning until that file is edited.
        let excused = output.meaning_fingerprint().filter(|_| !output.warnings().is_empty());
        self.0["upstream"]["meaning-fingerprint"] = excused.map_or(Item::None, toml_edit::value);
        cli::replace(&workspace.manifest(), &self.0.to_string())?;
        Ok(self)
    }
}
