//! `zetrace check`: misuses of the API that a trace shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use bytesize::ByteSize;
use clap::ValueEnum;
use serde::Serialize;
use zetrace_format::{Call, Process};

use crate::losses;
use crate::model::faults::{Fault, Rule};
use crate::model::{CallSite, Depth, Hang, Model, Object};
use crate::names::Names;
use crate::parts;
use crate::read::{Reader, TraceChoice};
use crate::stacks::Frame;
use crate::summary::leaks::{Judge, is_damaged, type_name};
use crate::text::{Elapsed, Format, Printable, counted, labels, tell};
use crate::walk::Seen;

/// Of the JSON output.
const VERSION: u32 = 1;
const FOUND: u8 = 1;
const FAILED: u8 = 2;
const FRAMES_SHOWN: usize = 4;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    source: TraceChoice,
    /// Also count as leaks what was left in a context that was itself left to the end
    #[arg(long)]
    all_leaks: bool,
    /// Leave out these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    ignore: Vec<Rule>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Finding {
    rule: Rule,
    text: String,
    /// How often the same functions have broken the rule. The rest describes the first time.
    count: u64,
    /// Of leaks.
    bytes: Option<u64>,
    process: String,
    calls: Vec<Involved>,
    #[serde(skip)]
    file: usize,
}

#[derive(Serialize)]
struct Involved {
    role: &'static str,
    function: String,
    thread: u32,
    elapsed_ns: u64,
    stack: Vec<Frame>,
}

impl Involved {
    fn new(role: &'static str, call: &CallSite, process: &Process) -> Self {
        let (function, stack) =
            (call.function.to_string(), call.stack.as_deref().unwrap_or_default().to_vec());
        Self { role, function, thread: call.thread, elapsed_ns: process.elapsed(call.start), stack }
    }
}

struct Checker<'a> {
    options: &'a Options,
    reader: &'a Reader,
    labels: &'a [String],
    names: Names,
    judge: Judge,
    findings: Vec<Finding>,
    /// Leaks that are no findings.
    left: Vec<Finding>,
    /// The current process's findings, by rule and functions.
    places: HashMap<(Rule, Vec<String>), usize>,
}

pub(crate) fn run(options: &Options) -> ExitCode {
    match check(options) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => FOUND.into(),
        Err(error) => {
            tell(format_args!("{error:#}"));
            FAILED.into()
        }
    }
}

/// Gives the number of findings.
fn check(options: &Options) -> Result<usize> {
    let reader = &options.source.open()?;
    let labels = &labels(&reader.trace);
    let (parts, damage) = parts::read(reader, Depth::Faults, |part| {
        let (names, judge, findings, left, places) = Default::default();
        let mut checker = Checker { options, reader, labels, names, judge, findings, left, places };
        part.walk(|process: &Process, model: &Model, seen: Seen<'_>| {
            match seen {
                Seen::Call { call, effect, stack } => checker.call(process, call, &effect.faults, stack),
                Seen::Hang(hang) => checker.hang(process, hang),
                Seen::Done => checker.end_process(process, model),
                _ => {}
            }
            Ok(())
        })?;
        Ok((checker.findings, checker.left, checker.judge.unchecked))
    })?;
    let (mut findings, mut left, mut unchecked) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (more_findings, more_left, more_unchecked) in parts {
        findings.extend(more_findings);
        left.extend(more_left);
        unchecked.extend(more_unchecked);
    }
    for list in [&mut findings, &mut left] {
        let is_doubtful = |it: &Finding| {
            it.rule != Rule::WrongStype && is_damaged(&damage, &reader.trace.processes[it.file])
        };
        if list.iter().any(is_doubtful) {
            unchecked.insert("of a damaged file, only stypes are checked".into());
        }
        list.retain(|finding| !options.ignore.contains(&finding.rule) && !is_doubtful(finding));
    }
    for reason in &unchecked {
        tell(format_args!("warning: {reason}"));
    }

    let mut out = BufWriter::new(io::stdout().lock());
    let written = match options.format {
        Format::Text => write_text(reader, &findings, &left, &mut out),
        Format::Json => {
            let losses = losses::json(reader.trace.warnings.iter().chain(&damage));
            let report = serde_json::json!({
                "version": VERSION, "losses": losses, "unchecked": unchecked, "findings": findings, "left": left,
            });
            writeln!(out, "{report:#}")
        }
    };
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(findings.len()),
    }
}

