//! The library's entry points, which run the stages in turn.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::check::{self, Checked};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::diff::{self, Diff};
use crate::emit::{self, Packaging};
use crate::front::{self, Unchecked, lock};
use crate::manifest::Manifest;
use crate::output::{self, Changes};
use crate::plan::Plan;
use crate::render::Templates;
use crate::syntax::Version;

/// What to generate a layer from.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    pub(crate) spec: PathBuf,
    pub(crate) manifest: Option<PathBuf>,
    pub(crate) api_version: Option<Version>,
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
        let spec = self.read_spec(&manifest, &mut diagnostics)?;
        check::check(spec, &mut diagnostics).map(Spec).ok_or(diagnostics)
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

    fn read_spec(&self, manifest: &Manifest, diagnostics: &mut Diagnostics) -> Result<Unchecked, Diagnostic> {
        let version = self.api_version.or(manifest.layer.api_version);
        front::read_spec(&self.spec, &manifest.api, version, diagnostics)
    }

    fn generate_as(&self, packaging: Packaging) -> Result<Output, Diagnostics> {
        let manifest = Manifest::load(self.manifest.as_deref())?;
        let mut diagnostics = Diagnostics::default();
        let spec = self.read_spec(&manifest, &mut diagnostics)?;
        if !diagnostics.has_errors() {
            front::check_is_level_zero(&spec, &self.spec, &manifest)?;
        }
        let additions = manifest.additions(&mut diagnostics);
        let overrides = manifest.template_overrides(&mut diagnostics);
        let templates = Templates::load(&overrides, &mut diagnostics);

        let whole = front::add(spec.clone(), &additions, &manifest.api, &mut diagnostics);
        let Some(checked) = check::check(whole, &mut diagnostics) else { return Err(diagnostics) };
        let Some(plan) = Plan::new(&checked, &manifest, &mut diagnostics) else { return Err(diagnostics) };
        // What the manifest adds is no part of the lock, so a manifest applies to a lock and to YAML alike.
        let lock = lock::write(&spec.api, &checked.layouts);
        let files = emit::emit(&plan, packaging, &lock, templates)?;

        let mut inputs = manifest.folders_on_disk();
        inputs.push(self.spec.clone());
        inputs.extend(self.manifest.clone());
        let traced = plan.traced().count();
        Ok(Output { files, lock, api_version: checked.api.version, traced, warnings: diagnostics, inputs })
    }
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
        Ok(output::compare(folder.as_ref(), &self.files)?)
    }

    /// Writes what changed and removes what is no longer generated. If a
    /// file that layergen did not write is in the way, it writes nothing.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Changes, Diagnostics> {
        output::write(folder.as_ref(), &self.files)
    }
}
