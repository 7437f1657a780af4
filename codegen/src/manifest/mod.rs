//! The manifest: which layer to make, and what the YAML does not say about its API.

mod folders;
mod keys;
pub(crate) mod meaning;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

pub(crate) use self::folders::{FolderKey, NamedFolder};
pub(crate) use self::keys::{
    ApiConfig, Driver, Loader, OnClash, Options, Provisional, Registry, Role, Setters, SideSlot, Xpti,
};
use self::keys::{File, Tools, Upstream};
use self::meaning::{MeaningFile, Owner};
use crate::built_in::BuiltIn;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::source::{self, Folder};
use crate::{embedded, fingerprint};

const FORMAT: u32 = 1;

/// A part of a manifest, with the file and folder that it came from.
pub(crate) struct Sourced<T> {
    value: T,
    source: Arc<Source>,
    folder: Folder,
}

impl<T> Sourced<T> {
    pub fn origin<V>(&self, value: &Spanned<V>) -> Origin {
        Origin::at(&self.source, value.span().start)
    }
}

impl<T> std::ops::Deref for Sourced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

pub(crate) struct Manifest {
    pub layer: Sourced<Options>,
    pub api: Sourced<ApiConfig>,
    pub api_source: ApiSource,
    upstream: Option<Upstream>,
    /// The `meaning.toml` beside it.
    pub meaning: Option<Arc<Source>>,
    tools: Option<Tools>,
}

/// Where `[api]` comes from, which decides whether it may name what the spec lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApiSource {
    /// The built-in table serves all releases.
    BuiltIn,
    /// A manifest with a pin, which may be tried on another release.
    Pinned,
    Own,
}

impl Manifest {
    /// With no manifest, or no `[api]` in it, the API is the built-in one.
    pub fn load(path: Option<&Path>, api: BuiltIn) -> Result<Self, Diagnostic> {
        let built_in = Self::built_in(api)?;
        let Some(path) = path else { return Ok(built_in) };
        let source = source::read(path, source::LARGEST_FILE)?;
        let file = parse(&source)?;
        let folder = Folder::Disk(path.parent().unwrap_or(path).to_owned());
        let api_source = match (&file.api, &file.upstream) {
            (None, _) => ApiSource::BuiltIn,
            (Some(_), Some(_)) => ApiSource::Pinned,
            (Some(_), None) => ApiSource::Own,
        };
        let meaning = Some(path.with_file_name(meaning::FILE)).filter(|path| path.exists());
        let options = Options { tools: file.layer.tools || file.tools.is_some(), ..file.layer };
        Ok(Self {
            upstream: file.upstream,
            meaning: meaning.map(|path| source::read(&path, source::LARGEST_FILE)).transpose()?,
            layer: sourced(options, &source, &folder),
            api: file.api.map_or(built_in.api, |api| sourced(api, &source, &folder)),
            tools: file.tools,
            api_source,
        })
    }

    /// What the API with this first namespace does. Each file overrules those before it.
    pub fn meanings(
        &self,
        namespace: &str,
        lock: &str,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<MeaningFile>, Diagnostic> {
        let owner = if self.is_for_another_release(lock) { Owner::Pinned } else { Owner::User };
        let mut files = Vec::new();
        if let Some(tools) = &self.tools {
            let owner = if self.api_source == ApiSource::Own { Owner::User } else { Owner::Pinned };
            files.push(MeaningFile::migrate(tools, &self.layer.source, owner)?);
        }
        let describes_all =
            self.api.namespace.is_some() || self.api_source != ApiSource::BuiltIn && self.meaning.is_some();
        if let Some(api) = BuiltIn::with_namespace(namespace).filter(|_| !describes_all) {
            let source = embedded::source(&format!("{}/{}", api.folder(), meaning::FILE));
            files.push(MeaningFile::parse(&source, Owner::BuiltIn, diagnostics)?);
        }
        if let Some(source) = &self.meaning {
            files.push(MeaningFile::parse(source, owner, diagnostics)?);
        }
        Ok(files)
    }

    pub fn meaning_fingerprint(&self) -> Option<String> {
        Some(fingerprint::of(&self.meaning.as_ref()?.text.replace("\r\n", "\n")))
    }

    /// Whether its meanings were written for another release than this lock's: the pinned one, or the one before an update.
    fn is_for_another_release(&self, lock: &str) -> bool {
        let Some(Upstream { lock_fingerprint, meaning_fingerprint, tag, commit, .. }) = &self.upstream else {
            return false;
        };
        let is_pinned = lock_fingerprint.as_deref()
            == Some(&fingerprint::of_pin(tag.as_deref(), commit.as_deref(), lock));
        !is_pinned || meaning_fingerprint.as_deref() == self.meaning_fingerprint().as_deref()
    }

    /// `None` without a manifest.
    pub fn text(&self) -> Option<&str> {
        match self.layer.folder {
            Folder::Disk(_) => Some(&self.layer.source.text),
            Folder::Embedded(_) => None,
        }
    }

    fn built_in(api: BuiltIn) -> Result<Self, Diagnostic> {
        let source = embedded::source(&format!("{}/manifest.toml", api.folder()));
        let folder = Folder::Embedded(api.folder());
        let api = parse(&source)?.api.expect("the built-in manifest describes its API");
        let layer = sourced(Options::default(), &source, &folder);
        let api = sourced(api, &source, &folder);
        Ok(Self { layer, api, api_source: ApiSource::BuiltIn, upstream: None, meaning: None, tools: None })
    }
}

fn sourced<T>(value: T, source: &Arc<Source>, folder: &Folder) -> Sourced<T> {
    Sourced { value, source: source.clone(), folder: folder.clone() }
}

fn parse(source: &Arc<Source>) -> Result<File, Diagnostic> {
    #[derive(Deserialize)]
    struct Head {
        format: Option<Spanned<u32>>,
    }

    let invalid = |error| meaning::invalid(source, &error);
    // The format comes first: a newer one has keys that would be reported as unknown.
    match toml::from_str::<Head>(&source.text).map_err(invalid)?.format {
        Some(format) if *format.get_ref() == FORMAT => toml::from_str(&source.text).map_err(invalid),
        Some(format) => {
            let message = format_args!("this layergen reads manifests of format {FORMAT}");
            Err(Diagnostic::error(&Origin::at(source, format.span().start), message))
        }
        None => Err(Diagnostic::error(&Origin::at(source, 0), "missing field `format`")
            .help(format_args!("start the manifest with `format = {FORMAT}`"))),
    }
}
