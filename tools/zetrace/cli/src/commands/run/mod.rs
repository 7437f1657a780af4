//! `zetrace run`: starts a command with the recorder in it, and reports when it has ended.

mod child;
pub(crate) mod environment;
mod failures;
mod folder;
mod inherited;
pub(crate) mod layers;
mod report;
mod run_file;
mod signals;
mod violations;
pub(crate) mod witness;

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser};
use zetrace_format::api::BUILT_IN;
use zetrace_format::launcher::{Job, Task};
use zetrace_format::origin::{self, Origin};
use zetrace_format::settings::{Attachment, Settings};
use zetrace_format::{Run, decode};

use self::child::{Ended, UserSignals};
use self::folder::Folder;
use self::layers::Layer;
use self::violations::Violations;
use crate::read::filter::Filter;
use crate::show::text::tell;
use crate::system::draft;

/// The statuses of `env` and `timeout`, for when there is none from the command.
pub(crate) const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder to write [default: the first free one of zetrace-1, zetrace-2, ...]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The APIs to record, between commas [default: all]
    #[arg(long, value_name = "APIS", value_delimiter = ',', value_parser = api_choices())]
    api: Vec<String>,
    /// Also record the layer in this folder, which `layergen gen` wrote and cargo has built
    #[arg(long, value_name = "DIR")]
    layer: Vec<PathBuf>,
    /// Use the simulated driver in place of a GPU
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    filter: Filter,
    /// Also time kernels, copies and fills on the device
    #[arg(long)]
    device: bool,
    /// Also read this group's counters around each kernel; implies --device
    #[arg(long, value_name = "GROUP")]
    metrics: Option<String>,
    /// Also record where errors, allocations and long waits were called from
    #[arg(long)]
    stacks: bool,
    /// Only count a poll that repeats an earlier one with the same answer
    #[arg(long)]
    fold_polls: bool,
    /// Record only after ITT's resume or SIGUSR1 to zetrace, and until ITT's pause or SIGUSR2
    #[arg(long)]
    paused: bool,
    /// Make calls fail without reaching the driver: all, or the Nth of each process. FUNCTION is a pattern
    #[arg(long, value_name = "FUNCTION=CODE[@N]")]
    fail: Vec<failures::Request>,
    /// Also preload this library of your own, for its tracers
    #[arg(long, value_name = "LIBRARY")]
    tool: Vec<PathBuf>,
    /// Record only these ranks of a job, such as 0,8-15
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_ranks)]
    ranks: Vec<RangeInclusive<u32>>,
    /// Stop recording when the trace has this size, such as 500MB or 2GiB, and count the rest
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

const ALL_APIS: &str = "all";

pub(crate) fn api_choices() -> PossibleValuesParser {
    let apis = BUILT_IN.iter().map(|api| PossibleValue::new(api.name).help(api.title));
    PossibleValuesParser::new(apis.chain([PossibleValue::new(ALL_APIS)]))
}

/// The names that `--api` stands for.
pub(crate) fn chosen_apis(choices: &[String], default: &str) -> Vec<String> {
    let has =
        |name: &str| choices.iter().any(|choice| choice == name) || choices.is_empty() && default == name;
    BUILT_IN.iter().map(|api| api.name).filter(|name| has(name) || has(ALL_APIS)).map(String::from).collect()
}

fn parse_ranks(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give a rank such as 3, or a range such as 8-15".into()),
    }
}

pub(crate) fn run(options: &Options) -> ExitCode {
    inherited::change();
    let status = match trace(options) {
        Ok(Ok(ended)) => ended.status,
        Ok(Err(error)) => return cannot_run(&options.command[0], &error),
        Err(error) => {
            tell(format_args!("{error:#}"));
            return OWN_FAILURE.into();
        }
    };
    // A shell takes any exit to mean that the program dealt with Ctrl-C, and goes on with its loop.
    if status.signal() == Some(libc::SIGINT) {
        signals::suffer(libc::SIGINT);
    }
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(OWN_FAILURE, |code| code as u8).into()
}

pub(crate) fn cannot_run(program: &OsStr, error: &io::Error) -> ExitCode {
    tell(format_args!("cannot run {}: {error}", program.display()));
    if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }.into()
}

