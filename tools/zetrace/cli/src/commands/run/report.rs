//! What `zetrace run` says when the command has ended.

use std::env;
use std::io::{self, Write};

use anyhow::Result;
use zetrace_format::api::{Api, BUILT_IN};
use zetrace_format::{Error, Trace, origin};

use super::Options;
use super::child::Ended;
use super::folder::Folder;
use crate::commands::summary::Summary;
use crate::read::{Choice, Reader, losses};
use crate::show::table;
use crate::show::text::tell;

/// Of each table.
const ROWS: usize = 10;

/// For one rank of many: the others may still be writing, and a summary from each would be noise.
pub(super) fn own_losses(folder: &Folder) {
    if let Some(file) = &folder.run_file {
        losses::tell_all(&file.losses());
    }
}

/// Losses are told even with `--quiet`.
pub(super) fn whole(folder: &Folder, ended: &Ended, options: &Options) -> Result<()> {
    let trace = match Trace::open(&folder.path) {
        Ok(trace) => trace,
        Err(error @ Error::Empty(_)) if folder.run_file.is_none() => return Err(error.into()),
        Err(error) => {
            own_losses(folder);
            return Err(anyhow::Error::from(error).context("the trace is gone"));
        }
    };
    losses::tell_all(&trace.warnings);
    if options.quiet {
        return Ok(());
    }
    losses::tell_unstarted(&trace.runs);
    let path = folder.path.display();
    let (recorded, unrecorded) = trace
        .runs
        .first()
        .map(|run| (run.origin.options.clone(), run.unrecorded_apis.clone()))
        .unwrap_or_default();
    if !trace.processes.is_empty() {
        let reader = Reader::new(trace, &Choice::default());
        let summary = Summary::gather(&reader, None)?;
        summary.write_text(ROWS, table::width_of(io::stderr()), &mut io::stderr().lock())?;
        if summary.has_launches && !recorded.device {
            tell("the program launched kernels, which `--device` would time");
        }
        let so_far = if ended.has_left_processes { "so far " } else { "" };
        tell(format_args!("{so_far}{}; see `zetrace log {path}`", summary.headline()));
    } else if trace.warnings.is_empty() && !ended.has_left_processes {
        explain_silence(options, &recorded)?;
    }
    if !unrecorded.is_empty() {
        let titles = Vec::from_iter(unrecorded.iter().map(|api| api.title)).join(" and ");
        let wanted = BUILT_IN
            .iter()
            .filter(|api| recorded.has(api) || unrecorded.iter().any(|it| it.name == api.name));
        let names = Vec::from_iter(wanted.map(|api| api.name));
        let option = if names.len() == BUILT_IN.len() { super::ALL_APIS.into() } else { names.join(",") };
        tell(format_args!("the program also loaded {titles}, which `--api {option}` would record"));
    }
    if ended.has_left_processes {
        tell(format_args!(
            "the command has left processes that are still running, and their calls go to {path}"
        ));
    }
    Ok(())
}

fn explain_silence(options: &Options, recorded: &origin::Options) -> io::Result<()> {
    let has_level_zero = recorded.has(Api::level_zero()) && options.layer.is_empty();
    let apis = Vec::from_iter(BUILT_IN.iter().filter(|api| recorded.has(api)).map(|api| api.title));
    let what = match apis.split_last() {
        _ if !options.layer.is_empty() => "library".into(),
        Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
        _ => apis.concat(),
    };
    let unused = match options.layer[..] {
        [] => format!("the program does not use {what}, or chose another back end"),
        _ => "the program does not use that library, or has it linked in statically".into(),
    };
    let reasons = [
        (true, &*unused),
        (has_level_zero && !options.sim, "the loader found no driver (--sim needs no GPU)"),
        (!options.filter.is_empty(), "--include and --exclude leave out all that it called"),
        (!options.ranks.is_empty(), "no process had one of the ranks of --ranks"),
        (true, "it is static or setuid"),
        (
            has_level_zero && env::var_os("ZEL_LIBRARY_PATH").is_some(),
            "it opened the loader with RTLD_DEEPBIND, and ZEL_LIBRARY_PATH led the loader to another tracing layer",
        ),
    ];
    tell(format_args!("no {what} calls were recorded. It may be that"));
    for (applies, reason) in reasons {
        if applies {
            writeln!(io::stderr(), "  - {reason}")?;
        }
    }
    Ok(())
}