impl Checker<'_> {
    fn finding(&self, process: &Process, rule: Rule, text: String, calls: Vec<Involved>) -> Finding {
        Finding {
            rule,
            text,
            count: 1,
            bytes: None,
            process: self.labels[process.index].clone(),
            calls,
            file: process.index,
        }
    }

    fn call(&mut self, process: &Process, call: &Call<'_>, faults: &[Fault], stack: Option<&[Frame]>) {
        self.judge.note(process, call);
        for Fault { rule, text, earlier } in faults.iter().filter(|_| self.reader.admits(process, call)) {
            // An address may have been given to a new object, unseen.
            if *rule != Rule::WrongStype && self.reader.gap_in(process).is_some() {
                continue;
            }
            let site = CallSite {
                function: call.name().into(),
                thread: call.thread,
                start: call.start,
                stack: stack.map(Rc::from),
            };
            let mut calls = vec![Involved::new("in", &site, process)];
            calls.extend(earlier.iter().map(|(role, earlier)| Involved::new(role, earlier, process)));
            let key = (*rule, calls.iter().map(|call| call.function.clone()).collect());
            let place = *self.places.entry(key).or_insert(self.findings.len());
            match self.findings.get_mut(place) {
                Some(known) => known.count += 1,
                None => self.findings.push(self.finding(process, *rule, text.clone(), calls)),
            }
        }
    }

    fn hang(&mut self, process: &Process, hang: &Hang) {
        let Some((event, waiter)) = &hang.orphan else { return };
        let mut calls = vec![Involved::new("in", &hang.wait, process)];
        calls.extend(
            waiter.iter().map(|waiter| Involved::new("blocked since", &waiter.command.appended_by, process)),
        );
        calls.extend(event.birth.made_by.iter().map(|call| Involved::new("event made by", call, process)));
        let text = hang.describe(&mut self.names) + if process.is_running { " so far" } else { "" };
        self.findings.push(self.finding(process, Rule::EndlessWait, text, calls));
    }

    fn end_process(&mut self, process: &Process, model: &Model) {
        self.places.clear();
        if let Some(gap) = self.reader.gap_in(process) {
            self.judge.unchecked.insert(format!("{gap}, so lifetimes and pending work are not checked"));
        } else if model.is_obscured {
            self.judge.unchecked.insert(
                "pending work is not checked after graphs, changed lists or calls without arguments".into(),
            );
        }
        let mut groups = BTreeMap::<_, Vec<&Rc<Object>>>::new();
        for object in self.judge.leaks(self.reader, process, model) {
            let Some(call) = &object.birth.made_by else { continue };
            // Runtimes keep their contexts, and pools in them, for as long as the process lives.
            let is_lost = object.context().is_none_or(|context| context.is_released()) && !process.is_running;
            groups
                .entry((is_lost || self.options.all_leaks, &object.stem, &call.function, &call.stack))
                .or_default()
                .push(object);
        }
        let mut leaks = Vec::new();
        for ((is_lost, ..), objects) in groups {
            let (first, count) = (objects[0], objects.len() as u64);
            let bytes = objects.iter().filter_map(|object| object.birth.bytes).reduce(u64::saturating_add);
            let size = bytes.map(|bytes| format!(", {} in all", ByteSize(bytes))).unwrap_or_default();
            let text =
                format!("{count} {} never released{size}, from {first} on", type_name(process, first.kind));
            let calls = Vec::from_iter(
                first.birth.made_by.iter().map(|call| Involved::new("made by", call, process)),
            );
            leaks.push((is_lost, Finding { count, bytes, ..self.finding(process, Rule::Leak, text, calls) }));
        }
        leaks.sort_by_key(|(_, leak)| std::cmp::Reverse((leak.bytes, leak.count)));
        for (is_lost, leak) in leaks {
            if is_lost { &mut self.findings } else { &mut self.left }.push(leak);
        }
    }
}

fn write_text(
    reader: &Reader,
    findings: &[Finding],
    left: &[Finding],
    out: &mut impl Write,
) -> io::Result<()> {
    losses::write_heading(&reader.trace.warnings, out)?;
    for finding in findings {
        let rule =
            finding.rule.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let times = if finding.count > 1 && finding.rule != Rule::Leak {
            format!(" ({} times)", finding.count)
        } else {
            String::new()
        };
        writeln!(out, "{rule}: {}{times}", Printable(&finding.text))?;
        for call in &finding.calls {
            let (function, time) = (Printable(&call.function), Elapsed(call.elapsed_ns));
            writeln!(out, "  {} {function} at {time}, {}/{}", call.role, finding.process, call.thread)?;
            call.stack.iter().take(FRAMES_SHOWN).try_for_each(|frame| writeln!(out, "      at {frame}"))?;
        }
    }
    if !left.is_empty() {
        writeln!(out, "left in contexts that the program did not end, and no finding without --all-leaks:")?;
    }
    for Finding { text, process, calls, .. } in left {
        writeln!(out, "  {} ({}, {process})", Printable(text), Printable(&calls[0].function))?;
    }
    writeln!(out, "{}", counted(findings.len() as u64, "finding", "s"))
}
