//! The manifest: which layer to make, and what the YAML does not say about its API.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};
use crate::embedded;
use crate::model::{Namespace, Provenance};
use crate::source::{self, Folder};
use crate::syntax::{CType, FileName, Ident, Value, Version};

const FORMAT: u32 = 1;

/// Declares a table of the manifest, in which an unknown key is an error.
macro_rules! tables {
    ($($item:item)*) => {$(
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        $item
    )*};
}

tables! {
    struct File {
        #[serde(rename = "format")]
        _format: u32,
        upstream: Option<Upstream>,
        #[serde(default)]
        layer: Options,
        api: Option<ApiConfig>,
        tools: Option<Tools>,
    }

    /// The pin. `cargo xtask spec` acts on it; the generator only needs to know that there is one.
    struct Upstream {
        #[serde(rename = "repository")]
        _repository: String,
        #[serde(rename = "tag")]
        _tag: Option<FileName>,
        #[serde(rename = "commit")]
        _commit: Option<FileName>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub(crate) struct Options {
        pub api_version: Option<Version>,
        #[serde(rename = "crate")]
        pub crate_name: Option<Spanned<String>>,
        pub namespaces: Option<Vec<Spanned<Ident>>>,
        pub include: Option<Vec<Spanned<String>>>,
        pub exclude: Vec<Spanned<String>>,
        pub extra: Vec<YamlFolder>,
        pub templates: Option<String>,
    }

    /// A folder of YAML beside the spec's.
    pub(crate) struct YamlFolder {
        pub folder: Spanned<String>,
        pub namespace: Ident,
        #[serde(default)]
        pub on_clash: OnClash,
    }

    /// What becomes of an added item that has the name of one in the spec.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) enum OnClash {
        #[default]
        Refuse,
        Yield,
    }

    pub(crate) struct ApiConfig {
        /// Makes the spec a plain folder of YAML, with no config.ini.
        pub namespace: Option<Ident>,
        #[serde(rename = "crate")]
        pub crate_name: Option<Ident>,
        pub result: Spanned<CType>,
        pub status: Status,
        pub version_enum: Option<Spanned<Ident>>,
        /// A spec that has a document for this class weighs its files by integers, not floats.
        pub integer_weights_with_class: Option<Ident>,
        pub driver_tables_since: Option<Version>,
        pub lookup_switch: Option<Ident>,
        /// Functions that the layer provides instead of tracing.
        pub provided: Option<YamlFolder>,
        #[serde(default)]
        pub roles: BTreeMap<Spanned<Ident>, Role>,
        #[serde(default)]
        pub doubtful: Vec<Doubtful>,
        pub callback_table: Option<CallbackTable>,
        pub loader: Option<Loader>,
        pub driver: Option<Driver>,
        pub headers: Option<Headers>,
    }

    /// Upstream's C headers, beside which ours are compiled. They may be older than the spec.
    pub(crate) struct Headers {
        pub version_macro: Ident,
        /// The version of headers that lack the macro.
        pub assumed_version: Version,
        /// By namespace.
        pub files: BTreeMap<Spanned<Ident>, Vec<FileName>>,
    }

    /// The API's result codes. One that is left out is `unsupported`.
    pub(crate) struct Status {
        pub success: Spanned<Value>,
        pub unsupported: Spanned<Value>,
        pub null_pointer: Option<Spanned<Value>>,
        pub invalid_handle: Option<Spanned<Value>>,
        pub invalid_argument: Option<Spanned<Value>>,
        pub in_use: Option<Spanned<Value>>,
        pub unsupported_version: Option<Spanned<Value>>,
    }

    /// What a function means to the layer.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) enum Role {
        Create,
        Destroy,
        SetPrologues,
        SetEpilogues,
        SetEnabled,
        Reset,
        RegisterExtension,
        ReportVersion,
        LookUp,
    }

    /// Slots that callers of these versions may lack, or have elsewhere.
    pub(crate) struct Doubtful {
        pub functions: Vec<Spanned<String>>,
        pub versions: Vec<Version>,
        #[serde(rename = "reason")]
        _reason: String,
    }

    pub(crate) struct CallbackTable {
        pub name: Ident,
        pub groups: Vec<Spanned<Ident>>,
    }

    /// The shared library that a loader opens.
    pub(crate) struct Loader {
        pub library: Ident,
        pub soname: FileName,
        pub component: String,
        pub setters: Setters,
        pub extension_hook: Option<Ident>,
        pub side_slot: Option<SideSlot>,
    }

    pub(crate) struct Setters {
        pub prefix: Ident,
        /// The namespaces that upstream traces: their setters carry no mark, and its headers declare them.
        pub unmarked: Vec<Spanned<Ident>>,
        pub tracer: Spanned<Ident>,
        pub phase: Spanned<Ident>,
    }

    /// Another layer's place, through which alone the loader passes some tables.
    #[derive(serde::Serialize)]
    pub(crate) struct SideSlot {
        pub folder: Ident,
        pub library: Ident,
        pub soname: FileName,
        pub namespaces: Vec<Spanned<Ident>>,
        pub switch: Ident,
        pub chain: Ident,
        /// Functions of one pointer that the loader looks up there, and means for the chained library.
        #[serde(default, rename(serialize = "passed_on"))]
        pub passed_on: Vec<Ident>,
    }

    pub(crate) struct Driver {
        pub switch: Ident,
    }

    /// Asks for what the simulated driver and zetrace are built from.
    pub(crate) struct Tools {
        pub creates: Vec<Spanned<String>>,
        /// Parameters that are released though the spec does not say so.
        pub releases: BTreeMap<Spanned<Ident>, Ident>,
        /// Pointers that a recorder must not follow, as `function.parameter`.
        #[serde(default)]
        pub unread: Vec<Spanned<String>>,
    }
}

