//! `zetrace log`: one line for each event, in the order of time.

mod fold;
mod follow;
mod json;
mod text;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;

use globset::GlobMatcher;
use zetrace_format::{Outcome, Process, Warning};

use self::fold::Folds;
use crate::commands::memo::Memo;
use crate::model::names::Names;
use crate::model::turns::{self, Pass, Turn};
use crate::model::walk::Seen;
use crate::model::{Depth, Effect, Model, Object, Submission};
use crate::read::{Reader, TraceChoice, filter, losses};
use crate::show::text::{labels, tell};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    source: TraceChoice,
    /// Only calls that failed or never returned
    #[arg(long)]
    errors: bool,
    /// Only the calls of this thread
    #[arg(long, value_name = "ID")]
    thread: Option<u32>,
    /// Only what makes, uses or releases this object: a name such as event3, or an address
    #[arg(long, value_name = "NAME")]
    handle: Option<String>,
    /// Of the work on the device, only that with these names, such as '*gemm*,copy*'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = filter::matcher)]
    work: Vec<GlobMatcher>,
    /// Leave out the work on the device
    #[arg(long, conflicts_with = "work")]
    no_work: bool,
    /// Show repeated polls as one line
    #[arg(long)]
    fold: bool,
    /// Show addresses in place of names, and every stype and pNext
    #[arg(long)]
    full: bool,
    /// Go on as the trace grows, until its program ends
    #[arg(short, long)]
    follow: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// One object on each line
    Json,
}

pub(crate) fn print(options: &Options) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let has_met_handle = if options.follow {
        let mut log = Log::new(options, Vec::new());
        follow::follow(&mut log, &mut out)?;
        log.has_met_handle
    } else {
        let mut reader = options.source.open()?;
        // Lines that reach the terminal, directly or through a pager, are progress enough.
        reader.shows_progress &= fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file());
        // A fold reaches from one batch into the next.
        let workers = if options.fold { 1 } else { turns::workers_for(&reader) };
        turns::write(&reader, workers, &mut out, |pass, turn| write_turns(options, &reader, pass, turn))?
            .contains(&true)
    };
    out.flush()?;
    if let Some(name) = options.handle.as_ref().filter(|_| !has_met_handle) {
        tell(format_args!("no call that is shown has an object called `{name}`"));
    }
    Ok(())
}

/// Says whether it has met the object of `--handle`.
fn write_turns(options: &Options, reader: &Reader, pass: Pass<'_, '_>, turn: &mut Turn) -> io::Result<bool> {
    let mut log = Log::new(options, labels(&reader.trace));
    log.losses(&reader.trace.warnings, &mut turn.bytes)?;
    let damage = pass.walk(Depth::Names, |process: &Process, model: &Model, seen: Seen<'_>| match seen {
        Seen::Batch(share) => turn.begin_batch(share),
        _ if turn.is_mine => log.write(reader, process, model, &seen, &mut turn.bytes),
        _ => Ok(()),
    })?;
    log.folds.flush(&mut turn.bytes)?;
    if options.format == Format::Json {
        log.losses(&damage, &mut turn.bytes)?;
    }
    Ok(log.has_met_handle)
}

struct Log<'a> {
    options: &'a Options,
    folds: Folds,
    names: Names,
    memo: Memo,
    /// By process.
    labels: Vec<String>,
    has_met_handle: bool,
}

impl<'a> Log<'a> {
    fn new(options: &'a Options, labels: Vec<String>) -> Self {
        Self {
            options,
            folds: Folds::new(options.format),
            names: Names::default(),
            memo: Memo::default(),
            labels,
            has_met_handle: false,
        }
    }

    fn losses(&self, warnings: &[Warning], out: &mut Vec<u8>) -> io::Result<()> {
        match self.options.format {
            Format::Text => losses::write_heading(warnings, out),
            Format::Json => json::write_losses(warnings, out),
        }
    }

