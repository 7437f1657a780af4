//! Reads events in the order of time, and gives each with what the earlier ones tell about it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use zetrace_format::note::{Note, Queue, Work};
use zetrace_format::remark::{Edge, Mark, Remark, Repeats};
use zetrace_format::untimed::Reason;
use zetrace_format::{Call, Calls, Entry, Events, Process, Warning, decode};

use super::share::Share;
use super::state::{Api, CallSite, Depth, Effect, Fault, Hang, LateWork, Model, Scouting, Submission};
use crate::read::Reader;
use crate::read::marks::{Marks, Range};
use crate::read::stacks::{Frame, Symbols};

pub(crate) enum Seen<'a> {
    /// Any call, even one that [`Reader::admits`] does not. The other events are within the reader's window.
    Call {
        call: &'a Call<'a>,
        effect: &'a Effect,
        stack: Option<&'a [Frame]>,
    },
    /// At [`Depth::Totals`], in the place of [`Self::Call`]: calls that have no effect and no stack.
    Plain(&'a Calls<'a>),
    Work(&'a Work<'a>, Option<&'a Submission>),
    /// The repetitions of a poll, with the name of its function.
    Repeats(&'a Repeats, &'a str),
    Untimed {
        /// `None` in a trace that has only the words.
        code: Option<Reason>,
        reason: &'a str,
        count: u64,
    },
    Message(&'a str),
    /// The name under which the program has looked up a function that is not recorded.
    Unwrapped(&'a str),
    ThreadName(u32, &'a str),
    /// A fault of an earlier call, which only a device's times have proved.
    Fault(&'a CallSite, &'a Fault),
    QueueName {
        queue: Queue,
        device: &'a str,
        engine: &'a str,
    },
    Begins(&'a Range),
    /// Also for a mark without length.
    Ends(&'a Range),
    /// Another batch of events begins.
    Batch(Share),
    /// These two come when the process's events are over.
    Hang(&'a Hang),
    Done,
}

/// Takes each event, with its process and what is known of that.
pub(crate) trait Visit<'trace>: FnMut(&'trace Process, &Model, Seen<'_>) -> io::Result<()> {}

impl<'trace, F: FnMut(&'trace Process, &Model, Seen<'_>) -> io::Result<()>> Visit<'trace> for F {}

pub(crate) struct Walk {
    depth: Depth,
    /// At [`Depth::Names`], a call that changes nothing is not shown in a batch of another worker.
    pub share: Share,
    apis: Vec<Rc<Api>>,
    /// By process, each with its file.
    models: Vec<Option<(PathBuf, Box<Model>)>>,
    /// The files of each process, by its first.
    files: HashMap<usize, Vec<usize>>,
    /// By host and process id.
    marks: BTreeMap<(String, u32), Marks>,
    symbols: Symbols,
    /// Each comes just before its call. By process, thread and the call's start.
    stacks: HashMap<(usize, u32, u64), Rc<[Frame]>>,
    /// By process, once one of its waits has needed that.
    late_work: HashMap<usize, LateWork>,
    /// Whether this walk is the one that finds it.
    is_scout: bool,
    /// Empty between calls. It is kept for the sake of its buffers.
    effect: Effect,
    /// The end of the latest event so far.
    latest: u64,
}

impl Walk {
    pub fn new(depth: Depth) -> Self {
        let (apis, models, files, marks, symbols, stacks, late_work, effect) = Default::default();
        Self {
            depth,
            share: Share::new(0, 1),
            apis,
            models,
            files,
            marks,
            symbols,
            stacks,
            late_work,
            is_scout: false,
            effect,
            latest: 0,
        }
    }

    /// For a trace that has been opened again, and may have more files.
    pub fn carry_over(&mut self, reader: &Reader) {
        (self.files, self.late_work) = Default::default();
        let mut models: HashMap<_, _> = self.models.drain(..).flatten().collect();
        self.models =
            reader.trace.processes.iter().map(|process| models.remove_entry(&process.path)).collect();
    }

    pub fn read<'trace>(
        &mut self,
        reader: &'trace Reader,
        mut events: Events<'trace>,
        visit: &mut impl Visit<'trace>,
        mut show_progress: impl FnMut(f64),
    ) -> io::Result<Vec<Warning>> {
        self.models.resize_with(reader.trace.processes.len(), || None);
        if self.files.is_empty() {
            for file in &reader.trace.processes {
                self.files.entry(file.first).or_default().push(file.index);
            }
        }
        while let Some((process, entry)) = events.read_many(self.share.left_in_batch()) {
            if self.models[process.index].is_none() {
                self.models[process.index] = Some(self.new_model(reader, process));
            }
            let count = if let Entry::Calls(calls) = &entry { calls.len() } else { 1 };
            self.entry(reader, process, entry, visit)?;
            if self.share.advance(count)
                && let Some((_, model)) = &self.models[process.index]
            {
                visit(process, model, Seen::Batch(self.share))?;
                show_progress(events.progress());
            }
        }
        show_progress(1.0);
        Ok(events.into_warnings())
    }

    pub fn finish<'trace>(
        &mut self,
        reader: &Reader,
        processes: &[&'trace Process],
        visit: &mut impl Visit<'trace>,
    ) -> io::Result<()> {
        for &process in processes {
            let Some((_, mut model)) = self.models[process.index].take() else { continue };
            self.late_work.remove(&process.index);
            let marks = self.marks.remove(&(process.host.clone(), process.pid)).unwrap_or_default();
            for range in marks
                .close(reader.end().max(self.latest))
                .filter(|range| reader.overlaps(range.start, range.end))
            {
                visit(process, &model, Seen::Ends(&range))?;
            }
            for hang in model
                .hangs()
                .iter()
                .filter(|hang| reader.overlaps(process.elapsed(hang.wait.start), u64::MAX))
            {
                visit(process, &model, Seen::Hang(hang))?;
            }
            visit(process, &model, Seen::Done)?;
        }
        self.latest = 0;
        Ok(())
    }

    #[cold]
    fn new_model(&mut self, reader: &Reader, process: &Process) -> (PathBuf, Box<Model>) {
        let known = self.apis.iter().find(|api| Arc::ptr_eq(&api.schema, &process.schema)).cloned();
        let api = known.unwrap_or_else(|| self.apis.push_mut(Rc::new(Api::new(&process.schema))).clone());
        let mut model = Model::new(process, api, self.depth, reader.has_lost_calls(process));
        model.scouting = self.is_scout.then(Scouting::default);
        (process.path.clone(), model.into())
    }

    /// Follows the process to its end, since a wait is shown before the calls that other threads make during it.
    #[cold]
    fn scout(reader: &Reader, process: &Process, depth: Depth) -> io::Result<LateWork> {
        let mut scout = Self { is_scout: true, ..Self::new(depth.min(Depth::Names)) };
        let events = Events::in_order(reader.processes().filter(|file| file.first == process.first), None);
        scout.read(reader, events, &mut ignore, ignore_progress)?;
        let scouting = scout.models[process.index].take().and_then(|(_, model)| model.scouting);
        Ok(scouting.unwrap_or_default().found)
    }

    #[inline(never)]
    fn calls<'trace>(
        &mut self,
        reader: &Reader,
        process: &'trace Process,
        mut calls: Calls<'_>,
        visit: &mut impl Visit<'trace>,
    ) -> io::Result<()> {
        let Self { models, stacks, late_work, effect, .. } = self;
        let Some((_, model)) = &mut models[process.index] else { return Ok(()) };
        let (is_skimmed, has_stacks) =
            (self.depth == Depth::Names && !self.share.is_mine(), !stacks.is_empty());
        let mut latest = 0;
        loop {
            if model.depth == Depth::Totals
                && !has_stacks
                && calls.clone().next().is_some_and(|call| !model.cares_about(&call))
            {
                let plain = split_off_plain(&mut calls, model, &mut latest);
                visit(process, model, Seen::Plain(&plain))?;
            }
            let Some(call) = &calls.next() else { break };
            latest = latest.max(call.end.unwrap_or(call.start));
            let stack =
                if has_stacks { stacks.remove(&(process.index, call.thread, call.start)) } else { None };
            if is_skimmed && model.knows_all_of(call) {
                continue;
            }
            let has_effect = model.cares_about(call);
            if has_effect {
                model.call(call, &stack, effect);
            }
            if effect.waits_for_more && !self.is_scout && !process.is_running && self.depth != Depth::Faults {
                let late = match late_work.get_mut(&process.index) {
                    Some(late) => late,
                    None => {
                        late_work.entry(process.index).or_insert(Self::scout(reader, process, self.depth)?)
                    }
                };
                // What signals an event runs before what waits for that.
                effect.waited_for.splice(..0, late.remove(&(call.thread, call.start)).unwrap_or_default());
            }
            visit(process, model, Seen::Call { call, effect, stack: stack.as_deref() })?;
            if has_effect {
                effect.clear();
            }
        }
        self.latest = self.latest.max(process.elapsed(latest));
        Ok(())
    }

    fn entry<'trace>(
        &mut self,
        reader: &Reader,
        process: &'trace Process,
        entry: Entry<'_>,
        visit: &mut impl Visit<'trace>,
    ) -> io::Result<()> {
        if let Entry::Remark(Remark::Mark(Mark { domain: Mark::OWN_DOMAIN, name: Mark::PAUSED, .. }), _) =
            entry
        {
            for &file in &self.files[&process.first] {
                self.models[file].iter_mut().for_each(|(_, model)| model.is_stale = true);
            }
        }
        let Some((_, model)) = &mut self.models[process.index] else { return Ok(()) };
        match entry {
            Entry::Calls(calls) => self.calls(reader, process, calls, visit),
            Entry::Note(Note::Work(work)) => {
                let submission = model.work(&work);
                for (call, fault) in
                    submission.as_ref().map(|it| model.proved_by(&work, it)).unwrap_or_default()
                {
                    visit(process, model, Seen::Fault(&call, &fault))?;
                }
                self.latest = self.latest.max(process.elapsed(work.end));
                if !reader.window.contains(&process.elapsed(work.start)) {
                    return Ok(());
                }
                visit(process, model, Seen::Work(&work, submission.as_ref()))
            }
            Entry::Note(Note::Untimed { reason, count }) => {
                visit(process, model, Seen::Untimed { code: None, reason, count })
            }
            Entry::Remark(Remark::Untimed { reason, detail }, _) => {
                let text = if detail.is_empty() {
                    reason.text().into()
                } else {
                    format!("{}: {detail}", reason.text())
                };
                visit(process, model, Seen::Untimed { code: Some(reason), reason: &text, count: 1 })
            }
            Entry::Remark(Remark::Kernel { handle, name, parameters }, _) => {
                model.describe_kernel(handle, name, &parameters);
                Ok(())
            }
            Entry::Remark(Remark::Piece { thread, parameter, offset, total, bytes }, _) => {
                model.add_piece(thread, parameter, offset, total, bytes);
                Ok(())
            }
            Entry::Remark(Remark::Unwrapped { name }, _) => visit(process, model, Seen::Unwrapped(name)),
            Entry::Note(Note::Message(text)) => visit(process, model, Seen::Message(text)),
            Entry::Remark(Remark::Thread { id, name }, _) => {
                visit(process, model, Seen::ThreadName(id, &decode(name)))
            }
            Entry::Remark(Remark::Queue { queue, device, engine }, _) => {
                visit(process, model, Seen::QueueName { queue, device, engine })
            }
            Entry::Remark(Remark::Repeats(repeats @ Repeats { count: 1.., .. }), _) => {
                self.latest = self.latest.max(process.elapsed(repeats.end));
                model.note_repeats(repeats.call, repeats.end);
                match reader.admitted_name(process, repeats.call) {
                    Some(name) => visit(process, model, Seen::Repeats(&repeats, name)),
                    None => Ok(()),
                }
            }
            Entry::Remark(Remark::Stack(stack), _) if !self.is_scout => {
                let frames = self.symbols.resolve(process, &stack);
                self.stacks.insert((process.index, stack.call.thread, stack.call.start), frames);
                Ok(())
            }
            Entry::Remark(Remark::Mark(mark), time) => {
                let marks = self.marks.entry((process.host.clone(), process.pid)).or_default();
                match marks
                    .add(&mark, process.elapsed(time))
                    .filter(|range| reader.overlaps(range.start, range.end))
                {
                    Some(range) if mark.edge == Edge::Begin => visit(process, model, Seen::Begins(&range)),
                    Some(range) => visit(process, model, Seen::Ends(&range)),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

fn ignore(_: &Process, _: &Model, _: Seen<'_>) -> io::Result<()> {
    Ok(())
}

fn ignore_progress(_: f64) {}

/// Takes off the first calls, for as long as they change nothing. Moves `latest` on to their end.
#[inline(never)]
fn split_off_plain<'a>(calls: &mut Calls<'a>, model: &Model, latest: &mut u64) -> Calls<'a> {
    let mut end = *latest;
    let plain = calls.split_off_while(|call| {
        end = end.max(call.end.unwrap_or(call.start));
        !model.cares_about(call)
    });
    *latest = end;
    plain
}
