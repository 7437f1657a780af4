//! The layers to record, other than Level Zero's: those of `--api`, and the vendored folders of `--layer`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use ze_tracing::rt;
use zetrace_format::origin::{Api, Options};
use zetrace_format::schema::Schema;

use crate::install::Install;

/// Of `layer.json`.
const FORMAT: u32 = 1;

pub(super) struct Layer {
    api: String,
    pub attachment: Attachment,
    pub library: PathBuf,
    pub functions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Attachment {
    Opencl,
    Xpti,
    Symbols,
}

/// `layer.json`
#[derive(Deserialize)]
struct Description {
    api: String,
    attachment: Attachment,
    library: PathBuf,
    schema: PathBuf,
}

/// A folder's layer takes the place of ours for the same API.
pub(super) fn choose(options: &Options, folders: &[PathBuf]) -> Result<Vec<Layer>> {
    let mut layers = Vec::<Layer>::new();
    for folder in folders {
        let layer = vendored(folder)?;
        let is_taken =
            layer.api == Api::LevelZero.name() || layers.iter().any(|other| other.api == layer.api);
        ensure!(!is_taken, "{} is a second layer for the API `{}`", folder.display(), layer.api);
        layers.push(layer);
    }
    let is_missing =
        |api: Api, layers: &[Layer]| options.has(api) && layers.iter().all(|layer| layer.api != api.name());
    if is_missing(Api::UnifiedRuntime, &layers) {
        let library = Install::find()?.unified_runtime_layer()?;
        layers.push(installed::<ur_tracing::Api>(Api::UnifiedRuntime, Attachment::Xpti, library));
    }
    if is_missing(Api::Opencl, &layers) {
        layers.push(installed::<cl_tracing::Api>(
            Api::Opencl,
            Attachment::Opencl,
            Install::find()?.opencl_layer()?,
        ));
    }
    Ok(layers)
}

fn installed<A: rt::Api>(api: Api, attachment: Attachment, library: PathBuf) -> Layer {
    Layer { api: api.name().into(), attachment, library, functions: functions::<A>() }
}

pub(super) fn functions<A: rt::Api>() -> Vec<String> {
    struct Names(Vec<String>);
    impl rt::Visitor for Names {
        fn visit<F: rt::Function>(&mut self) {
            self.0.push(F::NAME.to_string_lossy().into_owned());
        }
    }
    let mut names = Names(Vec::new());
    A::visit(&mut names);
    names.0
}

fn vendored(folder: &Path) -> Result<Layer> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let path = folder.join("layer.json");
    ensure!(
        path.exists(),
        "{} is missing: --layer takes a folder that `layergen gen` wrote for a C library, OpenCL or Unified Runtime",
        path.display()
    );
    let Head { format } = read_json(&path)?;
    ensure!(
        format == FORMAT,
        "{} has format {format}, and this zetrace reads format {FORMAT}",
        path.display()
    );
    let Description { api, attachment, library, schema } = read_json(&path)?;
    let schema = folder.join(schema);
    let Ok(library) = folder.join("target/release").join(library).canonicalize() else {
        bail!("{} has not been built: run `cargo build --release` there", folder.display());
    };
    let functions =
        read_json::<Schema<String>>(&schema)?.functions.into_iter().map(|function| function.name).collect();
    Ok(Layer { api, attachment, library, functions })
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
