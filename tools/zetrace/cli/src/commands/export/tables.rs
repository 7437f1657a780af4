//! Parquet tables: a folder for each table, and in it a file for each process.

use std::io;
use std::path::Path;

use zetrace_format::note::{Command, Work};
use zetrace_format::remark::Repeats;
use zetrace_format::{Call, Outcome, Process, Warning};

use super::columns::Cell::{self, Number, Text};
use super::columns::File;
use crate::commands::summary::device::shape;
use crate::model::names::{Names, queue_name};
use crate::model::parts::{self, Part};
use crate::model::walk::Seen;
use crate::model::{Depth, Effect, Model, Submission};
use crate::read::Reader;
use crate::read::losses::{self, LossJson};
use crate::read::marks::Range;
use crate::show::json::Object;
use crate::show::values::Shown;

pub(super) const TABLES: [&str; 4] = ["calls", "work", "marks", "losses"];

type Row<'a> = Vec<(&'static str, Cell<'a>)>;

#[derive(Default)]
struct CallRow<'a> {
    thread: u32,
    function: &'a str,
    depth: u8,
    outcome: &'a str,
    result: Option<&'a str>,
    arguments: &'a str,
    outputs: &'a str,
    waited_for: Option<&'a str>,
    repeats: Option<u64>,
    is_injected: bool,
}

#[derive(Default)]
struct WorkRow<'a> {
    kind: &'a str,
    name: &'a str,
    queue: &'a str,
    shape: Option<&'a str>,
    bytes: Option<u64>,
    arguments: Option<&'a str>,
    counters: Option<&'a str>,
    /// The thread and the start of the call that submitted it.
    submitted: Option<(u32, u64)>,
}

#[derive(Default)]
struct MarkRow<'a> {
    thread: u32,
    domain: &'a str,
    name: &'a str,
    serial: u64,
}

/// The columns that every table starts with. `start` counts from the trace's beginning.
fn common(process: &Process, start: u64, duration: Option<u64>) -> Row<'_> {
    vec![
        ("host", Text(Some(&process.host))),
        ("rank", Number(process.rank.map(u64::from))),
        ("pid", Number(Some(process.pid.into()))),
        ("api", Text(Some(&process.schema.name))),
        ("unix_ns", Number(Some(process.unix_time(start)))),
        ("duration_ns", Number(duration)),
    ]
}

impl<'a> CallRow<'a> {
    fn after(self, mut row: Row<'a>) -> Row<'a> {
        row.extend([
            ("thread", Number(Some(self.thread.into()))),
            ("function", Text(Some(self.function))),
            ("depth", Number(Some(self.depth.into()))),
            ("outcome", Text(Some(self.outcome))),
            ("result", Text(self.result)),
            ("arguments", Text(Some(self.arguments))),
            ("outputs", Text(Some(self.outputs))),
            ("waited_for", Text(self.waited_for)),
            ("repeats", Number(self.repeats)),
            ("injected", Number(Some(self.is_injected.into()))),
        ]);
        row
    }
}

impl<'a> WorkRow<'a> {
    fn after(self, mut row: Row<'a>) -> Row<'a> {
        row.extend([
            ("kind", Text(Some(self.kind))),
            ("name", Text(Some(self.name))),
            ("queue", Text(Some(self.queue))),
            ("shape", Text(self.shape)),
            ("bytes", Number(self.bytes)),
            ("arguments", Text(self.arguments)),
            ("counters", Text(self.counters)),
            ("thread", Number(self.submitted.map(|(thread, _)| thread.into()))),
            ("submitted_unix_ns", Number(self.submitted.map(|(_, time)| time))),
        ]);
        row
    }
}

impl<'a> MarkRow<'a> {
    fn after(self, mut row: Row<'a>) -> Row<'a> {
        row.extend([
            ("thread", Number(Some(self.thread.into()))),
            ("domain", Text(Some(self.domain))),
            ("name", Text(Some(self.name))),
            ("serial", Number(Some(self.serial))),
        ]);
        row
    }
}

/// The files of one process, in the order of [`TABLES`].
struct Files([File; 3]);

/// `folder` has one for each table. `name` is for the file of losses.
pub(super) fn write(reader: &Reader, folder: &Path, name: &str) -> io::Result<()> {
    let (_, damage) = parts::read(reader, Depth::Work, |part| write_part(reader, part, folder))?;
    write_losses(reader.trace.warnings.iter().chain(&damage), &folder.join(TABLES[3]).join(name))
}

fn write_losses<'a>(warnings: impl Iterator<Item = &'a Warning>, path: &Path) -> io::Result<()> {
    fn row<'a>(loss: &'a LossJson<'a>) -> Row<'a> {
        vec![
            ("host", Text(loss.host)),
            ("rank", Number(loss.rank.map(u64::from))),
            ("pid", Number(loss.pid.map(u64::from))),
            ("what", Text(Some(loss.what))),
            ("count", Number(loss.count)),
            ("cause", Text(Some(loss.cause))),
            ("errno", Number(loss.errno.map(u64::from))),
            ("text", Text(Some(&loss.text))),
        ]
    }
    let mut file = File::create(path.with_extension("parquet"), &row(&LossJson::default()))?;
    for loss in losses::json(warnings) {
        file.add(&row(&loss))?;
    }
    file.finish()
}

fn write_part(reader: &Reader, part: Part<'_, '_>, folder: &Path) -> io::Result<()> {
    let (mut names, mut current) = (Names::default(), None::<(usize, Files)>);
    part.walk(|process: &Process, model: &Model, seen: Seen<'_>| {
        if let Some((_, files)) = current.take_if(|(first, _)| *first != process.first) {
            files.finish()?;
        }
        let (_, files) = match &mut current {
            Some(open) => open,
            None => current
                .insert((process.first, Files::create(folder, &reader.trace.processes[process.first])?)),
        };
        match seen {
            Seen::Call { call, effect, .. } if reader.admits(process, call) => {
                files.call(process, call, effect, &mut names)
            }
            Seen::Work(work, submission) => files.work(process, model, work, submission, &mut names),
            Seen::Repeats(&Repeats { call, count, total, .. }, function) => {
                let (thread, repeats) = (call.thread, Some(count));
                let row = CallRow {
                    thread,
                    function,
                    outcome: "repeats",
                    arguments: "{}",
                    outputs: "{}",
                    repeats,
                    ..CallRow::default()
                };
                files.0[0].add(&row.after(common(process, process.elapsed(call.start), Some(total))))
            }
            Seen::Ends(range) => files.mark(process, range),
            _ => Ok(()),
        }
    })?;
    current.map_or(Ok(()), |(_, files)| files.finish())
}

impl Files {
    fn create(folder: &Path, process: &Process) -> io::Result<Self> {
        let name = process.path.with_extension("parquet");
        let [calls, work, marks, _] =
            TABLES.map(|table| folder.join(table).join(name.file_name().unwrap_or_default()));
        let start = || common(process, 0, None);
        Ok(Self([
            File::create(calls, &CallRow::default().after(start()))?,
            File::create(work, &WorkRow::default().after(start()))?,
            File::create(marks, &MarkRow::default().after(start()))?,
        ]))
    }

