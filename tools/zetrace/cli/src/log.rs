//! `zetrace log`: one line for each event.

use std::fs;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::json;
use zetrace_format::note::{CallId, Command, Note, Number, Work};
use zetrace_format::{Call, Event, Outcome, Process, Warning, decode};

use crate::json::{Json, Object};
use crate::losses;
use crate::read::TraceChoice;
use crate::text::{Invocation, Names, Nanoseconds, Printable, Shown, labels};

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
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// One object on each line
    Json,
}

impl Options {
    fn admits(&self, event: &Event<'_>) -> bool {
        match event {
            Event::Call(call) => {
                self.thread.is_none_or(|thread| thread == call.thread)
                    && (!self.errors || matches!(call.outcome(), Outcome::Error | Outcome::Unfinished))
            }
            Event::Note(_) => !self.errors && self.thread.is_none(),
        }
    }
}

pub(crate) fn print(options: &Options) -> anyhow::Result<()> {
    let mut reader = options.source.open()?;
    // Lines that reach the terminal, directly or through a pager, are progress enough.
    reader.shows_progress &= fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file());
    let labels = labels(&reader.trace);
    let mut log =
        Log { out: BufWriter::with_capacity(1 << 16, io::stdout().lock()), names: Names::default() };
    match options.format {
        Format::Text => losses::write_heading(&reader.trace.warnings, &mut log.out)?,
        Format::Json => log.losses_json(&reader.trace.warnings)?,
    }
    let damage = reader.each(|process, event| match (options.format, &event) {
        _ if !options.admits(&event) => Ok(()),
        (Format::Text, Event::Call(call)) => log.call(process, &labels[process.index], call),
        (Format::Text, Event::Note(note)) => log.note(process, &labels[process.index], note),
        (Format::Json, Event::Call(call)) => log.call_json(process, call),
        (Format::Json, Event::Note(note)) => log.note_json(process, note),
    })?;
    if let Format::Json = options.format {
        log.losses_json(&damage)?;
    }
    Ok(log.out.flush()?)
}

struct Log<W> {
    out: W,
    names: Names,
}

impl<W: Write> Log<W> {
    fn time(&mut self, elapsed: u64) -> io::Result<()> {
        write!(self.out, "{:>3}.{:06} ", elapsed / 1_000_000_000, elapsed % 1_000_000_000 / 1_000)
    }

    fn call(&mut self, process: &Process, label: &str, call: &Call<'_>) -> io::Result<()> {
        self.time(process.elapsed(call.start))?;
        let indent = 2 * usize::from(call.depth);
        write!(self.out, "{label}/{} {:indent$}{}", call.thread, "", Invocation(call))?;
        if let Some(result) = call.result() {
            write!(self.out, " = {}", Shown(&result))?;
        }
        match call.duration() {
            Some(duration) => writeln!(self.out, " <{}>", Nanoseconds(duration)),
            None => writeln!(self.out, " <never returned>"),
        }
    }

    fn note(&mut self, process: &Process, label: &str, note: &Note<'_>) -> io::Result<()> {
        let work = match note {
            Note::Work(work) => work,
            Note::Untimed { reason, count } => {
                return writeln!(self.out, "{:10} {label} {count} not timed: {}", "", Printable(reason));
            }
            Note::Message(text) => return writeln!(self.out, "{:10} {label} {}", "", Printable(text)),
        };
        self.time(process.elapsed(work.start))?;
        write!(self.out, "{label} {}: {}", work.queue, Printable(&self.names.of(work.command)))?;
        match work.command {
            Command::Kernel { groups: Some([x, y, z]), .. } => write!(self.out, ", {x}x{y}x{z} groups")?,
            Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } => {
                write!(self.out, ", {bytes} bytes")?
            }
            _ => {}
        }
        for counter in &work.counters {
            write!(self.out, ", {}={}", Printable(counter.name), number(counter.value))?;
        }
        writeln!(self.out, " <{}>", Nanoseconds(work.duration()))
    }

    fn losses_json(&mut self, warnings: &[Warning]) -> io::Result<()> {
        for loss in losses::json(warnings) {
            serde_json::to_writer(&mut self.out, &loss)?;
            writeln!(self.out)?;
        }
        Ok(())
    }

    fn call_json(&mut self, process: &Process, call: &Call<'_>) -> io::Result<()> {
        #[derive(Serialize)]
        struct Body<'a> {
            thread: u32,
            function: &'a str,
            start_ns: u64,
            elapsed_ns: u64,
            duration_ns: Option<u64>,
            arguments: Object<'a>,
            outputs: Object<'a>,
            result: Option<Json<'a>>,
            api: &'a str,
            depth: u8,
            decoded: bool,
        }
        let (arguments, outputs, result) = (call.arguments(), call.outputs(), call.result());
        let body = Body {
            thread: call.thread,
            function: call.name(),
            start_ns: call.start,
            elapsed_ns: process.elapsed(call.start),
            duration_ns: call.duration(),
            arguments: Object(&arguments),
            outputs: Object(&outputs),
            result: result.as_ref().map(Json),
            api: &process.schema.name,
            depth: call.depth,
            decoded: !call.function.traits.stands_in,
        };
        self.line("call", process, body)
    }

    fn note_json(&mut self, process: &Process, note: &Note<'_>) -> io::Result<()> {
        match note {
            Note::Work(work) => self.work_json(process, work),
            Note::Untimed { reason, count } => {
                self.line("untimed", process, json!({ "reason": reason, "count": count }))
            }
            Note::Message(text) => self.line("message", process, json!({ "text": text })),
        }
    }

    fn work_json(&mut self, process: &Process, work: &Work<'_>) -> io::Result<()> {
        let (kind, mut body) = match work.command {
            Command::Kernel { name, groups } => {
                ("kernel", json!({ "symbol": decode(name), "groups": groups }))
            }
            Command::Copy { from, to, bytes } => {
                ("copy", json!({ "from": from.to_string(), "to": to.to_string(), "bytes": bytes }))
            }
            Command::Fill { to, bytes } => ("fill", json!({ "to": to.to_string(), "bytes": bytes })),
        };
        let call = |CallId { thread, function, start }| {
            let function = process.schema.functions.get(usize::from(function)).map(|function| &function.name);
            json!({ "function": function, "thread": thread, "start_ns": start })
        };
        let counters = work.counters.iter();
        body["name"] = self.names.of(work.command).into();
        body["queue"] = work.queue.to_string().into();
        body["start_ns"] = work.start.into();
        body["elapsed_ns"] = process.elapsed(work.start).into();
        body["duration_ns"] = work.duration().into();
        body["appended_by"] = work.appended_by.map(call).into();
        body["counters"] = counters
            .map(|each| json!({ "name": each.name, "unit": each.unit, "value": number(each.value) }))
            .collect();
        self.line(kind, process, body)
    }

    fn line(&mut self, kind: &str, process: &Process, body: impl Serialize) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a, T> {
            r#type: &'a str,
            host: &'a str,
            rank: Option<u32>,
            pid: u32,
            #[serde(flatten)]
            body: T,
        }
        let line = Line { r#type: kind, host: &process.host, rank: process.rank, pid: process.pid, body };
        serde_json::to_writer(&mut self.out, &line)?;
        writeln!(self.out)
    }
}

fn number(value: Number) -> serde_json::Value {
    match value {
        Number::Integer(count) => count.into(),
        Number::Float(ratio) => ratio.into(),
    }
}
