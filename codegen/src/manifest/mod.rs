//! The manifest: which layer to make, and what the YAML does not say about its API.

mod folders;
mod keys;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

pub(crate) use self::folders::{FolderKey, NamedFolder};
use self::keys::File;
pub(crate) use self::keys::{
    ApiConfig, Driver, Loader, OnClash, Options, Registry, Role, Setters, SideSlot, Tools, Xpti,
};
use crate::built_in::BuiltIn;
use crate::diagnostic::{Diagnostic, Origin, Source};
use crate::embedded;
use crate::source::{self, Folder};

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
    pub tools: Option<Sourced<Tools>>,
    pub api_source: ApiSource,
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
        Ok(Self {
            layer: sourced(file.layer, &source, &folder),
            api: file.api.map_or(built_in.api, |api| sourced(api, &source, &folder)),
            tools: file.tools.map(|tools| sourced(tools, &source, &folder)),
            api_source,
        })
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
        Ok(Self { layer, api: sourced(api, &source, &folder), tools: None, api_source: ApiSource::BuiltIn })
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

    let invalid = |error: toml::de::Error| {
        Diagnostic::error(&Origin::at(source, error.span().map_or(0, |span| span.start)), error.message())
    };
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
