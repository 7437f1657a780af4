//! From an input to the model. Whether the model makes sense is for `check`.

mod annotations;
pub(crate) mod lock;
mod oneapi;
mod ranges;
mod registry;
mod releases;
pub(crate) mod yaml;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::built_in::{BuiltIn, namespace_of_lock};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{ApiConfig, ApiSource, FolderKey, Manifest, NamedFolder};
use crate::model::{Api, Unchecked};
use crate::syntax::Version;
use crate::{embedded, source};

/// Where a spec is.
#[derive(Clone, Debug)]
pub(crate) enum SpecPlace {
    /// A folder of YAML, an XML registry or a folder that has one, or a lock.
    Disk(PathBuf),
    /// The lock that the generator carries for this API.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    BuiltIn(BuiltIn),
}

impl SpecPlace {
    fn path(&self) -> PathBuf {
        match self {
            Self::Disk(path) => path.clone(),
            Self::BuiltIn(api) => api.lock().into(),
        }
    }

    /// The API that the spec looks like. What is none of them fails as Level Zero, with advice.
    pub fn built_in(&self) -> BuiltIn {
        let has_registry =
            |api: &BuiltIn| Manifest::load(None, *api).is_ok_and(|it| it.api.registry.is_some());
        let found = match self {
            Self::BuiltIn(api) => Some(*api),
            Self::Disk(path) if registry::find(path).is_some() => {
                BuiltIn::all().iter().copied().find(has_registry)
            }
            Self::Disk(path) => {
                first_namespace(path).and_then(|namespace| BuiltIn::with_namespace(&namespace))
            }
        };
        found.unwrap_or_default()
    }
}

/// As a `config.ini` or a lock has it. Faults are reported when the spec is read.
fn first_namespace(spec: &Path) -> Option<String> {
    if spec.is_dir() {
        return oneapi::first_namespace(spec);
    }
    let lock = source::read(spec, lock::LARGEST).ok()?;
    namespace_of_lock(&lock.text).map(str::to_owned)
}

pub(crate) struct ReadSpec {
    pub model: Unchecked,
    /// Whether the YAML declares a version beyond the model's.
    pub has_newer_versions: bool,
}

/// The API is of the `asked` version. Without one, YAML gives the `usual` version, or else its newest.
pub(crate) fn read_spec(
    place: &SpecPlace,
    config: &ApiConfig,
    asked: Option<Version>,
    usual: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Result<ReadSpec, Diagnostic> {
    let path = place.path();
    let from_lock =
        |api| ReadSpec { model: Unchecked { api, broken: HashSet::new() }, has_newer_versions: false };
    let xml = config.registry.as_ref().zip(registry::find(&path));
    let mut spec = match place {
        SpecPlace::Disk(_) if let Some((registry, file)) = xml => {
            registry::read(&file, config, registry, asked.or(usual), diagnostics)?
        }
        SpecPlace::Disk(_) if path.is_dir() => oneapi::read(&path, config, asked.or(usual), diagnostics)?,
        SpecPlace::Disk(_) => from_lock(lock::read(&path)?),
        SpecPlace::BuiltIn(_) => from_lock(lock::parse(&embedded::source(&path.to_string_lossy()))?),
    };
    let version = spec.model.api.version;
    if let Some(asked) = asked
        && asked != version
    {
        return Err(Diagnostic::error(
            &Origin::path(&path),
            format_args!("the lock holds API {version}, not {asked}"),
        )
        .help("another version needs the spec's YAML: give its folder as the spec"));
    }
    finish(&mut spec.model.api, diagnostics);
    Ok(spec)
}

/// A manifest of one API on the spec of another would give errors in files that the user never saw.
pub(crate) fn check_belongs(api: &Api, place: &SpecPlace, manifest: &Manifest) -> Result<(), Diagnostic> {
    let origin = Origin::path(&place.path());
    if let (SpecPlace::BuiltIn(built_in), Some(namespace)) = (place, &manifest.api.namespace) {
        return Err(Diagnostic::error(
            &origin,
            format_args!("the manifest describes the API `{namespace}`, not {}", built_in.name()),
        ));
    }
    if let (ApiSource::BuiltIn, Some(result)) = (manifest.api_source, manifest.api.result.get_ref().name())
        && api.types.iter().all(|item| item.name != *result)
    {
        return Err(Diagnostic::error(
            &origin,
            format_args!("this is not Level Zero, Unified Runtime or OpenCL: it has no `{result}`"),
        )
        .help("give the manifest that describes this API, with `--manifest`"));
    }
    Ok(())
}

/// The spec with what a manifest adds.
pub(crate) fn add(
    spec: Unchecked,
    folders: &[NamedFolder],
    manifest: &Manifest,
    diagnostics: &mut Diagnostics,
) -> Unchecked {
    let config = &manifest.api;
    let mut whole = oneapi::add(spec, folders, config, diagnostics);
    for lock in folders.iter().filter(|folder| folder.key == FolderKey::Earlier).flat_map(|it| &it.sources) {
        releases::add_earlier(&mut whole.api, lock, diagnostics);
    }
    if let Some(xpti) = &config.xpti {
        let origin = config.origin(&xpti.stand_in);
        releases::add_stand_in(&mut whole.api, xpti.stand_in.get_ref(), config.result.get_ref(), origin);
    }
    annotations::apply(&mut whole.api, manifest, diagnostics);
    finish(&mut whole.api, diagnostics);
    whole
}

/// Sorts whatever has no order in the ABI, so that a diff of the output is the size of the change.
fn finish(api: &mut Api, diagnostics: &mut Diagnostics) {
    ranges::drop_strays(api, diagnostics);
    api.constants.sort_by(|a, b| a.name.cmp(&b.name));
    api.types.sort_by(|a, b| a.name.cmp(&b.name));
    api.functions.sort_by(|a, b| a.name.cmp(&b.name));
}
