//! Generates tracing layers from the oneAPI spec YAML, or from your own YAML in its dialect.
//!
//! ```text
//! YAML --load--> documents --lower--> model --check, plan--> layer --emit--> files --sync--> folder
//!                                      ^ v
//!                                 api.lock.yml
//! ```
//!
//! To write a self-contained folder:
//!
//! ```no_run
//! let output = layergen::Generator::new("level-zero-spec").generate()?;
//! println!("{}", output.write("vendor/ze_tracing")?.summary());
//! # Ok::<(), layergen::Diagnostics>(())
//! ```
//!
//! From a `build.rs`, see [`Generator::build`].

mod check;
mod diagnostic;
mod diff;
mod embedded;
mod emit;
mod layout;
mod load;
mod lock;
mod lower;
mod manifest;
mod model;
mod names;
mod plan;
mod render;
mod sync;
mod syntax;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use diagnostic::{Diagnostic, Origin};
use emit::Packaging;
use load::{Folder, Loader};
use lower::{Lowering, Slotting};
use manifest::Manifest;
use model::{Api, Namespace};
use render::{Files, Templates};

pub use diagnostic::Diagnostics;
pub use diff::Diff;
pub use sync::Changes;
pub use syntax::Version;

/// What to generate a layer from.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    spec: PathBuf,
    manifest: Option<PathBuf>,
    api_version: Option<Version>,
}

impl Generator {
    /// `spec` is a checkout of the spec, its `scripts/` folder, a lock, or the
    /// folder of your own YAML. Without a manifest, the API is Level Zero.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        Self { spec: spec.into(), manifest: None, api_version: None }
    }

    /// Takes options, or another API's description, from this TOML file.
    pub fn manifest(self, path: impl Into<PathBuf>) -> Self {
        Self { manifest: Some(path.into()), ..self }
    }

    /// Leaves out what is newer. The default is the manifest's version, or else the spec's newest.
    pub fn api_version(self, version: Version) -> Self {
        Self { api_version: Some(version), ..self }
    }

    /// Reads and checks the spec alone.
    pub fn load(&self) -> Result<Spec, Diagnostics> {
        let manifest = Manifest::load(self.manifest.as_deref())?;
        let mut diagnostics = Diagnostics::default();
        let (mut api, broken) = self.lower(&manifest, &mut diagnostics)?;
        check::check(&mut api, &broken, &mut diagnostics);
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(Spec { api }) }
    }

    /// Generates, in memory, a folder that builds by itself.
    pub fn generate(&self) -> Result<Output, Diagnostics> {
        self.generate_as(Packaging::Vendored)
    }

    /// Generates layergen's own `generated/`.
    #[doc(hidden)]
    pub fn generate_in_workspace(&self) -> Result<Output, Diagnostics> {
        self.generate_as(Packaging::Workspace)
    }

    /// For a build script: generates the layer into `OUT_DIR`, and tells cargo when to run again.
    ///
    /// ```no_run
    /// layergen::Generator::new("spec").manifest("layer.toml").build()?;
    /// # Ok::<(), layergen::Diagnostics>(())
    /// ```
    ///
    /// The crate then depends on `layergen-runtime` of the same version, and gets
    /// a module `layer` from `include!(concat!(env!("OUT_DIR"), "/layer.rs"));`.
    pub fn build(&self) -> Result<(), Diagnostics> {
        let unset =
            || Diagnostic::error(&Origin::Unknown, "OUT_DIR is not set: `build` is for build scripts");
        let folder = std::env::var_os("OUT_DIR").ok_or_else(unset)?;
        let output = self.generate_as(Packaging::Module)?;
        output.inputs.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
        output.warnings.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
        output.write(folder).map(drop)
    }

    /// The spec's own model, and the names of the items that were left out of it for errors.
    fn lower(
        &self,
        manifest: &Manifest,
        diagnostics: &mut Diagnostics,
    ) -> Result<(Api, HashSet<String>), Diagnostic> {
        let asked = self.api_version.or(manifest.layer.api_version);
        if !self.spec.is_dir() {
            let api = lock::read(&self.spec)?;
            if let Some(asked) = asked.filter(|&asked| asked != api.version) {
                let error = Diagnostic::error(
                    &Origin::path(&self.spec),
                    format_args!("the lock holds API {}, not {asked}", api.version),
                );
                return Err(error.help("another version needs the spec's YAML: give its folder as the spec"));
            }
            return Ok((api, HashSet::new()));
        }
        let mut loader = Loader { diagnostics, broken: HashSet::new() };
        let sections = loader.spec(&self.spec, manifest.api.namespace.as_ref())?;
        let mut broken = loader.broken;
        let mut api = lower::empty(&sections, &manifest.api, asked);
        Lowering { api: &mut api, description: &manifest.api, diagnostics, broken: &mut broken }
            .add(&sections, Slotting::ByClass);
        if api.functions.is_empty() && !diagnostics.has_errors() {
            return Err(Diagnostic::error(
                &Origin::path(&self.spec),
                format_args!("this is no spec of API {}: it has no function", api.version),
            ));
        }
        Ok((api, broken))
    }

    fn generate_as(&self, packaging: Packaging) -> Result<Output, Diagnostics> {
        let manifest = Manifest::load(self.manifest.as_deref())?;
        let mut diagnostics = Diagnostics::default();
        let (mut api, mut broken) = self.lower(&manifest, &mut diagnostics)?;
        check::check(&mut api, &broken, &mut diagnostics);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let lock = lock::write(&api);

        // What the manifest adds is no part of the lock, so it applies to a lock and to YAML alike.
        let provided = manifest
            .api
            .provided
            .iter()
            .map(|yaml| (manifest.api.folder.join(&yaml.folder), &yaml.namespace));
        let extra = manifest
            .layer
            .extra
            .iter()
            .map(|yaml| (manifest.layer.folder.join(&yaml.folder), &yaml.namespace));
        let additions: Vec<_> = provided.chain(extra).collect();
        let mut loader = Loader { diagnostics: &mut diagnostics, broken };
        let read = |(folder, name): &(Folder, &syntax::Ident)| {
            loader.section(folder, Namespace { name: (*name).clone(), tag: None })
        };
        let sections: Vec<_> = additions.iter().map(read).collect();
        broken = loader.broken;
        Lowering {
            api: &mut api,
            description: &manifest.api,
            diagnostics: &mut diagnostics,
            broken: &mut broken,
        }
        .add(&sections, Slotting::OnlyListed);
        check::check(&mut api, &broken, &mut diagnostics);

        let overrides = manifest.layer.templates.as_ref().map(|folder| manifest.layer.folder.join(folder));
        let templates = Templates::load(overrides.clone(), &mut diagnostics);
        let layer = if diagnostics.has_errors() {
            None
        } else {
            plan::Layer::plan(&api, &manifest, &mut diagnostics)
        };
        let Some(layer) = layer.filter(|_| !diagnostics.has_errors()) else { return Err(diagnostics) };

        let shared = serde_json::json!({
            "api_version": api.version,
            "layergen_version": env!("CARGO_PKG_VERSION"),
            "in_workspace": packaging == Packaging::Workspace,
        });
        let mut files = Files::new(templates, &shared)?;
        emit::emit(&layer, packaging, &lock, &mut files)?;
        let folders =
            additions.into_iter().map(|(folder, _)| folder).chain(overrides).filter_map(Folder::on_disk);
        let inputs = folders.chain([self.spec.clone()]).chain(self.manifest.clone()).collect();
        Ok(Output {
            files: files.finish(),
            lock,
            api_version: api.version,
            traced: layer.traced().count(),
            warnings: diagnostics,
            inputs,
        })
    }
}

