//! What `zetrace run` says when the command has ended.

use std::env;
use std::io::{self, Write};

use anyhow::Result;
use zetrace_format::{Error, Trace};

use super::Options;
use super::child::Ended;
use super::folder::Folder;
use crate::losses;
use crate::read::Reader;
use crate::summary::Summary;
use crate::text::tell;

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
    let path = folder.path.display();
    if !trace.processes.is_empty() {
        let reader = Reader::new(trace, |_| true, |_| true);
        let summary = Summary::gather(&reader)?;
        summary.write_brief(&mut io::stderr().lock())?;
        let so_far = if ended.has_left_processes { "so far " } else { "" };
        tell(format_args!("{so_far}{}; see `zetrace log {path}`", summary.headline()));
    } else if trace.warnings.is_empty() && !ended.has_left_processes {
        explain_silence(options)?;
    }
    if ended.has_left_processes {
        tell(format_args!(
            "the command has left processes that are still running, and their calls go to {path}"
        ));
    }
    Ok(())
}

fn explain_silence(options: &Options) -> io::Result<()> {
    let reasons = [
        (true, "the program does not use Level Zero, or chose another back end"),
        (!options.sim, "the loader found no driver (--sim needs no GPU)"),
        (!options.filter.is_empty(), "--include and --exclude leave out all that it called"),
        (!options.ranks.is_empty(), "no process had one of the ranks of --ranks"),
        (true, "it is static or setuid, or a script cleared LD_PRELOAD or the environment"),
        (true, "it opened the loader with dlmopen, where the loader takes its own tracing layer"),
        (
            env::var_os("ZEL_LIBRARY_PATH").is_some(),
            "it opened the loader with RTLD_DEEPBIND, and ZEL_LIBRARY_PATH led the loader to another tracing layer",
        ),
    ];
    tell("no Level Zero calls were recorded. It may be that");
    for (applies, reason) in reasons {
        if applies {
            writeln!(io::stderr(), "  - {reason}")?;
        }
    }
    Ok(())
}
