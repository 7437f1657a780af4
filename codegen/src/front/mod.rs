//! From an input to the model. Whether the model makes sense is for `check`.

pub(crate) mod lock;
mod oneapi;
mod ranges;
mod yaml;

use std::collections::HashSet;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{Addition, ApiConfig, ApiSource, Manifest};
use crate::model::Api;
use crate::syntax::Version;

/// A model as a front end gives it.
#[derive(Clone)]
pub(crate) struct Unchecked {
    pub api: Api,
    /// The names of items that were left out for errors. Their absence is no second error.
    pub broken: HashSet<String>,
}

/// Reads a folder of YAML or a lock. Without a `version`, the API is the spec's newest.
pub(crate) fn read_spec(
    path: &Path,
    config: &ApiConfig,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Result<Unchecked, Diagnostic> {
    let mut spec = if path.is_dir() {
        oneapi::read(path, config, version, diagnostics)?
    } else {
        Unchecked { api: lock::read(path)?, broken: HashSet::new() }
    };
    if let Some(asked) = version
        && asked != spec.api.version
    {
        let message = format_args!("the lock holds API {}, not {asked}", spec.api.version);
        return Err(Diagnostic::error(&Origin::path(path), message)
            .help("another version needs the spec's YAML: give its folder as the spec"));
    }
    finish(&mut spec.api, diagnostics);
    Ok(spec)
}

/// The built-in manifest is Level Zero's. On another API's lock it would give errors in files that the user never saw.
pub(crate) fn check_is_level_zero(
    spec: &Unchecked,
    path: &Path,
    manifest: &Manifest,
) -> Result<(), Diagnostic> {
    let Some(result) = manifest.api.result.get_ref().name() else { return Ok(()) };
    let is_known = spec.api.types.iter().any(|item| item.name == *result);
    if manifest.api_source != ApiSource::BuiltIn || is_known {
        return Ok(());
    }
    Err(Diagnostic::error(&Origin::path(path), format_args!("this is not Level Zero: it has no `{result}`"))
        .help("give the manifest that describes this API, with `--manifest`"))
}

/// The spec with what a manifest adds.
pub(crate) fn add(
    spec: Unchecked,
    additions: &[Addition],
    config: &ApiConfig,
    diagnostics: &mut Diagnostics,
) -> Unchecked {
    let mut whole = oneapi::add(spec, additions, config, diagnostics);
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
