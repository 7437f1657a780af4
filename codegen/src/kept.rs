//! The copy of its manifest, meanings and folders that a vendored layer keeps, and can be generated from again.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use toml_edit::{DocumentMut, Item, value};

use crate::manifest::{FolderKey, Manifest, NamedFolder, meaning};
use crate::syntax::Version;

const FOLDER: &str = "input/";
pub(crate) const MANIFEST: &str = "input/layer.toml";
pub(crate) const NO_OPTIONS: &str =
    "# Edit this, and run `layergen update` on the folder above.\nformat = 1\n\n[layer]\n";

pub(crate) fn holds(path: &str) -> bool {
    path.starts_with(FOLDER)
}

/// Each file's text by its path. `api_version` is written into the manifest.
pub(crate) fn files(
    manifest: &Manifest,
    folders: &[NamedFolder],
    api_version: Option<Version>,
) -> BTreeMap<String, String> {
    let text = manifest.text().unwrap_or(NO_OPTIONS).replace("\r\n", "\n");
    let mut document: DocumentMut = text.parse().expect("the manifest has been parsed before");
    let mut is_edited = false;
    if let Some(version) = api_version {
        document["layer"]["api-version"] = value(version.to_string());
        is_edited = true;
    }

    let mut taken: Vec<String> = folders.iter().filter_map(|folder| inside(&folder.name)).collect();
    let mut files = BTreeMap::new();
    for folder in folders.iter().filter(|folder| folder.path.is_some()) {
        let place = inside(&folder.name).unwrap_or_else(|| {
            let name = free_name(&folder.name, &taken);
            *entry(&mut document, folder.key) = value(&name);
            is_edited = true;
            taken.push(format!("{name}/"));
            format!("{name}/")
        });
        // The folder may be updated on another system.
        if cfg!(windows) && folder.name.contains('\\') {
            *entry(&mut document, folder.key) = value(place.trim_end_matches('/'));
            is_edited = true;
        }
        for source in &folder.sources {
            let name =
                source.path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, "_");
            files.insert(format!("{FOLDER}{place}{name}"), source.text.replace("\r\n", "\n"));
        }
    }
    if let Some(source) = &manifest.meaning {
        files.insert(format!("{FOLDER}{}", meaning::FILE), source.text.replace("\r\n", "\n"));
    }
    files.insert(MANIFEST.into(), if is_edited { document.to_string() } else { text });
    files
}

/// The path with a `/` after each part, if it stays below the manifest.
fn inside(folder: &str) -> Option<String> {
    let mut path = String::new();
    for part in Path::new(folder).components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) if !folder.contains(char::is_control) => {
                path += &format!("{}/", name.display())
            }
            _ => return None,
        }
    }
    Some(path)
}

/// A name beside the manifest for a folder that lies elsewhere.
fn free_name(folder: &str, taken: &[String]) -> String {
    let stem = Path::new(folder).file_name().map_or("folder".into(), |name| name.to_string_lossy());
    let mut name = stem.replace(char::is_control, "_");
    while taken.iter().any(|path| path.starts_with(&format!("{name}/"))) {
        name.push('_');
    }
    name
}

fn entry(document: &mut DocumentMut, key: FolderKey) -> &mut Item {
    match key {
        FolderKey::Provided => &mut document["api"]["provided"]["folder"],
        FolderKey::Extra(place) => &mut document["layer"]["extra"][place]["folder"],
        FolderKey::Later => &mut document["api"]["later"]["folder"],
        FolderKey::Earlier => &mut document["api"]["earlier"],
        FolderKey::Templates => &mut document["layer"]["templates"],
    }
}
