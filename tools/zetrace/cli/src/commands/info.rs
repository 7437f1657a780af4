//! `zetrace info`: how a trace was made.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use serde::Serialize;
use zetrace_format::api::BUILT_IN;
use zetrace_format::origin::{self, Origin};
use zetrace_format::{Ending, Process, Run, Trace};

use crate::read::losses::{self, LossJson, Unstarted};
use crate::read::tell_state;
use crate::show::text::{Format, Printable, labels};

/// Of the JSON output.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder that `zetrace run` wrote, or one file of it
    #[arg(value_name = "DIR")]
    path: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub(crate) fn print(options: &Options) -> anyhow::Result<()> {
    let trace = Trace::open(&options.path)?;
    tell_state(&trace);
    losses::tell_unstarted(&trace.runs);
    let mut out = BufWriter::new(io::stdout().lock());
    match options.format {
        Format::Text => write_text(&trace, &mut out)?,
        Format::Json => write_json(&trace, &mut out)?,
    }
    Ok(out.flush()?)
}

fn write_text(trace: &Trace, out: &mut impl Write) -> io::Result<()> {
    losses::write_heading(&trace.warnings, out)?;
    let mut section = |title: &str, facts: Vec<(&str, String)>| {
        writeln!(out, "{}", Printable(title))?;
        facts.iter().try_for_each(|(name, value)| writeln!(out, "  {name:<10} {}", Printable(value)))
    };
    for run in &trace.runs {
        let ending = match run.ending {
            Ending::Running => "still running".into(),
            Ending::Exited(code) => format!("exited with status {code}"),
            Ending::Killed(signal) => format!("killed by signal {signal}"),
            _ => "not known, since zetrace was killed".into(),
        };
        let mut facts = facts_of(&run.origin);
        facts.extend([("directory", run.directory.clone()), ("ending", ending)]);
        let rank = run.rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
        section(&format!("run{rank} on {}", run.host), facts)?;
    }
    for (process, label) in trace.processes.iter().zip(labels(trace)) {
        let mut facts = process.origin.as_ref().map_or(vec![("program", process.program.clone())], facts_of);
        facts.extend([
            ("API", format!("{} {}", process.schema.name, process.schema.api)),
            ("format", process.version.to_string()),
        ]);
        section(
            &format!("process {label}{}", if process.is_running { ", still running" } else { "" }),
            facts,
        )?;
    }
    Ok(())
}

fn facts_of(origin: &Origin) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("command", shell_words::join(&origin.command)),
        ("options", shell_words::join(flags(&origin.options))),
        ("zetrace", origin.zetrace.clone()),
    ];
    facts.extend(origin.loader.clone().map(|loader| ("loader", loader)));
    facts.retain(|(_, value)| !value.is_empty());
    facts
}

/// The options, as `zetrace run` takes them.
pub(crate) fn flags(options: &origin::Options) -> Vec<String> {
    let mut flags = Vec::new();
    for (flag, is_given) in [
        ("--sim", options.sim),
        ("--device", options.device),
        ("--stacks", options.stacks),
        ("--paused", options.paused),
        ("--fold-polls", options.fold_polls),
    ] {
        if is_given {
            flags.push(flag.into());
        }
    }
    flags.extend(options.fail.iter().flat_map(|request| ["--fail".into(), request.clone()]));
    for layer in &options.layers {
        flags.extend(["--layer".into(), layer.clone()]);
    }
    let ranks = options.ranks.iter().map(|range| match (range.start(), range.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    });
    let apis = BUILT_IN.iter().filter(|api| options.has(api)).map(|api| api.name);
    let apis =
        if apis.clone().count() == BUILT_IN.len() { String::new() } else { Vec::from_iter(apis).join(",") };
    let values = [
        ("--api", apis),
        ("--metrics", options.metrics.clone().unwrap_or_default()),
        ("--include", options.include.join(",")),
        ("--exclude", options.exclude.join(",")),
        ("--ranks", ranks.collect::<Vec<_>>().join(",")),
        ("--max-size", options.max_size.map(|size| size.to_string()).unwrap_or_default()),
    ];
    for (flag, value) in values {
        if !value.is_empty() {
            flags.extend([flag.into(), value]);
        }
    }
    flags
}

#[derive(Serialize)]
struct InfoJson<'a> {
    version: u32,
    losses: Vec<LossJson<'a>>,
    unstarted: Vec<Unstarted>,
    runs: Vec<RunJson<'a>>,
    processes: Vec<ProcessJson<'a>>,
}

#[derive(Serialize)]
struct RunJson<'a> {
    #[serde(flatten)]
    run: &'a Run,
    ending: &'static str,
    status: Option<i32>,
    signal: Option<i32>,
}

#[derive(Serialize)]
struct ProcessJson<'a> {
    host: &'a str,
    rank: Option<u32>,
    pid: u32,
    program: &'a str,
    api: &'a str,
    api_name: &'a str,
    format: u32,
    running: bool,
    #[serde(flatten)]
    origin: Option<&'a Origin>,
}

impl<'a> From<&'a Run> for RunJson<'a> {
    fn from(run: &'a Run) -> Self {
        let (ending, status, signal) = match run.ending {
            Ending::Running => ("running", None, None),
            Ending::Exited(code) => ("exited", Some(code), None),
            Ending::Killed(signal) => ("killed", None, Some(signal)),
            _ => ("unknown", None, None),
        };
        Self { run, ending, status, signal }
    }
}

impl<'a> From<&'a Process> for ProcessJson<'a> {
    fn from(process: &'a Process) -> Self {
        Self {
            host: &process.host,
            rank: process.rank,
            pid: process.pid,
            program: &process.program,
            api: &process.schema.api,
            api_name: &process.schema.name,
            format: process.version,
            running: process.is_running,
            origin: process.origin.as_ref(),
        }
    }
}

fn write_json(trace: &Trace, out: &mut impl Write) -> io::Result<()> {
    let info = InfoJson {
        version: VERSION,
        losses: losses::json(&trace.warnings),
        unstarted: losses::unstarted(&trace.runs),
        runs: trace.runs.iter().map(RunJson::from).collect(),
        processes: trace.processes.iter().map(ProcessJson::from).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &info)?;
    writeln!(out)
}
