//! The variables that make a loader use our layers, and tell the recorder what to do.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use zetrace_format::schema::{BUILT_IN, Schema};
use zetrace_format::settings::{self, Settings};

use super::Options;
use crate::install::Install;

/// What every rank gets, be it recorded or not.
pub(super) fn choose_driver(command: &mut Command, options: &Options) -> Result<()> {
    if options.sim {
        command.env("ZE_ENABLE_ALT_DRIVERS", Install::find()?.simulator()?);
    }
    Ok(())
}

pub(super) fn add_recorder(command: &mut Command, options: &Options) -> Result<()> {
    preload(command, &Install::find()?.recorder()?)?;
    command.envs([("ZE_ENABLE_TRACING_LAYER", "1"), ("ZEL_ENABLE_LOOKUP_TRACING", "1")]);
    if options.metrics.is_some() {
        command.env("ZET_ENABLE_METRICS", "1");
    }
    // The recorder gives AddressSanitizer this default too, but a program's own defaults hide the recorder's.
    let mut sanitizer = OsString::from("verify_asan_link_order=0:");
    sanitizer.push(env::var_os("ASAN_OPTIONS").unwrap_or_default());
    command.env("ASAN_OPTIONS", sanitizer);

    command.env_remove(settings::FUNCTIONS);
    if !options.filter.is_empty() {
        let schema = Schema::parse(BUILT_IN.as_bytes())?;
        options.filter.check(&[&schema])?;
        let names = schema.functions.iter().map(|function| &*function.name);
        command.env(
            settings::FUNCTIONS,
            names.filter(|name| options.filter.admits(name)).collect::<Vec<_>>().join(","),
        );
    }
    Ok(())
}

pub(super) fn instruct_recorder(command: &mut Command, folder: &Path, instructions: &Settings) -> Result<()> {
    command.env(settings::OUTPUT, std::path::absolute(folder)?);
    command.env(settings::SETTINGS, serde_json::to_string(instructions)?);
    Ok(())
}

/// After what the user preloads, since a sanitiser insists on being first.
fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let has = |byte| library.as_os_str().as_bytes().contains(&byte);
    ensure!(!has(b':'), "{} cannot be preloaded, since its path has a colon", library.display());
    let inherited = |variable| env::var_os(variable).filter(|list| !list.is_empty());
    let joined =
        |lists: [Option<OsString>; 2]| Vec::from_iter(lists.into_iter().flatten()).join(OsStr::new(":"));
    let mut name = library.as_os_str();
    // A space ends a path in `LD_PRELOAD`, but not in `LD_LIBRARY_PATH`.
    if let (true, Some(folder), Some(file)) = (has(b' '), library.parent(), library.file_name()) {
        command.env("LD_LIBRARY_PATH", joined([Some(folder.into()), inherited("LD_LIBRARY_PATH")]));
        name = file;
    }
    command.env("LD_PRELOAD", joined([inherited("LD_PRELOAD"), Some(name.into())]));
    Ok(())
}
