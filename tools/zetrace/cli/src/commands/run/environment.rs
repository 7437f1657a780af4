//! The variables that make a loader use our layers, and tell the recorder what to do.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use zetrace_format::settings::{self, Attachment, Settings};

use super::Options;
use super::layers::Layer;
use crate::system::install::Install;

const DISPATCHER: &str = "XPTI_FRAMEWORK_DISPATCHER";
const ITT_COLLECTOR: &str = "INTEL_LIBITTNOTIFY64";

/// What every rank gets, be it recorded or not.
pub(super) fn choose_driver(command: &mut Command, options: &Options) -> Result<()> {
    if options.sim {
        command.env("ZE_ENABLE_ALT_DRIVERS", Install::find()?.simulator()?);
    }
    Ok(())
}

pub(super) fn add_recorder(command: &mut Command, options: &Options, layers: &[Layer]) -> Result<()> {
    let recorder = Install::find()?.recorder()?;
    preload(command, &recorder)?;
    // A program has one collector, and the user's goes first.
    if value(command, ITT_COLLECTOR).is_none() {
        command.env(ITT_COLLECTOR, recorder);
    }
    if options.metrics.is_some() {
        command.env("ZET_ENABLE_METRICS", "1");
    }
    for layer in layers {
        attach(command, layer)?;
    }
    calm_sanitizer(command);

    command.env_remove(settings::FUNCTIONS);
    if !options.filter.is_empty() {
        let mut functions = Vec::from_iter(layers.iter().flat_map(Layer::functions));
        options.filter.check(functions.iter().map(String::as_str))?;
        let is_to_fail = |name: &str| options.fail.iter().any(|request| request.functions.is_match(name));
        functions.retain(|name| options.filter.admits(name) || is_to_fail(name));
        command.env(settings::FUNCTIONS, functions.join(","));
    }
    Ok(())
}

/// The recorder gives AddressSanitizer this default too, but a program's own defaults hide the recorder's.
pub(crate) fn calm_sanitizer(command: &mut Command) {
    let mut sanitizer = OsString::from("verify_asan_link_order=0:");
    sanitizer.push(env::var_os("ASAN_OPTIONS").unwrap_or_default());
    command.env("ASAN_OPTIONS", sanitizer);
}

/// A tool finds the tracer API in a preloaded layer. Level Zero's it gets from the loader.
pub(crate) fn add_tools(command: &mut Command, tools: &[PathBuf], layers: &[Layer]) -> Result<()> {
    for tool in tools {
        let path = tool.canonicalize().with_context(|| format!("cannot find the tool {}", tool.display()))?;
        for layer in layers.iter().filter(|layer| layer.settings.attachment != Attachment::Loader) {
            preload(command, &layer.settings.library)?;
        }
        preload(command, &path)?;
    }
    Ok(())
}

pub(crate) fn attach(command: &mut Command, layer: &Layer) -> Result<()> {
    let library = &layer.settings.library;
    match layer.settings.attachment {
        // The recorder leads the loader to the layer.
        Attachment::Loader => {
            command.envs([("ZE_ENABLE_TRACING_LAYER", "1"), ("ZEL_ENABLE_LOOKUP_TRACING", "1")]);
            Ok(())
        }
        Attachment::Symbols | Attachment::Linked => preload(command, library),
        // The first layer is the nearest to the driver, where other tools do not see the calls that timing makes.
        Attachment::Opencl => add_to_list(command, "OPENCL_LAYERS", ':', library.as_os_str(), End::First),
        Attachment::Xpti => {
            add_to_list(command, "UR_ENABLE_LAYERS", ',', "UR_LAYER_TRACING".as_ref(), End::Last)?;
            // The recorder has another tool's framework take the layer as a subscriber.
            if value(command, DISPATCHER).is_none() {
                command.env(DISPATCHER, library);
            }
            Ok(())
        }
    }
}

pub(super) fn instruct_recorder(command: &mut Command, folder: &Path, instructions: &Settings) -> Result<()> {
    command.env(settings::OUTPUT, std::path::absolute(folder)?);
    command.env(settings::SETTINGS, serde_json::to_string(instructions)?);
    Ok(())
}

/// After what the user preloads, since a sanitiser insists on being first.
pub(crate) fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let mut name = library.as_os_str();
    // A space ends a path in `LD_PRELOAD`, but not in `LD_LIBRARY_PATH`.
    if let (true, Some(folder), Some(file)) =
        (name.as_bytes().contains(&b' '), library.parent(), library.file_name())
    {
        add_to_list(command, "LD_LIBRARY_PATH", ':', folder.as_os_str(), End::First)?;
        name = file;
    }
    add_to_list(command, "LD_PRELOAD", ':', name, End::Last)
}

#[derive(Clone, Copy)]
pub(crate) enum End {
    First,
    Last,
}

pub(crate) fn add_to_list(
    command: &mut Command,
    variable: &str,
    separator: char,
    item: &OsStr,
    end: End,
) -> Result<()> {
    let is_separator = |&byte: &u8| char::from(byte) == separator;
    ensure!(
        !item.as_bytes().iter().any(is_separator),
        "{} cannot stand in {variable}, since its path has a `{separator}`",
        item.display()
    );
    let list = value(command, variable);
    if list
        .as_ref()
        .is_some_and(|list| list.as_bytes().split(is_separator).any(|other| other == item.as_bytes()))
    {
        return Ok(());
    }
    let parts = match end {
        End::First => [Some(item), list.as_deref()],
        End::Last => [list.as_deref(), Some(item)],
    };
    command
        .env(variable, Vec::from_iter(parts.into_iter().flatten()).join(OsStr::new(&separator.to_string())));
    Ok(())
}

/// What the command would get, unless that is empty.
fn value(command: &Command, variable: &str) -> Option<OsString> {
    let changed = command.get_envs().find(|(name, _)| *name == variable);
    changed
        .map_or_else(|| env::var_os(variable), |(_, value)| value.map(OsStr::to_owned))
        .filter(|value| !value.is_empty())
}
