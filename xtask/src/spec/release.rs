//! A release of the spec that the command line names by its tag or by its folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use layergen::Version;
use layergen::cli::Tag;

use super::git::{self, Checkout};
use crate::workspace::Workspace;

pub struct Release {
    /// A folder, or a lock.
    pub path: PathBuf,
    pub tag: Option<String>,
    pub commit: Option<String>,
    pub fetched: Option<Checkout>,
}

impl Release {
    pub fn find(workspace: &Workspace, tag_or_path: &Path, repository: &str) -> Result<Self> {
        let Ok(path) = tag_or_path.canonicalize() else {
            let tag = tag_or_path.to_string_lossy().into_owned();
            let checkout = Checkout::fetch(workspace, repository, &tag)?;
            let (path, commit) = (checkout.folder.clone(), Some(checkout.commit.clone()));
            let tag = if git::is_commit(&tag) { None } else { Some(tag) };
            return Ok(Self { path, tag, commit, fetched: Some(checkout) });
        };
        let top = if path.ends_with("scripts") { path.join("..") } else { path.clone() };
        let (tag, commit) = git::identify(&top);
        Ok(Self { tag: tag.or(Tag::name_of_folder(&path)), commit, path, fetched: None })
    }

    pub fn tagged_version(&self) -> Option<Version> {
        Some(Tag::parse(self.tag.as_deref()?)?.api_version())
    }
}
