//! The layers to record: those of `--api`, and the vendored folders of `--layer`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use zetrace_format::api::{Api, BUILT_IN, parse_schema};
use zetrace_format::schema::Schema;
use zetrace_format::settings::{self, Attachment, KeptSchema};

use crate::system::install::{Install, Part};

/// Of `layer.json`.
const FORMAT: u32 = 1;

pub(crate) struct Layer {
    pub settings: settings::Layer,
    /// For a loader's layer from a folder: the file name of the library that leads the loader to it.
    preload: Option<PathBuf>,
    source: Source,
}

enum Source {
    BuiltIn(&'static Api),
    Folder(Box<Schema<String>>),
}

/// `layer.json`
#[derive(Deserialize)]
struct Description {
    api: String,
    attachment: Attachment,
    library: PathBuf,
    schema: PathBuf,
    soname: Option<String>,
    preload: Option<PathBuf>,
    #[serde(default)]
    fingerprint: String,
}

impl Layer {
    pub fn functions(&self) -> Vec<String> {
        match &self.source {
            Source::BuiltIn(api) => {
                api.schema().functions.into_iter().map(|function| function.name).collect()
            }
            Source::Folder(schema) => schema.functions.iter().map(|function| function.name.clone()).collect(),
        }
    }

    pub(super) fn schema(&self) -> Result<Schema> {
        match &self.source {
            Source::BuiltIn(api) => Ok(api.schema()),
            Source::Folder(named) => {
                let numbered = named.clone().numbered().context("the layer's schema is damaged")?;
                Ok(parse_schema(&serde_json::to_vec(&numbered)?)?)
            }
        }
    }

    /// A layer from an earlier release records, and would leave out in silence what it does not know.
    pub(super) fn require_current_interface(&self) -> Result<()> {
        let library = &self.settings.library;
        ensure!(
            memchr::memmem::find(&fs::read(library)?, b"layergen_recorder_2").is_some(),
            "{} is too old for this: run `layergen update` on its folder, and build it again",
            library.display()
        );
        Ok(())
    }

    /// The library that leads a loader to this layer.
    pub fn preload(&self) -> Result<PathBuf> {
        if let Source::BuiltIn(_) = self.source {
            return Install::find()?.path(Part::Preload);
        }
        let file = self.preload.as_ref().map(|name| self.settings.library.with_file_name(name));
        file.filter(|file| file.exists()).context(
            "the layer has no preload stub: run `layergen update` on its folder, and build all of it",
        )
    }

    fn new(description: Description, library: PathBuf, file: Option<PathBuf>, source: Source) -> Self {
        let Description { api, attachment, fingerprint, preload, .. } = description;
        let schema = Some(KeptSchema { fingerprint, file }).filter(|_| attachment == Attachment::Loader);
        Self { settings: settings::Layer { api, attachment, library, schema }, preload, source }
    }
}

/// A folder's layer takes the place of ours for the same API.
pub(crate) fn choose(apis: &[String], folders: &[PathBuf]) -> Result<Vec<Layer>> {
    let mut layers = Vec::<Layer>::new();
    for folder in folders {
        let layer = vendored(folder)?;
        let api = &layer.settings.api;
        ensure!(!has(&layers, api), "{} is a second layer for the API `{api}`", folder.display());
        layers.push(layer);
    }
    for api in BUILT_IN.iter().filter(|api| apis.iter().any(|name| name == api.name)) {
        if !has(&layers, api.name) {
            let description: Description = serde_json::from_str(api.layer)?;
            let file = description.soname.as_ref().map_or(&*description.library, Path::new);
            let library = Install::find()?.library(file)?;
            layers.push(Layer::new(description, library, None, Source::BuiltIn(api)));
        }
    }
    Ok(layers)
}

fn has(layers: &[Layer], api: &str) -> bool {
    layers.iter().any(|layer| layer.settings.api == api)
}

fn vendored(folder: &Path) -> Result<Layer> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let path = folder.join("layer.json");
    ensure!(
        path.exists(),
        "{} is missing: --layer takes a folder that `layergen gen` wrote. `layergen update` adds the file to an older Level Zero layer",
        path.display()
    );
    let Head { format } = read_json(&path)?;
    ensure!(
        format == FORMAT,
        "{} has format {format}, and this zetrace reads format {FORMAT}",
        path.display()
    );
    let description: Description = read_json(&path)?;
    let Ok(library) = folder.join("target/release").join(&description.library).canonicalize() else {
        bail!("{} has not been built: run `cargo build --release` there", folder.display());
    };
    let file = std::path::absolute(folder.join(&description.schema))?;
    let schema = read_json(&file)?;
    if description.attachment == Attachment::Loader {
        check_loader_layer(&description).with_context(|| format!("cannot record {}", folder.display()))?;
    }
    // A layer for the loader has only its schema's fingerprint.
    let is_loaders = description.attachment == Attachment::Loader;
    let embedded = if is_loaders { description.fingerprint.clone().into_bytes() } else { fs::read(&file)? };
    ensure!(
        is_current(folder, &library, &embedded)?,
        "{} was generated again since it was built: run `cargo build --release` there",
        folder.display()
    );
    Ok(Layer::new(description, library, Some(file), Source::Folder(schema)))
}

/// The loader asks for such a layer by one name.
fn check_loader_layer(description: &Description) -> Result<()> {
    let ours: Description = serde_json::from_str(Api::level_zero().layer)?;
    ensure!(
        (&description.api, &description.soname) == (&ours.api, &ours.soname),
        "it is a layer for another loader than {}'s",
        Api::level_zero().title
    );
    Ok(())
}

/// Whether the library has these bytes in it, and is no older than the sources that cargo lists beside it.
fn is_current(folder: &Path, library: &Path, embedded: &[u8]) -> Result<bool> {
    let (folder, built) = (folder.canonicalize()?, fs::metadata(library)?.modified()?);
    let rule = fs::read_to_string(library.with_extension("d")).unwrap_or_default();
    // The list of a folder that was copied names the original's files.
    let sources = shell_words::split(&rule)
        .unwrap_or_default()
        .into_iter()
        .skip(1)
        .filter(|it| Path::new(it).starts_with(&folder));
    let is_newer =
        |source: String| fs::metadata(source).and_then(|file| file.modified()).is_ok_and(|time| time > built);
    Ok(!sources.into_iter().any(is_newer) && memchr::memmem::find(&fs::read(library)?, embedded).is_some())
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
