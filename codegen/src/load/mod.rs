//! From files to documents.

mod config;
pub(crate) mod yaml;

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::embedded;
use crate::model::Namespace;
use crate::syntax::Ident;

/// The real spec's largest file is a fiftieth of this.
pub(crate) const LARGEST_FILE: u64 = 4 << 20;

/// Where YAML files are.
#[derive(Clone, Debug)]
pub(crate) enum Folder {
    Disk(PathBuf),
    Embedded(String),
}

impl Folder {
    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.join(name)),
            Self::Embedded(path) => Self::Embedded(format!("{path}/{name}")),
        }
    }

    pub fn on_disk(self) -> Option<PathBuf> {
        if let Self::Disk(path) = self { Some(path) } else { None }
    }

    /// Its files with one of these extensions, in bytewise order. Hidden ones are editors' litter.
    pub fn sources(&self, extensions: &[&str], diagnostics: &mut Diagnostics) -> Vec<Arc<Source>> {
        let folder = match self {
            Self::Disk(folder) => folder,
            Self::Embedded(folder) => {
                let source = |(name, text): (&str, &str)| Source {
                    path: Path::new(folder).join(name),
                    text: text.into(),
                };
                return embedded::folder(folder).map(source).map(Arc::new).collect();
            }
        };
        let listing =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let Some(mut paths): Option<Vec<PathBuf>> =
            diagnostics.take(listing.map_err(|error| unreadable(folder, &error)))
        else {
            return Vec::new();
        };
        paths.retain(|path| {
            let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            !hidden
                && path
                    .extension()
                    .is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
        });
        if paths.is_empty() {
            let message = format_args!("the folder holds no .{} file", extensions[0]);
            diagnostics.push(Diagnostic::error(&Origin::path(folder), message));
        }
        paths.sort();
        paths.iter().filter_map(|path| diagnostics.take(read(path, LARGEST_FILE))).collect()
    }
}

/// The documents of one namespace, file by file.
pub(crate) struct Section {
    pub namespace: Namespace,
    pub files: Vec<Vec<yaml::Map>>,
}

/// Reads folders, and remembers what could not be read.
pub(crate) struct Loader<'a> {
    pub diagnostics: &'a mut Diagnostics,
    /// The names in broken documents, whose absence is no second error.
    pub broken: HashSet<String>,
}

impl Loader<'_> {
    pub fn section(&mut self, folder: &Folder, namespace: Namespace) -> Section {
        let sources = folder.sources(&["yml", "yaml"], self.diagnostics);
        let files = sources.iter().map(|source| yaml::documents(source, self.diagnostics, &mut self.broken));
        Section { namespace, files: files.collect() }
    }

    /// A checkout of the spec or its `scripts/`, or else a plain folder of YAML if its namespace is given.
    pub fn spec(&mut self, root: &Path, plain: Option<&Ident>) -> Result<Vec<Section>, Diagnostic> {
        if let Some(name) = plain {
            let namespace = Namespace { name: name.clone(), tag: Some('x') };
            return Ok(vec![self.section(&Folder::Disk(root.to_owned()), namespace)]);
        }
        let folders = [root.join("scripts"), root.to_owned()];
        let Some(scripts) = folders.iter().find(|folder| folder.join("config.ini").is_file()) else {
            return Err(Diagnostic::error(
                &Origin::path(root),
                "this folder is no spec: it has no config.ini",
            )
            .help(
                "give a checkout of the spec or its scripts/ folder; \
                 for your own YAML, give a manifest with `api.namespace`",
            ));
        };
        let sections = config::sections(&read(&scripts.join("config.ini"), LARGEST_FILE)?)?;
        Ok(sections
            .into_iter()
            .map(|(name, namespace)| self.section(&Folder::Disk(scripts.join(&*name)), namespace))
            .collect())
    }
}

pub(crate) fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(&Origin::path(path), format_args!("cannot read this: {error}"))
}

/// Reads UTF-8 text of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Arc<Source>, Diagnostic> {
    let mut bytes = Vec::new();
    let outcome = fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if outcome.map_err(|error| unreadable(path, &error))? as u64 > limit {
        let message = format_args!("the file is larger than the limit of {} MiB", limit >> 20);
        return Err(Diagnostic::error(&Origin::path(path), message));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let source =
        Arc::new(Source { path: path.to_owned(), text: String::from_utf8_lossy(bytes).into_owned() });
    match str::from_utf8(bytes) {
        Ok(_) => Ok(source),
        Err(error) => {
            Err(Diagnostic::error(&Origin::at(&source, error.valid_up_to()), "the file is not UTF-8")
                .help("save it as UTF-8"))
        }
    }
}
