//! The library's entry points, which run the stages in turn.

use std::path::{Path, PathBuf};

use crate::built_in::BuiltIn;
use crate::check::{self, Checked};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::diff::{self, Diff};
use crate::emit::{self, Packaging};
use crate::front::{self, ReadSpec, SpecPlace, lock};
use crate::kept;
use crate::manifest::{Manifest, NamedFolder};
use crate::output::{self, Changes, Destination, Files};
use crate::plan::{Plan, Subset, first_namespace};
use crate::render::Templates;
use crate::syntax::Version;

/// What to generate a layer from.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    pub(crate) spec: SpecPlace,
    pub(crate) manifest: Option<PathBuf>,
    pub(crate) api_version: Option<Version>,
    /// What the release is called, which counts unless a version is asked for.
    pub(crate) release_version: Option<Version>,
    /// What the manifest in the folder that is to be written says now.
    pub(crate) kept_version: Option<Version>,
}

impl Generator {
    /// `spec` is a checkout of the spec, its `scripts/` folder, `cl.xml`, a lock, or the folder of
    /// your own YAML. Without a manifest, the API is Level Zero, Unified Runtime or OpenCL, as the spec shows.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        Self::at(SpecPlace::Disk(spec.into()))
    }

    pub(crate) fn at(spec: SpecPlace) -> Self {
        Self { spec, manifest: None, api_version: None, release_version: None, kept_version: None }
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
        let manifest = Manifest::load(self.manifest.as_deref(), self.spec.built_in())?;
        let mut diagnostics = Diagnostics::default();
        let spec = self.read_spec(&manifest, &mut diagnostics)?;
        check::check(spec.model, &mut diagnostics).map(Spec).ok_or(diagnostics)
    }

    /// Generates, in memory, a folder that builds by itself.
    pub fn generate(&self) -> Result<Output, Diagnostics> {
        self.generate_as(Packaging::Vendored)
    }

    /// The built-in API that the spec looks like.
    #[doc(hidden)]
    pub fn built_in(&self) -> BuiltIn {
        self.spec.built_in()
    }

    /// Generates a part of layergen's own `generated/`.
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
        let Some(folder) = std::env::var_os("OUT_DIR") else {
            let message = "OUT_DIR is not set: `build` is for build scripts";
            return Err(Diagnostic::error(&Origin::Unknown, message).into());
        };
        let output = self.generate_as(Packaging::Module)?;
        for path in &output.inputs {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        for line in output.warnings.to_string().lines() {
            println!("cargo::warning={line}");
        }
        output.write(folder)?;
        Ok(())
    }

    fn read_spec(&self, manifest: &Manifest, diagnostics: &mut Diagnostics) -> Result<ReadSpec, Diagnostic> {
        let asked = self.api_version.or(manifest.layer.api_version);
        front::read_spec(&self.spec, &manifest.api, asked, self.release_version, diagnostics)
    }

    /// Reads the spec, and adds the manifest's YAML.
    pub(crate) fn describe(&self, diagnostics: &mut Diagnostics) -> Result<Option<Description>, Diagnostic> {
        let manifest = Manifest::load(self.manifest.as_deref(), self.spec.built_in())?;
        let spec = self.read_spec(&manifest, diagnostics)?;
        if !diagnostics.has_errors() {
            front::check_belongs(&spec.model.api, &self.spec, &manifest)?;
        }
        let folders = manifest.read_folders(diagnostics);
        let whole = front::add(spec.model.clone(), &folders, &manifest, diagnostics);
        Ok(check::check(whole, diagnostics).map(|whole| Description { manifest, folders, spec, whole }))
    }

    fn generate_as(&self, packaging: Packaging) -> Result<Output, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let Some(Description { manifest, folders, spec, whole }) = self.describe(&mut diagnostics)? else {
            return Err(diagnostics);
        };
        let templates = Templates::load(&folders, &mut diagnostics);
        // What the manifest adds is no part of the lock, so a manifest applies to a lock and to YAML alike.
        let lock = lock::write(&spec.model.api, &whole.layouts);
        let meanings = manifest.meanings(first_namespace(&whole.api), &lock, &mut diagnostics)?;
        let Some(plan) = Plan::new(&whole, &manifest, &meanings, &mut diagnostics) else {
            return Err(diagnostics);
        };
        let mut texts = emit::emit(&plan, packaging, &lock, templates)?;
        if packaging == Packaging::Vendored {
            texts.extend(kept::files(&manifest, &folders, self.version_to_keep(&manifest, &spec)));
        }

        let mut inputs: Vec<_> = folders.into_iter().filter_map(|folder| folder.path).collect();
        if let SpecPlace::Disk(path) = &self.spec {
            inputs.push(path.clone());
        }
        inputs.extend(self.manifest.clone());
        inputs.extend(manifest.meaning.as_ref().map(|source| source.path.clone()));
        let undescribed = plan.schema.functions.iter().filter(|function| function.traits.lacks_meaning);
        Ok(Output {
            files: Files { texts, manifest: self.manifest.clone() },
            lock,
            subset: plan.subset.clone(),
            api_version: whole.api.version,
            traced: plan.traced().count(),
            without_meaning: undescribed.map(|function| function.name.clone()).collect(),
            meaning_fingerprint: manifest.meaning_fingerprint(),
            warnings: diagnostics,
            inputs,
        })
    }

    /// A version that was asked for is an option if it holds the API back, or overrides the manifest's.
    fn version_to_keep(&self, manifest: &Manifest, spec: &ReadSpec) -> Option<Version> {
        let asked = self.api_version?;
        let is_option = match manifest.layer.api_version {
            Some(stated) => stated != asked,
            None => spec.has_newer_versions || self.kept_version == Some(asked),
        };
        if is_option { Some(asked) } else { None }
    }
}

