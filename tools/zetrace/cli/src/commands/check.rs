//! `zetrace check`: misuses of the API that a trace shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use bytesize::ByteSize;
use clap::ValueEnum;
use serde::Serialize;
use zetrace_format::loss::{Cause, Loss};
use zetrace_format::{Call, Process, Warning};

use crate::model::leaks::{self, is_damaged, type_name};
use crate::model::names::Names;
use crate::model::walk::Seen;
use crate::model::{CallSite, Depth, Doubt, Fault, Hang, Model, Object, Rule, parts};
use crate::read::stacks::Frame;
use crate::read::{Reader, TraceChoice, losses};
use crate::show::text::{Elapsed, Format, Printable, counted, labels, tell};

/// Of the JSON output.
const VERSION: u32 = 1;
const FOUND: u8 = 1;
const FAILED: u8 = 2;
const COULD_NOT_CHECK: u8 = 3;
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
    /// Whether it rests on what `import` has guessed of a function.
    guess: bool,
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
    doubts: BTreeSet<Doubt>,
    has_calls: bool,
    findings: Vec<Finding>,
    /// Leaks that are no findings.
    left: Vec<Finding>,
    /// The current process's findings, by rule and functions.
    places: HashMap<(Rule, Vec<String>), usize>,
}

pub(crate) fn run(options: &Options) -> ExitCode {
    match check(options) {
        Ok(status) => status,
        Err(error) => {
            tell(format_args!("{error:#}"));
            FAILED.into()
        }
    }
}

fn check(options: &Options) -> Result<ExitCode> {
    let reader = &options.source.open()?;
    let labels = &labels(&reader.trace);
    let (parts, damage) = parts::read(reader, Depth::Faults, |part| {
        let (names, doubts, has_calls, findings, left, places) = Default::default();
        let mut checker =
            Checker { options, reader, labels, names, doubts, has_calls, findings, left, places };
        part.walk(|process: &Process, model: &Model, seen: Seen<'_>| {
            match seen {
                Seen::Call { call, effect, stack } => {
                    checker.call(process, model, call, &effect.faults, stack)
                }
                Seen::Fault(call, fault) if reader.admits_earlier(process, &call.function, call.start) => {
                    checker.fault(process, call, fault)
                }
                Seen::Hang(hang) => checker.hang(process, hang),
                Seen::Done => checker.end_process(process, model),
                _ => {}
            }
            Ok(())
        })?;
        Ok((checker.findings, checker.left, checker.doubts, checker.has_calls))
    })?;
    let (mut findings, mut left, mut doubts) = (Vec::new(), Vec::new(), BTreeSet::new());
    doubts.extend(parts.iter().all(|(.., has_calls)| !has_calls).then_some(Doubt::NoCalls));
    for loss in
        reader.trace.warnings.iter().chain(&damage).filter_map(Warning::loss).filter(Loss::may_be_calls)
    {
        doubts.insert(if loss.cause == Cause::Damage { Doubt::Damaged } else { Doubt::LostCalls });
    }
    for (more_findings, more_left, more_doubts, _) in parts {
        findings.extend(more_findings);
        left.extend(more_left);
        doubts.extend(more_doubts);
    }
    for list in [&mut findings, &mut left] {
        let is_doubtful = |it: &Finding| {
            it.rule != Rule::WrongStype && is_damaged(&damage, &reader.trace.processes[it.file])
        };
        list.retain(|finding| !options.ignore.contains(&finding.rule) && !is_doubtful(finding));
    }
    let rules = Rule::value_variants().iter().filter(|rule| !options.ignore.contains(rule));
    doubts.retain(|doubt| rules.clone().any(|&rule| doubt.hides(rule)));
    let unchecked = Vec::from_iter(doubts.iter().map(Doubt::to_string));
    for reason in &unchecked {
        tell(format_args!("warning: {reason}"));
    }

    let mut out = BufWriter::new(io::stdout().lock());
    let written = match options.format {
        Format::Text => write_text(reader, &findings, &left, unchecked.is_empty(), &mut out),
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
        _ if findings.iter().any(|finding| !finding.guess) => Ok(FOUND.into()),
        _ if !unchecked.is_empty() => Ok(COULD_NOT_CHECK.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

impl Checker<'_> {
    fn finding(&self, process: &Process, rule: Rule, text: String, calls: Vec<Involved>) -> Finding {
        let mut guessed = process.schema.functions.iter().filter(|it| it.meaning.guesses_life);
        Finding {
            guess: guessed.any(|function| calls.iter().any(|call| call.function == function.name)),
            rule,
            text,
            count: 1,
            bytes: None,
            process: self.labels[process.index].clone(),
            calls,
            file: process.index,
        }
    }

    fn call(
        &mut self,
        process: &Process,
        model: &Model,
        call: &Call<'_>,
        faults: &[Fault],
        stack: Option<&[Frame]>,
    ) {
        self.has_calls = true;
        for fault in
            faults.iter().filter(|fault| self.reader.admits(process, call) && !model.is_misled(fault.rule))
        {
            let site = CallSite {
                function: call.name().into(),
                thread: call.thread,
                start: call.start,
                stack: stack.map(Rc::from),
            };
            self.fault(process, &site, fault);
        }
    }

    fn fault(&mut self, process: &Process, site: &CallSite, Fault { rule, text, earlier }: &Fault) {
        let mut calls = vec![Involved::new("in", site, process)];
        calls.extend(earlier.iter().map(|(role, earlier)| Involved::new(role, earlier, process)));
        let key = (*rule, calls.iter().map(|call| call.function.clone()).collect());
        let place = *self.places.entry(key).or_insert(self.findings.len());
        match self.findings.get_mut(place) {
            Some(known) => known.count += 1,
            None => self.findings.push(self.finding(process, *rule, text.clone(), calls)),
        }
    }

    fn hang(&mut self, process: &Process, hang: &Hang) {
        let Some((event, waiter)) = &hang.orphan else { return };
        let mut calls = vec![Involved::new("in", &hang.wait, process)];
        calls.extend(
            waiter.iter().map(|waiter| Involved::new("blocked since", &waiter.command.appended_by, process)),
        );
        calls.extend(event.birth.made_by.iter().map(|call| Involved::new("event made by", call, process)));
        let text = self.names.of_hang(hang) + if process.is_running { " so far" } else { "" };
        self.findings.push(self.finding(process, Rule::EndlessWait, text, calls));
    }

    fn end_process(&mut self, process: &Process, model: &Model) {
        self.places.clear();
        self.doubts
            .extend(model.doubts.iter().cloned().chain(process.is_running.then_some(Doubt::StillRunning)));
        if model.is_misled(Rule::Leak) {
            return;
        }
        let mut groups = BTreeMap::<_, Vec<&Rc<Object>>>::new();
        for object in leaks::find(self.reader, process, model, &mut BTreeSet::new()) {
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
    is_complete: bool,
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
        let guess = if finding.guess { ", by a guess" } else { "" };
        writeln!(out, "{rule}{guess}: {}{times}", Printable(&finding.text))?;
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
    let limit = if is_complete { "" } else { ", but not every rule could be checked" };
    writeln!(out, "{}{limit}", counted(findings.len() as u64, "finding", "s"))
}