impl Setters {
    pub fn is_unmarked(&self, namespace: &str) -> bool {
        self.unmarked.iter().any(|name| **name.get_ref() == *namespace)
    }
}

/// A part of a manifest, with the file and folder that it came from.
pub(crate) struct Sourced<T> {
    value: T,
    source: Arc<Source>,
    pub folder: Folder,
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

/// A folder of YAML that is lowered on top of the spec.
pub(crate) struct Addition {
    pub namespace: Namespace,
    pub on_clash: OnClash,
    pub sources: Vec<Arc<Source>>,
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
    /// With no manifest, or no `[api]` in it, the API is Level Zero.
    pub fn load(path: Option<&Path>) -> Result<Self, Diagnostic> {
        let built_in = Self::level_zero()?;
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

    fn added_folders(&self) -> Vec<(Folder, &YamlFolder, Provenance)> {
        let mut folders = Vec::new();
        if let Some(yaml) = &self.api.provided {
            folders.push((self.api.folder.join(yaml.folder.get_ref()), yaml, Provenance::Provided));
        }
        for yaml in &self.layer.extra {
            folders.push((self.layer.folder.join(yaml.folder.get_ref()), yaml, Provenance::Extra));
        }
        folders
    }

    fn template_folder(&self) -> Option<Folder> {
        Some(self.layer.folder.join(self.layer.templates.as_ref()?))
    }

    /// Reads the YAML that the manifest adds to the spec.
    pub fn additions(&self, diagnostics: &mut Diagnostics) -> Vec<Addition> {
        let mut additions = Vec::new();
        for (folder, yaml, provenance) in self.added_folders() {
            let namespace = Namespace { name: yaml.namespace.clone(), tag: None, provenance };
            additions.push(Addition {
                namespace,
                on_clash: yaml.on_clash,
                sources: folder.sources(source::YAML, diagnostics),
            });
        }
        additions
    }

    pub fn template_overrides(&self, diagnostics: &mut Diagnostics) -> Vec<Arc<Source>> {
        self.template_folder().map_or(Vec::new(), |folder| folder.sources(&["tera"], diagnostics))
    }

    pub fn folders_on_disk(&self) -> Vec<PathBuf> {
        let added = self.added_folders().into_iter().map(|(folder, ..)| folder);
        let mut paths = Vec::new();
        for folder in added.chain(self.template_folder()) {
            if let Folder::Disk(path) = folder {
                paths.push(path);
            }
        }
        paths
    }

    fn level_zero() -> Result<Self, Diagnostic> {
        let path = "level-zero/manifest.toml";
        let source = Arc::new(Source { path: path.into(), text: embedded::file(path).into() });
        let folder = Folder::Embedded("level-zero".into());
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
