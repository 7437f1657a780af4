//! The variables of each template. docs/templates.md promises their names.

use serde::Serialize;

use crate::manifest::SideSlot;
use crate::syntax::{CType, FileName, Ident, Value, Version};

/// What every template gets.
#[derive(Serialize)]
pub(super) struct Shared {
    pub api_version: Version,
    pub layergen_version: &'static str,
    pub in_workspace: bool,
}

#[derive(Serialize)]
pub(super) struct Nothing {}

/// `lib.rs`
#[derive(Serialize)]
pub(super) struct ApiRoot {
    pub namespaces: Vec<String>,
    pub control: bool,
    pub loaded: bool,
}

/// `loaded.rs`
#[derive(Serialize)]
pub(super) struct Loaded<'a> {
    /// With `.dll`, the layer's name on Windows.
    pub library: &'a Ident,
    pub soname: &'a FileName,
    pub prefix: &'a Ident,
    pub getter: &'a Ident,
    pub table: &'a Ident,
    pub tracer: &'a Ident,
    pub result: &'a Ident,
    pub create: Create<'a>,
    pub destroy: String,
    pub enable: String,
    pub flag: String,
}

#[derive(Serialize)]
pub(super) struct Create<'a> {
    pub slot: String,
    pub descriptor: Option<&'a Ident>,
    pub user_data: &'a Ident,
    pub stype: Option<Stype<'a>>,
}

#[derive(Serialize)]
pub(super) struct Stype<'a> {
    pub member: &'a Ident,
    pub value: &'a Ident,
}

/// `exports.rs`
#[derive(Serialize)]
pub(super) struct ExportsRoot<'a> {
    pub summary: &'a str,
    pub api: &'a Ident,
    pub namespaces: Vec<Modules<'a>>,
    pub idle_getters: &'a [Ident],
    pub idle_setters: &'a [&'a Ident],
    pub additions: Option<&'a Ident>,
}

#[derive(Serialize)]
pub(super) struct Modules<'a> {
    pub name: String,
    pub modules: Vec<&'a Ident>,
}

/// `preload.rs` and `side_slot.rs`
#[derive(Serialize)]
pub(super) struct LoaderLibraries<'a> {
    pub api: &'a Ident,
    pub library: &'a Ident,
    pub soname: &'a FileName,
    pub side: Option<&'a SideSlot>,
    pub getters: Vec<Getter>,
}

#[derive(Serialize)]
pub(super) struct Getter {
    pub name: Ident,
    pub traced: bool,
}

/// `attached.rs`
#[derive(Serialize)]
pub(super) struct AttachedLayer<'a> {
    pub api: &'a Ident,
    pub prefix: Ident,
    #[serde(flatten)]
    pub exports: Exports<'a>,
}

#[derive(Serialize)]
#[serde(tag = "attachment", rename_all = "lowercase")]
pub(super) enum Exports<'a> {
    Opencl,
    Xpti { silent: &'a [Ident] },
    Symbols { library: &'a FileName },
    Linked { fills: Vec<Fill<'a>> },
}

/// The export that fills a table, and the function of `api` that it calls.
#[derive(Serialize)]
pub(super) struct Fill<'a> {
    pub name: Ident,
    pub table: &'a Ident,
    pub function: String,
}

/// `tracer.h`
#[derive(Serialize)]
pub(super) struct TracerHeader<'a> {
    pub namespace: &'a str,
    pub prefix: Ident,
    pub fills: Vec<Fill<'a>>,
    pub types: Vec<String>,
    pub functions: Vec<Callback<'a>>,
}

/// `additions.h`
#[derive(Serialize)]
pub(super) struct Additions<'a> {
    pub namespace: &'a str,
    pub prefix: &'a Ident,
    /// With `.dll`, the layer's name on Windows.
    pub library: &'a Ident,
    pub soname: &'a FileName,
    pub tracer: &'a Ident,
    pub phase: &'a Ident,
    pub unsupported: &'a Value,
}

/// `CMakeLists.txt`
#[derive(Serialize)]
pub(super) struct Cmake<'a> {
    pub name: &'a Ident,
    pub shells: &'a [Crate],
    /// How the name of the loader's file starts.
    pub loader: Option<&'a FileName>,
}

/// What every header gets, around its own variables.
#[derive(Serialize)]
pub(super) struct Header<'a, T> {
    pub name: &'a Ident,
    pub guard: String,
    pub result: &'a CType,
    #[serde(flatten)]
    pub own: T,
}

/// Declarations that need upstream's headers to be of a version.
#[derive(Serialize)]
pub(super) struct Since<T> {
    pub since: Version,
    pub hex: String,
    pub items: Vec<T>,
}

/// `common.h`
#[derive(Serialize)]
pub(super) struct Common<'a> {
    pub r#macro: Option<&'a Ident>,
    pub assumed: String,
    pub includes: Vec<Since<&'a [FileName]>>,
}

/// `callbacks.h`
#[derive(Serialize)]
pub(super) struct Callbacks<'a> {
    pub namespace: &'a Ident,
    /// With `.dll`, the layer's name on Windows.
    pub library: &'a Ident,
    pub soname: &'a FileName,
    pub tracer: &'a Ident,
    pub phase: &'a Ident,
    pub unsupported: &'a Value,
    /// The extra namespaces whose types this one uses.
    pub others: Vec<&'a Ident>,
    pub types: Vec<Since<String>>,
    pub versions: Vec<Since<Callback<'a>>>,
}

#[derive(Serialize)]
pub(super) struct Callback<'a> {
    pub name: &'a Ident,
    pub params: Ident,
    pub members: Vec<String>,
    pub callback: Ident,
    pub result: Option<String>,
    pub setter: Option<&'a Ident>,
}

/// `embed.h`
#[derive(Serialize)]
pub(super) struct Embed<'a> {
    pub switch: &'a Ident,
    pub versions: Vec<Since<String>>,
}

/// `build.rs`, and a part of others.
#[derive(Serialize)]
pub(super) struct Crate {
    pub folder: String,
    pub package: String,
    /// The file's name, between `lib` and its extension.
    pub library: String,
    pub types: &'static [&'static str],
    pub soname: Option<String>,
    /// The file that cargo makes, and its place in a folder of libraries.
    pub built: String,
    pub installed: String,
    pub linux_only: bool,
}

/// `Cargo.toml`
#[derive(Serialize)]
pub(super) struct CargoManifest<'a> {
    #[serde(rename = "crate")]
    pub package: &'a Crate,
    pub dependency: Option<Dependency<'a>>,
}

#[derive(Serialize)]
pub(super) struct Dependency<'a> {
    pub name: &'a str,
    pub package: &'a str,
    pub path: &'a str,
}

/// `schema.toml`
#[derive(Serialize)]
pub(super) struct SchemaCrate<'a> {
    pub name: &'a Ident,
}

/// `workspace.toml`
#[derive(Serialize)]
pub(super) struct Workspace<'a> {
    pub shells: &'a [Crate],
}

/// `README.md`
#[derive(Serialize)]
pub(super) struct Readme<'a> {
    pub name: &'a Ident,
    pub shells: &'a [Crate],
    pub fingerprint: String,
    pub options: Vec<String>,
    pub traced: usize,
    pub has_manifest: bool,
}