/// A spec that was read and found sound.
#[derive(Debug)]
pub struct Spec {
    api: Api,
}

impl Spec {
    /// The version that was asked for, or chosen.
    pub fn api_version(&self) -> Version {
        self.api.version
    }

    /// What changed from this spec to `newer`.
    pub fn diff(&self, newer: &Self) -> Diff {
        diff::compare(&self.api, &newer.api)
    }
}

/// A layer's files, in memory. They depend on the input alone.
#[derive(Debug)]
pub struct Output {
    files: BTreeMap<String, String>,
    lock: String,
    api_version: Version,
    traced: usize,
    warnings: Diagnostics,
    inputs: Vec<PathBuf>,
}

impl Output {
    /// The version that was asked for, or chosen.
    pub fn api_version(&self) -> Version {
        self.api_version
    }

    /// How many functions have a wrapper.
    pub fn traced_functions(&self) -> usize {
        self.traced
    }

    /// What is odd in the input, though no error.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Each file's relative path and text, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (&**path, &**text))
    }

    /// The spec's model as YAML, from which the same files can be generated again.
    pub fn lock(&self) -> &str {
        &self.lock
    }

    /// Compares the folder with these files, and writes nothing.
    pub fn check(&self, folder: impl AsRef<Path>) -> Result<Changes, Diagnostics> {
        Ok(sync::compare(folder.as_ref(), &self.files)?)
    }

    /// Writes what changed and removes what is no longer generated. If a
    /// file that layergen did not write is in the way, it writes nothing.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Changes, Diagnostics> {
        sync::write(folder.as_ref(), &self.files)
    }
}