/// The outer error is zetrace's own, and the inner one is from starting the command.
fn trace(options: &Options) -> Result<io::Result<Ended>> {
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    environment::choose_driver(&mut command, options)?;
    let task = Task::current();
    let job = task.as_ref().and_then(|task| task.job.as_ref());
    let run = describe_run(options, task.as_ref());
    let user_signals = |file| if options.paused { UserSignals::Switch(file) } else { UserSignals::Forward };
    if job.is_some() && !run.origin.options.records(run.rank) {
        return Ok(child::run(command, user_signals(None)));
    }

    let layers = layers::choose(&run.origin.options.apis, &options.layer)?;
    ensure!(
        options.metrics.is_none()
            || layers.iter().any(|layer| layer.settings.attachment == Attachment::Loader),
        "--metrics reads Level Zero's counters: add `ze` to --api"
    );
    let failures = failures::resolve(&options.fail, &layers)?;
    environment::add_recorder(&mut command, options, &layers)?;
    environment::add_tools(&mut command, &options.tool, &layers)?;
    let folder = draft::uninterrupted(|| Folder::claim(options.output.as_deref(), task.as_ref(), &run))?;
    let mut settings = settings(&run, &folder, job, layers);
    settings.failures = failures;
    environment::instruct_recorder(&mut command, &folder.path, &settings)?;
    let shows_violations = options.sim && !options.quiet && job.is_none();
    let violations = if shows_violations { Some(Violations::collect(&mut command)?) } else { None };

    let outcome = child::run(command, user_signals(folder.run_file.as_ref()));
    if let Ok(ended) = &outcome {
        if let Err(error) = conclude(&folder, ended, job, options) {
            tell(format_args!("{error:#}"));
        }
        if let Some(violations) = violations {
            violations.tell();
        }
    }
    if job.is_none() && !outcome.as_ref().is_ok_and(|ended| ended.has_left_processes) {
        folder.release_if_empty();
    }
    Ok(outcome)
}

fn conclude(folder: &Folder, ended: &Ended, job: Option<&Job>, options: &Options) -> Result<()> {
    if let Some(signal) = ended.status.signal() {
        tell(format_args!("{} was killed by signal {signal}", options.command[0].display()));
    }
    if let Some(file) = &folder.run_file {
        file.record_ending(ended.status)?;
    }
    if job.is_some() {
        report::own_losses(folder);
        return Ok(());
    }
    report::whole(folder, ended, options)
}

fn describe_run(options: &Options, task: Option<&Task>) -> Run {
    let text = |word: &OsStr| decode(word.as_bytes()).into_owned();
    let mut stored = origin::Options::default();
    options.filter.store_in(&mut stored);
    stored.apis = chosen_apis(&options.api, ALL_APIS);
    stored.fail = options.fail.iter().map(|request| request.text.clone()).collect();
    stored.layers = options.layer.iter().map(|folder| text(folder.as_os_str())).collect();
    stored.device = options.device || options.metrics.is_some();
    stored.metrics = options.metrics.clone();
    (stored.sim, stored.stacks, stored.paused) = (options.sim, options.stacks, options.paused);
    stored.fold_polls = options.fold_polls;
    stored.ranks = options.ranks.clone();
    stored.max_size = options.max_size.map(|size| size.as_u64());

    let mut run =
        Run::new(Origin::new(options.command.iter().map(|word| text(word)).collect(), stored, None));
    run.host = text(&nix::unistd::gethostname().unwrap_or_default());
    run.rank = task.map(|task| task.rank);
    run.directory = text(env::current_dir().unwrap_or_default().as_os_str());
    run
}

fn settings(run: &Run, folder: &Folder, job: Option<&Job>, layers: Vec<Layer>) -> Settings {
    let options = &run.origin.options;
    // Ranks on different hosts share no memory, so each gets an equal part, if their number is known.
    let size = job.and_then(|job| job.size).unwrap_or(1);
    let recorded_ranks = (0..size).filter(|&rank| options.records(Some(rank))).count().max(1);
    let name = folder.run_file.as_ref().and_then(|file| file.path.file_name()).unwrap_or_default();

    let mut settings = Settings::default();
    settings.options = options.clone();
    settings.layers = layers.into_iter().map(|layer| layer.settings).collect();
    settings.run_file = name.to_string_lossy().into_owned();
    settings.size_limit = options.max_size.map(|limit| limit / recorded_ranks as u64);
    settings.size_file = folder.share_size(job, options.max_size);
    settings.disk_reserve = folder.disk_reserve();
    settings
}
