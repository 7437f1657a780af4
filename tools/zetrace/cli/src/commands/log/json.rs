//! The log's lines for programs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use zetrace_format::note::{CallId, Command, Number, Work};
use zetrace_format::remark::Repeats;
use zetrace_format::untimed::Reason;
use zetrace_format::{Call, Process, Warning, decode};

use crate::model::names::{Names, queue_name};
use crate::model::walk::Seen;
use crate::model::{Activity, Effect, Model, Submission};
use crate::read::losses;
use crate::read::losses::unwrapped;
use crate::read::stacks::Frame;
use crate::show::json::{Json, Object};

pub(super) fn write_losses(warnings: &[Warning], out: &mut impl Write) -> io::Result<()> {
    for loss in losses::json(warnings) {
        serde_json::to_writer(&mut *out, &loss)?;
        writeln!(out)?;
    }
    Ok(())
}

pub(super) struct Line<'a> {
    pub process: &'a Process,
    pub model: &'a Model,
    pub names: &'a mut Names,
    pub out: &'a mut Vec<u8>,
}

#[derive(Serialize)]
struct CallJson<'a> {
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    injected: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    objects: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waited_for: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<&'a [Frame]>,
}

impl Line<'_> {
    pub fn write(mut self, seen: &Seen<'_>) -> io::Result<()> {
        match *seen {
            Seen::Call { call, effect, stack } => self.call(call, effect, stack),
            Seen::Work(work, submission) => self.work(work, submission),
            Seen::Untimed { code, reason, count } => self
                .line("untimed", json!({ "code": code.map(Reason::code), "reason": reason, "count": count })),
            Seen::Repeats(&Repeats { call, count, total, end, .. }, name) => {
                let body = json!({
                    "thread": call.thread, "function": name, "start_ns": call.start, "elapsed_ns": self.process.elapsed(call.start),
                    "count": count, "total_ns": total, "span_ns": end.saturating_sub(call.start),
                });
                self.line("repeats", body)
            }
            Seen::Unwrapped(name) => self.line("message", json!({ "text": unwrapped(&[name]) })),
            Seen::Message(text) => self.line("message", json!({ "text": text })),
            Seen::Ends(range) => {
                let body = json!({
                    "thread": range.thread, "domain": range.domain, "name": range.name, "serial": range.serial,
                    "elapsed_ns": range.start, "duration_ns": range.end - range.start,
                });
                self.line("mark", body)
            }
            Seen::Hang(hang) => {
                let body = json!({
                    "thread": hang.wait.thread, "function": &*hang.wait.function, "start_ns": hang.wait.start,
                    "waits_for": self.names.of_all(&hang.stuck),
                    "unsignalled": hang.orphan.as_ref().map(|(event, _)| event.to_string()),
                });
                self.line("hang", body)
            }
            Seen::Begins(_)
            | Seen::Plain(_)
            | Seen::ThreadName(..)
            | Seen::QueueName { .. }
            | Seen::Fault(..)
            | Seen::Batch(_)
            | Seen::Done => Ok(()),
        }
    }

    fn call(&mut self, call: &Call<'_>, effect: &Effect, stack: Option<&[Frame]>) -> io::Result<()> {
        let (arguments, outputs, result) = (call.arguments(), call.outputs(), call.result());
        let launch = effect.command.as_ref().filter(|command| command.activity == Activity::Kernel).map(|command| {
            let (arguments, parameters) = (self.names.arguments(&command.kernel), self.names.parameters(&command.kernel));
            json!({ "name": self.names.of_appended(command), "arguments": arguments, "parameters": parameters })
        });
        let (awaited, objects) =
            (self.names.of_all(&effect.waited_for), effect.used.iter().chain(&effect.made));
        let body = CallJson {
            thread: call.thread,
            function: call.name(),
            start_ns: call.start,
            elapsed_ns: self.process.elapsed(call.start),
            duration_ns: call.duration(),
            arguments: Object(&arguments),
            outputs: Object(&outputs),
            result: result.as_ref().map(Json),
            api: &self.process.schema.name,
            depth: call.depth,
            injected: call.is_injected,
            decoded: !call.function.traits.stands_in,
            objects: objects.map(|object| (object.to_string(), format!("{:#x}", object.address))).collect(),
            launch,
            waited_for: awaited.iter().map(|name| &**name).collect(),
            stack,
        };
        self.line("call", body)
    }

    fn work(&mut self, work: &Work<'_>, submission: Option<&Submission>) -> io::Result<()> {
        let (kind, mut body) = match work.command {
            Command::Kernel { name, groups } => {
                let arguments = submission.map(|it| self.names.arguments(&it.command.kernel));
                let parameters = submission.map(|it| self.names.parameters(&it.command.kernel).to_vec());
                (
                    "kernel",
                    json!({ "symbol": decode(name), "groups": groups, "arguments": arguments, "parameters": parameters }),
                )
            }
            Command::Copy { from, to, bytes } => {
                ("copy", json!({ "from": from.to_string(), "to": to.to_string(), "bytes": bytes }))
            }
            Command::Fill { to, bytes } => ("fill", json!({ "to": to.to_string(), "bytes": bytes })),
        };
        let call = |CallId { thread, function, start }| {
            let function =
                self.process.schema.functions.get(usize::from(function)).map(|function| &function.name);
            json!({ "function": function, "thread": thread, "start_ns": start })
        };
        let counters = work.counters.iter();
        body["name"] = (*self.names.of(work.command)).into();
        body["queue"] = queue_name(self.model, work, submission).into();
        body["queue_address"] = format!("{:#x}", work.queue.address()).into();
        body["start_ns"] = work.start.into();
        body["elapsed_ns"] = self.process.elapsed(work.start).into();
        body["duration_ns"] = work.duration().into();
        body["appended_by"] = work.appended_by.map(call).into();
        body["counters"] = counters
            .map(|each| json!({ "name": each.name, "unit": each.unit, "value": number(each.value) }))
            .collect();
        self.line(kind, body)
    }

    fn line(&mut self, kind: &str, body: impl Serialize) -> io::Result<()> {
        #[derive(Serialize)]
        struct Whole<'a, T> {
            r#type: &'a str,
            host: &'a str,
            rank: Option<u32>,
            pid: u32,
            #[serde(flatten)]
            body: T,
        }
        let Process { host, rank, pid, .. } = self.process;
        serde_json::to_writer(&mut *self.out, &Whole { r#type: kind, host, rank: *rank, pid: *pid, body })?;
        writeln!(self.out)
    }
}

fn number(value: Number) -> serde_json::Value {
    match value {
        Number::Integer(count) => count.into(),
        Number::Float(ratio) => ratio.into(),
    }
}