    fn finish(self) -> io::Result<()> {
        self.0.into_iter().try_for_each(File::finish)
    }

    fn call(
        &mut self,
        process: &Process,
        call: &Call<'_>,
        effect: &Effect,
        names: &mut Names,
    ) -> io::Result<()> {
        let result = call.status().or(call.result()).map(|result| Shown(&result).to_string());
        let awaited = names.of_awaited(&effect.waited_for);
        let row = CallRow {
            thread: call.thread,
            function: call.name(),
            depth: call.depth,
            outcome: match call.outcome() {
                Outcome::Success => "success",
                Outcome::Notice | Outcome::NotYet => "notice",
                Outcome::Error => "error",
                Outcome::Unfinished => "unfinished",
            },
            result: result.as_deref(),
            arguments: &serde_json::to_string(&Object(&call.arguments()))?,
            outputs: &serde_json::to_string(&Object(&call.outputs()))?,
            waited_for: awaited.as_deref(),
            repeats: None,
            is_injected: call.is_injected,
        };
        self.0[0].add(&row.after(common(process, process.elapsed(call.start), call.duration())))
    }

    fn work(
        &mut self,
        process: &Process,
        model: &Model,
        work: &Work<'_>,
        submission: Option<&Submission>,
        names: &mut Names,
    ) -> io::Result<()> {
        let (kind, bytes) = match work.command {
            Command::Kernel { .. } => ("kernel", None),
            Command::Copy { bytes, .. } => ("copy", bytes),
            Command::Fill { bytes, .. } => ("fill", Some(bytes)),
        };
        let counters =
            serde_json::Value::from_iter(work.counters.iter().map(|it| (it.name, it.value.to_f64())))
                .to_string();
        let (shape, arguments) =
            (shape(work.command), submission.map(|it| names.declared_arguments(&it.command.kernel)));
        let row = WorkRow {
            kind,
            name: &names.of(work.command),
            queue: &queue_name(model, work, submission),
            shape: shape.as_deref(),
            bytes,
            arguments: arguments.as_deref().filter(|text| !text.is_empty()),
            counters: Some(&*counters).filter(|_| !work.counters.is_empty()),
            submitted: submission.map(|it| {
                (it.submitted_by.thread, process.unix_time(process.elapsed(it.submitted_by.start)))
            }),
        };
        self.0[1].add(&row.after(common(process, process.elapsed(work.start), Some(work.duration()))))
    }

    fn mark(&mut self, process: &Process, range: &Range) -> io::Result<()> {
        let row =
            MarkRow { thread: range.thread, domain: &range.domain, name: &range.name, serial: range.serial };
        self.0[2].add(&row.after(common(process, range.start, Some(range.end - range.start))))
    }
}
