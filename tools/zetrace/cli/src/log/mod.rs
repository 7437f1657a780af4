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
use crate::model::{Depth, Effect, Model, Object, Submission};
use crate::names::Names;
use crate::read::{Reader, TraceChoice};
use crate::text::tell;
use crate::walk::{Seen, Walk};
use crate::{filter, losses};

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
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let (names, labels, line) = Default::default();
    let mut log =
        Log { options, out: Folds::new(out, options.format), names, labels, line, has_met_handle: false };
    if options.follow {
        follow::follow(&mut log)?;
    } else {
        let mut reader = options.source.open()?;
        // Lines that reach the terminal, directly or through a pager, are progress enough.
        reader.shows_progress &= fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file());
        log.labels = crate::text::labels(&reader.trace);
        log.losses(&reader.trace.warnings)?;
        let damage = Walk::new(Depth::Names)
            .merged(&reader, |process: &Process, model: &Model, seen: Seen<'_>| {
                log.write(&reader, process, model, &seen)
            })?;
        if options.format == Format::Json {
            log.losses(&damage)?;
        }
    }
    log.out.flush()?;
    if let Some(name) = options.handle.as_ref().filter(|_| !log.has_met_handle) {
        tell(format_args!("no call that is shown has an object called `{name}`"));
    }
    Ok(())
}

struct Log<'a, W> {
    options: &'a Options,
    out: Folds<W>,
    names: Names,
    /// By process.
    labels: Vec<String>,
    line: Vec<u8>,
    has_met_handle: bool,
}

impl<W: Write> Log<'_, W> {
    fn losses(&mut self, warnings: &[Warning]) -> io::Result<()> {
        self.line.clear();
        match self.options.format {
            Format::Text => losses::write_heading(warnings, &mut self.line)?,
            Format::Json => json::write_losses(warnings, &mut self.line)?,
        }
        self.out.write(&self.line)
    }

    fn write(
        &mut self,
        reader: &Reader,
        process: &Process,
        model: &Model,
        seen: &Seen<'_>,
    ) -> io::Result<()> {
        if !self.admits(reader, process, seen) {
            return Ok(());
        }
        let mut poll = None;
        if self.options.fold
            && let Seen::Call { call, .. } = seen
        {
            poll = fold::Poll::of(process, model, call);
            if self.out.absorb(process, call, poll)? {
                return Ok(());
            }
        }
        self.line.clear();
        let (names, out) = (&mut self.names, &mut self.line);
        match self.options.format {
            Format::Text => {
                let (label, is_full) = (&self.labels[process.index], self.options.full);
                text::Line { process, model, label, names, is_full, out }.write(seen)?;
            }
            Format::Json => json::Line { process, names, out }.write(seen)?,
        }
        match (poll, seen) {
            (Some(poll), Seen::Call { call, .. }) => self.out.begin(poll, call, &self.line),
            _ => self.out.write(&self.line),
        }
    }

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
                    && self.concerns_call(effect)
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
            Seen::Message(_) => !is_about_calls,
            Seen::Hang(hang) => is_of(hang.wait.thread) && options.handle.is_none(),
            Seen::ThreadName(..) | Seen::QueueName(..) | Seen::Done => false,
        }
    }

    fn concerns_call(&mut self, effect: &Effect) -> bool {
        let submitted = effect.submitted.iter().flat_map(objects_of);
        self.concerns(effect.used.iter().chain(&effect.made).chain(submitted))
    }

    fn concerns<'a>(&mut self, mut objects: impl Iterator<Item = &'a Rc<Object>>) -> bool {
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
