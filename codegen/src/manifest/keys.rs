//! Format 1 of the manifest. Users have stored these keys, so each must go on loading.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use crate::syntax::{AnswerType, CType, FileName, Ident, OnlyNotes, Value, Version};

/// Declares a table of the manifest, in which an unknown key is an error.
macro_rules! tables {
    ($($item:item)*) => {$(
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        $item
    )*};
}

tables! {
    pub(super) struct File {
        #[serde(rename = "format")]
        _format: u32,
        pub upstream: Option<Upstream>,
        #[serde(default)]
        pub layer: Options,
        pub api: Option<ApiConfig>,
        pub tools: Option<Tools>,
    }

    /// The pin. `cargo xtask spec` acts on it; the generator only asks whether a spec is the pinned one.
    pub(super) struct Upstream {
        #[serde(rename = "repository")]
        _repository: String,
        pub tag: Option<FileName>,
        pub commit: Option<FileName>,
        pub lock_fingerprint: Option<FileName>,
        pub meaning_fingerprint: Option<FileName>,
        #[serde(rename = "oldest-tag")]
        _oldest_tag: Option<FileName>,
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
        /// What a subset has besides what its functions reach.
        pub keep: Vec<Spanned<String>>,
        pub extra: Vec<YamlFolder>,
        pub templates: Option<String>,
        /// Asks for what the simulated driver and zetrace are built from.
        pub tools: bool,
    }

    /// A folder of YAML beside the spec's.
    pub(crate) struct YamlFolder {
        pub folder: String,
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
        /// The API's name for people.
        pub title: Option<String>,
        /// How the names of the libraries start that a program of this API has loaded.
        #[serde(default)]
        pub libraries: Vec<FileName>,
        pub result: Spanned<CType>,
        pub status: Status,
        pub version_enum: Option<Spanned<Ident>>,
        /// A spec that has a document for this class weighs its files by integers, not floats.
        pub integer_weights_with_class: Option<Ident>,
        pub driver_tables_since: Option<Version>,
        pub lookup_switch: Option<Ident>,
        /// Functions that the layer provides instead of tracing.
        pub provided: Option<YamlFolder>,
        /// Functions of the next version, for whichever specs they fit.
        pub later: Option<YamlFolder>,
        #[serde(default)]
        pub roles: BTreeMap<Spanned<Ident>, Role>,
        #[serde(default)]
        pub doubtful: Vec<Doubtful>,
        pub callback_table: Option<CallbackTable>,
        pub loader: Option<Loader>,
        pub driver: Option<Driver>,
        pub headers: Option<Headers>,
        /// The C types of names that the spec leaves to its headers.
        #[serde(default)]
        pub types: BTreeMap<Ident, CType>,
        /// By patterns of the form `function.parameter`.
        #[serde(default)]
        pub notes: BTreeMap<Spanned<String>, OnlyNotes>,
        #[serde(default)]
        pub answers: Vec<Answers>,
        /// A folder of locks, whose functions a running library may have in place of the spec's.
        pub earlier: Option<String>,
        pub registry: Option<Registry>,
        pub opencl_layer: Option<OpenclLayer>,
        pub xpti: Option<Xpti>,
        pub symbols: Option<Symbols>,
    }

    /// The queries that are answered with one type.
    pub(crate) struct Answers {
        #[serde(rename = "type")]
        pub ty: AnswerType,
        pub queries: Vec<Spanned<String>>,
    }

    /// What Khronos's XML registry does not say.
    pub(crate) struct Registry {
        pub namespace: Ident,
        /// The C type of result codes, for which `result` stands.
        pub result: Ident,
        pub table: Ident,
        /// The table's functions, in order.
        pub slots: Vec<Ident>,
        /// Commands that no program calls.
        pub skip: Vec<Ident>,
        /// The types that comments mean, by the names that they have for them.
        #[serde(default)]
        pub misnamed: BTreeMap<String, String>,
    }

    pub(crate) struct OpenclLayer {
        #[serde(default)]
        pub provisional: Vec<Provisional>,
        pub table: Spanned<Ident>,
    }

    pub(crate) struct Xpti {
        pub stream: FileName,
        /// The library that can confirm the running functions.
        pub printers: FileName,
        /// The function that is reported in place of those that it does not confirm.
        pub stand_in: Spanned<Ident>,
        /// The framework's other exports, which do nothing.
        pub silent: Vec<Ident>,
    }

    /// The layer is preloaded, and wraps the library's own symbols.
    pub(crate) struct Symbols {
        /// Its SONAME.
        pub library: Spanned<FileName>,
        /// Those of further libraries that the same spec describes.
        #[serde(default)]
        pub also: Vec<Spanned<FileName>>,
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
        /// The codes, other than success, that are no errors.
        pub notices: Option<Vec<Spanned<Value>>>,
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

    /// Functions that have the spec's parameters only in some versions of their extension.
    pub(crate) struct Provisional {
        pub extension: Ident,
        pub first: [u16; 3],
        pub last: [u16; 3],
        /// How many parameters each has in those versions.
        pub functions: BTreeMap<Ident, usize>,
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

    /// What `meaning.toml` now says. It is migrated as it loads.
    pub(super) struct Tools {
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
