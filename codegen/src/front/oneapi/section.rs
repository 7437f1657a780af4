//! The YAML of one namespace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{config, tags};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::front::yaml::{self, Map};
use crate::manifest::{ApiConfig, OnClash};
use crate::model::{Namespace, Provenance};
use crate::source::{self, Folder};

pub(super) struct Section {
    pub namespace: Namespace,
    pub author: Author,
    pub on_clash: OnClash,
    /// Whether what the spec has, or has no place for, is left out without a word.
    pub is_optional: bool,
    /// Each file's documents.
    pub files: Vec<Vec<Map>>,
    /// The names in the documents that are not valid YAML, as they are spelled.
    pub unreadable: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    /// A released spec, which nobody here can mend.
    Upstream,
    User,
}

impl Section {
    pub fn parse(namespace: Namespace, sources: &[Arc<Source>], diagnostics: &mut Diagnostics) -> Self {
        let mut section = Self {
            namespace,
            author: Author::User,
            on_clash: OnClash::Refuse,
            is_optional: false,
            files: Vec::new(),
            unreadable: Vec::new(),
        };
        for source in sources {
            section.files.push(yaml::documents(source, diagnostics, &mut section.unreadable));
        }
        section
    }

    /// The names of the types and constants that the section declares, as they are spelled.
    pub fn declared(&self) -> impl Iterator<Item = &str> {
        let is_declaration =
            |map: &&Map| !map.text("extend").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        self.files.iter().flatten().filter(is_declaration).filter_map(|map| map.text("name"))
    }

    fn read(namespace: Namespace, folder: &Path, diagnostics: &mut Diagnostics) -> Self {
        let sources = Folder::Disk(folder.to_owned()).sources(source::YAML, diagnostics);
        Self::parse(namespace, &sources, diagnostics)
    }
}

/// A checkout of the spec or its `scripts/`, or else a plain folder of YAML if the manifest gives its namespace.
pub(super) fn of_spec(
    root: &Path,
    api: &ApiConfig,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Section>, Diagnostic> {
    if let Some(name) = &api.namespace {
        let namespace = Namespace { name: name.clone(), tag: Some(tags::OWN), provenance: Provenance::Spec };
        return Ok(vec![Section::read(namespace, root, diagnostics)]);
    }
    let Some(scripts) = scripts(root) else {
        return Err(Diagnostic::error(&Origin::path(root), "this folder is no spec: it has no config.ini")
            .help(
                "give a checkout of the spec or its scripts/ folder; \
             for your own YAML, give a manifest with `api.namespace`",
            ));
    };
    let mut sections = Vec::new();
    for (folder, namespace) in
        config::sections(&source::read(&scripts.join("config.ini"), source::LARGEST_FILE)?)?
    {
        sections.push(Section {
            author: Author::Upstream,
            ..Section::read(namespace, &scripts.join(&*folder), diagnostics)
        });
    }
    Ok(sections)
}

fn scripts(root: &Path) -> Option<PathBuf> {
    [root.join("scripts"), root.to_owned()].into_iter().find(|folder| folder.join("config.ini").is_file())
}

pub(in crate::front) fn first_namespace(root: &Path) -> Option<String> {
    let ini = source::read(&scripts(root)?.join("config.ini"), source::LARGEST_FILE).ok()?;
    Some(config::sections(&ini).ok()?.first()?.1.name.to_string())
}
