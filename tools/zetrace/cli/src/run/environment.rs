//! The variables that make a loader use our layers, and tell the recorder what to do.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use zetrace_format::schema::{BUILT_IN, Schema};
use zetrace_format::settings;

use super::Options;
use crate::install::Install;
use crate::text::tell;

const VALIDATION: &str = "ZE_ENABLE_VALIDATION_LAYER";
const CHAINED_VALIDATION: &str = "ZEL_CHAIN_VALIDATION_LAYER";

pub(super) fn prepare(command: &mut Command, options: &Options) -> Result<()> {
    let install = Install::find()?;
    preload(command, &install.recorder()?)?;
    command.envs([("ZE_ENABLE_TRACING_LAYER", "1"), ("ZEL_ENABLE_LOOKUP_TRACING", "1"), (VALIDATION, "1")]);
    keep_validation(command);
    if options.sim {
        command.env("ZE_ENABLE_ALT_DRIVERS", install.simulator()?);
    }

    for inherited in [settings::FUNCTIONS, settings::DEVICE, settings::METRICS] {
        command.env_remove(inherited);
    }
    if !options.filter.is_empty() {
        let schema = Schema::parse(BUILT_IN.as_bytes())?;
        options.filter.check(&[&schema])?;
        let names = schema.functions.iter().map(|function| &*function.name);
        command.env(
            settings::FUNCTIONS,
            names.filter(|name| options.filter.admits(name)).collect::<Vec<_>>().join(","),
        );
    }
    if options.device || options.metrics.is_some() {
        command.env(settings::DEVICE, "1");
    }
    if let Some(group) = &options.metrics {
        command.env(settings::METRICS, group).env("ZET_ENABLE_METRICS", "1");
    }
    Ok(())
}

/// After what the user preloads, since a sanitiser insists on being first.
fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let has = |byte| library.as_os_str().as_bytes().contains(&byte);
    ensure!(!has(b':'), "{} cannot be preloaded, since its path has a colon", library.display());
    let mut append = |variable, item: &OsStr| {
        let earlier = env::var_os(variable).filter(|list| !list.is_empty());
        command.env(
            variable,
            earlier.into_iter().chain([item.to_owned()]).collect::<Vec<OsString>>().join(":".as_ref()),
        );
    };
    match (library.parent(), library.file_name()) {
        // A space ends a path in `LD_PRELOAD`, but not in `LD_LIBRARY_PATH`.
        (Some(folder), Some(name)) if has(b' ') => {
            append("LD_LIBRARY_PATH", folder.as_os_str());
            append("LD_PRELOAD", name);
        }
        _ => append("LD_PRELOAD", library.as_os_str()),
    }
    Ok(())
}

/// We take the validation layer's place to see `zet` and `zes` calls, so one that the user wants must go behind us.
fn keep_validation(command: &mut Command) {
    let is_nested = env::var_os(settings::OUTPUT).is_some();
    if env::var_os(VALIDATION).is_none_or(|value| value != "1")
        || env::var_os(CHAINED_VALIDATION).is_some()
        || is_nested
    {
        return;
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let found = env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default())
        .chain(env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib")))
        .chain(["/usr/local/lib", &multiarch, "/usr/lib64", "/usr/lib"].map(PathBuf::from))
        .find_map(|folder| folder.join("libze_validation_layer.so.1").canonicalize().ok());
    match found {
        Some(layer) => _ = command.env(CHAINED_VALIDATION, layer),
        None => tell(format_args!(
            "warning: calls will not be validated unless {CHAINED_VALIDATION} is the layer's path"
        )),
    }
}