/// All input, read and found sound.
pub(crate) struct Description {
    pub manifest: Manifest,
    pub folders: Vec<NamedFolder>,
    pub spec: ReadSpec,
    /// The spec with what the manifest adds.
    pub whole: Checked,
}

/// A spec that was read and found sound.
#[derive(Debug)]
pub struct Spec(Checked);

impl Spec {
    /// The version that was asked for, or chosen.
    pub fn api_version(&self) -> Version {
        self.0.api.version
    }

    /// What changed from this spec to `newer`.
    pub fn diff(&self, newer: &Self) -> Diff {
        diff::compare(&self.0, &newer.0)
    }
}

/// A layer's files, in memory. They depend on the input alone.
#[derive(Debug)]
pub struct Output {
    pub(crate) files: Files,
    lock: String,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) subset: Subset,
    api_version: Version,
    traced: usize,
    without_meaning: Vec<String>,
    meaning_fingerprint: Option<String>,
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

    /// The traced functions that take a queue, an event or memory, and have no entry in `meaning.toml`.
    pub fn without_meaning(&self) -> &[String] {
        &self.without_meaning
    }

    /// For `upstream.meaning-fingerprint`.
    #[doc(hidden)]
    pub fn meaning_fingerprint(&self) -> Option<&str> {
        self.meaning_fingerprint.as_deref()
    }

    /// What is odd in the input, though no error.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Each file's relative path and text, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.texts.iter().map(|(path, text)| (&**path, &**text))
    }

    /// The spec's model as YAML, from which the same files can be generated again.
    pub fn lock(&self) -> &str {
        &self.lock
    }

    /// Compares the folder with these files, and writes nothing.
    pub fn check(&self, folder: impl AsRef<Path>) -> Result<Changes, Diagnostics> {
        Ok(output::compare(folder.as_ref(), &self.files)?)
    }

    /// Writes what changed and removes what is no longer generated. If a
    /// file that layergen did not write is in the way, it writes nothing.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Changes, Diagnostics> {
        Destination::open(folder.as_ref())?.write(&self.files)
    }
}
