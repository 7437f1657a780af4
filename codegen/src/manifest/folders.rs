//! The folders that a manifest names.

use std::path::PathBuf;
use std::sync::Arc;

use super::keys::YamlFolder;
use super::{Manifest, OnClash};
use crate::diagnostic::{Diagnostics, Source};
use crate::model::{Namespace, Provenance};
use crate::source::{self, Folder};

/// Where in the manifest a folder is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FolderKey {
    Provided,
    Extra(usize),
    Later,
    Templates,
    Earlier,
}

pub(crate) struct NamedFolder {
    pub key: FolderKey,
    /// As the manifest has it.
    pub name: String,
    /// `None` for a folder inside the generator.
    pub path: Option<PathBuf>,
    /// `None` for templates and locks.
    pub namespace: Option<Namespace>,
    pub on_clash: OnClash,
    pub sources: Vec<Arc<Source>>,
}

impl Manifest {
    pub fn read_folders(&self, diagnostics: &mut Diagnostics) -> Vec<NamedFolder> {
        let mut folders = Vec::new();
        if let Some(yaml) = &self.api.provided {
            folders.push(read_yaml(FolderKey::Provided, &self.api.folder, yaml, diagnostics));
        }
        for (place, yaml) in self.layer.extra.iter().enumerate() {
            folders.push(read_yaml(FolderKey::Extra(place), &self.layer.folder, yaml, diagnostics));
        }
        if let Some(yaml) = &self.api.later {
            folders.push(read_yaml(FolderKey::Later, &self.api.folder, yaml, diagnostics));
        }
        if let Some(name) = &self.api.earlier {
            folders.push(read(FolderKey::Earlier, &self.api.folder, name, source::YAML, diagnostics));
        }
        if let Some(name) = &self.layer.templates {
            folders.push(read(FolderKey::Templates, &self.layer.folder, name, &["tera"], diagnostics));
        }
        folders
    }
}

fn read_yaml(key: FolderKey, base: &Folder, yaml: &YamlFolder, diagnostics: &mut Diagnostics) -> NamedFolder {
    let provenance = if key == FolderKey::Provided { Provenance::Provided } else { Provenance::Extra };
    let namespace = Some(Namespace { name: yaml.namespace.clone(), tag: None, provenance });
    NamedFolder {
        namespace,
        on_clash: yaml.on_clash,
        ..read(key, base, &yaml.folder, source::YAML, diagnostics)
    }
}

fn read(
    key: FolderKey,
    base: &Folder,
    name: &str,
    extensions: &[&str],
    diagnostics: &mut Diagnostics,
) -> NamedFolder {
    let folder = base.join(name);
    let sources = folder.sources(extensions, diagnostics);
    let path = match folder {
        Folder::Disk(path) => Some(path),
        Folder::Embedded(_) => None,
    };
    NamedFolder { key, name: name.into(), path, namespace: None, on_clash: OnClash::Refuse, sources }
}