    #[inline(always)]
    fn write(
        &mut self,
        reader: &Reader,
        process: &Process,
        model: &Model,
        seen: &Seen<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        if !self.admits(reader, process, seen) {
            Ok(())
        } else if self.options.fold {
            self.write_folded(process, model, seen, out)
        } else {
            self.write_line(process, model, seen, out)
        }
    }

    fn write_folded(
        &mut self,
        process: &Process,
        model: &Model,
        seen: &Seen<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let mut poll = None;
        if let Seen::Call { call, .. } = seen {
            poll = fold::Poll::of(process, call);
            if self.folds.absorb(out, process, call, poll)? {
                return Ok(());
            }
        }
        let mut line = Vec::new();
        self.write_line(process, model, seen, &mut line)?;
        match (poll, seen) {
            (Some(poll), Seen::Call { call, .. }) => self.folds.begin(out, poll, call, &line),
            _ => self.folds.write(out, &line),
        }
    }

    #[inline(always)]
    fn write_line(
        &mut self,
        process: &Process,
        model: &Model,
        seen: &Seen<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let names = &mut self.names;
        match self.options.format {
            Format::Text => {
                let (label, is_full) = (&self.labels[process.index], self.options.full);
                text::Line { process, model, label, names, memo: &mut self.memo, is_full, out }.write(seen)
            }
            Format::Json => json::Line { process, model, names, out }.write(seen),
        }
    }

    #[inline(always)]
    fn admits(&mut self, reader: &Reader, process: &Process, seen: &Seen<'_>) -> bool {
        let options = self.options;
        let is_of = |thread| options.thread.is_none_or(|wanted| wanted == thread);
        let is_about_calls = options.errors || options.thread.is_some();
        match *seen {
            Seen::Call { call, effect, .. } => {
                let has_failed = matches!(call.outcome(), Outcome::Error | Outcome::Unfinished);
                reader.admits(process, call)
                    && is_of(call.thread)
                    && (has_failed || !options.errors)
                    && (options.handle.is_none() || self.concerns_call(effect))
            }
            Seen::Work(work, submission) => {
                let is_named = options.work.is_empty() || {
                    let name = self.names.of(work.command);
                    options.work.iter().any(|pattern| pattern.is_match(&*name))
                };
                !is_about_calls
                    && !options.no_work
                    && is_named
                    && self.concerns(submission.into_iter().flat_map(objects_of))
            }
            Seen::Begins(range) | Seen::Ends(range) => {
                !options.errors && is_of(range.thread) && options.handle.is_none()
            }
            Seen::Untimed { .. } => !is_about_calls && !options.no_work && options.handle.is_none(),
            Seen::Repeats(repeats, _) => {
                !options.errors && is_of(repeats.call.thread) && options.handle.is_none()
            }
            Seen::Message(_) | Seen::Unwrapped(_) => !is_about_calls,
            Seen::Hang(hang) => is_of(hang.wait.thread) && options.handle.is_none(),
            Seen::Plain(_)
            | Seen::ThreadName(..)
            | Seen::QueueName { .. }
            | Seen::Fault(..)
            | Seen::Batch(_)
            | Seen::Done => false,
        }
    }

    fn concerns_call(&mut self, effect: &Effect) -> bool {
        let submitted = effect.submitted.iter().flat_map(objects_of);
        self.concerns(effect.used.iter().chain(&effect.made).chain(submitted))
    }

    fn concerns<'b>(&mut self, mut objects: impl Iterator<Item = &'b Rc<Object>>) -> bool {
        let Some(wanted) = &self.options.handle else { return true };
        let address = wanted.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let is_met = objects.any(|it| {
            Some(it.address) == address || wanted.starts_with(&*it.stem) && it.to_string() == *wanted
        });
        self.has_met_handle |= is_met;
        is_met
    }
}

fn objects_of(submission: &Submission) -> impl Iterator<Item = &Rc<Object>> {
    submission.command.uses.iter().chain(&submission.command.signal).chain([&submission.queue])
}
