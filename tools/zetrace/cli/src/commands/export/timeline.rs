//! Lays a trace out as tracks and slices, in no particular format.

use std::collections::BTreeMap;
use std::io;

use foldhash::{HashMap, HashSet};
use zetrace_format::note::{Command, Number, Work};
use zetrace_format::{Call, Process, Value};

use super::arguments::{Arguments, values_of};
use super::lanes::Lanes;
use super::{Canvas, Slice, Track};
use crate::model::names::{Names, queue_name};
use crate::model::turns::Pass;
use crate::model::walk::Seen;
use crate::model::{Depth, Effect, Hang, Model, Submission};
use crate::read::marks::Range;
use crate::read::{Reader, losses};
use crate::show::text::tell;
use crate::show::values::Invocation;

/// Linux gives no process or thread an id this high.
const FIRST_FREE_ID: u32 = 1 << 22;
/// Two runs that overlap by no more nanoseconds than this were placed with different readings of the device's clock.
const CLOCK_ERROR: u64 = 1000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Row {
    /// By its address and its name.
    Queue(u64, String),
    Marks(u32),
    Polls(u32),
}

#[derive(PartialEq, Eq, Hash)]
enum TrackKey {
    Thread(u32),
    Lane(Row, usize),
    Counter(String),
}

struct Unfinished {
    track: Track,
    name: String,
    start: u64,
    /// The end of the call that it lies in.
    limit: u64,
    call: String,
    arrows: Vec<u64>,
}

/// What is keyed by a process is keyed by its first file.
struct Timeline<'a, C> {
    reader: &'a Reader,
    canvas: C,
    pids: HashMap<usize, u32>,
    tracks: HashMap<(usize, TrackKey), Track>,
    lanes: HashMap<(usize, Row), Lanes>,
    thread_names: HashMap<(usize, u32), String>,
    /// Each queue's device and engine, by its address.
    queue_places: HashMap<(usize, u64), String>,
    /// By track and depth. Such a call is drawn up to the next one that is not inside it, or to the end.
    unfinished: BTreeMap<(u64, u8), Unfinished>,
    /// By process and thread: the track, and when the latest call of each depth ends.
    threads: HashMap<(usize, u32), (Track, Vec<u64>)>,
    names: Names,
    /// By file, as its memory track has them.
    live_bytes: HashMap<usize, u64>,
    /// Those that have started and not ended.
    arrows: HashSet<u64>,
    latest: u64,
}

/// Gives the number of commands that were not timed.
pub(super) fn draw(reader: &Reader, pass: Pass<'_, '_>, mut canvas: impl Canvas) -> io::Result<u64> {
    draw_losses(reader, &mut canvas)?;
    let pids = declare_processes(reader, &mut canvas)?;
    let (tracks, lanes, thread_names, queue_places, unfinished, threads, names, live_bytes, arrows) =
        Default::default();
    let latest = reader.end();
    let mut timeline = Timeline {
        reader,
        canvas,
        pids,
        tracks,
        lanes,
        thread_names,
        queue_places,
        unfinished,
        threads,
        names,
        live_bytes,
        arrows,
        latest,
    };
    let mut untimed = 0u64;
    pass.walk(Depth::Work, |process: &Process, model: &Model, seen: Seen<'_>| {
        match seen {
            Seen::Call { call, effect, .. } => timeline.call(process, model, call, effect)?,
            Seen::Work(work, submission) => timeline.work(process, model, work, submission)?,
            Seen::Batch(share) => timeline.canvas.turn().begin_batch(share)?,
            Seen::Untimed { count, .. } => untimed = untimed.saturating_add(count),
            Seen::Repeats(repeats, name) => {
                let [start, end] = [repeats.call.start, repeats.end.max(repeats.call.start)]
                    .map(|time| process.elapsed(time));
                let track = timeline.lane(process, Row::Polls(repeats.call.thread), start, end)?;
                timeline.canvas.slice(&Slice::new(
                    track,
                    name,
                    start,
                    end,
                    &[("repeats", Value::Unsigned(repeats.count))],
                ))?;
            }
            Seen::Message(text) if timeline.canvas.turn().is_mine => tell(text),
            Seen::ThreadName(thread, name) => timeline.name_thread(process, thread, name)?,
            Seen::QueueName { queue, device, engine } => {
                let place = if engine.is_empty() { device.into() } else { format!("{device}, {engine}") };
                timeline.queue_places.insert((process.first, queue.address()), place);
            }
            Seen::Ends(range) => timeline.mark(process, range)?,
            Seen::Hang(hang) => timeline.hang(process, hang)?,
            Seen::Plain(_)
            | Seen::Message(_)
            | Seen::Unwrapped(_)
            | Seen::Begins(_)
            | Seen::Fault(..)
            | Seen::Done => {}
        }
        Ok(())
    })?;
    while let Some((_, call)) = timeline.unfinished.pop_first() {
        timeline.close(&call, timeline.latest)?;
    }
    timeline.canvas.finish()?;
    Ok(untimed)
}

/// A timeline is passed on without its warnings, so a process of their own shows them at its start.
fn draw_losses(reader: &Reader, canvas: &mut impl Canvas) -> io::Result<()> {
    let lines = losses::lines(&reader.trace.warnings);
    let pid = 2 * FIRST_FREE_ID - 1;
    if !lines.is_empty() {
        canvas.process(pid, "lost from this trace", 0)?;
    }
    for (index, name) in (1..).zip(&lines) {
        let track = Track { id: u64::from(pid) - index, pid, thread: None };
        canvas.track(track, name)?;
        canvas.slice(&Slice::new(track, name, 0, 0, &[]))?;
    }
    Ok(())
}

/// In the order of their ranks, with names that sort in the same way.
fn declare_processes(reader: &Reader, canvas: &mut impl Canvas) -> io::Result<HashMap<usize, u32>> {
    let mut processes = Vec::from_iter(reader.processes().filter(|process| process.first == process.index));
    processes.sort_by_key(|process| process.rank);
    let digits = processes.last().and_then(|last| last.rank).map_or(0, |rank| rank.to_string().len());
    let has_hosts = processes.iter().any(|process| process.host != processes[0].host);
    let (mut pids, mut taken) = (HashMap::default(), HashSet::default());
    for (place, process) in (1..).zip(processes) {
        // An id repeats on another host, and after an `exec`.
        let pid = if taken.insert(process.pid) { process.pid } else { FIRST_FREE_ID + process.index as u32 };
        let rank = process.rank.map(|rank| format!("rank {rank:0digits$} ")).unwrap_or_default();
        let host = if has_hosts { format!(" on {}", process.host) } else { String::new() };
        // A viewer shows the id after the name.
        let own_id = if pid == process.pid { String::new() } else { format!(" ({})", process.pid) };
        canvas.process(pid, &format!("{rank}{}{host}{own_id}", process.program), place)?;
        pids.insert(process.index, pid);
    }
    Ok(pids)
}

/// Unique in the trace.
fn arrow(process: &Process, submission: &Submission) -> u64 {
    (process.index as u64) << 36 | submission.id
}

impl<C: Canvas> Timeline<'_, C> {
    /// `unit` is a counter's.
    fn track(&mut self, process: &Process, row: TrackKey, unit: &str) -> io::Result<Track> {
        let key = (process.first, row);
        if let Some(&track) = self.tracks.get(&key) {
            return Ok(track);
        }
        let id = u64::from(2 * FIRST_FREE_ID) + self.tracks.len() as u64;
        let mut track =
            Track { id, pid: self.pids.get(&process.first).copied().unwrap_or(process.pid), thread: None };
        match &key.1 {
            TrackKey::Thread(thread) => {
                track.thread = Some(*thread);
                let name = self.thread_names.get(&(process.first, *thread));
                self.canvas.track(track, name.unwrap_or(&format!("thread {thread}")))?;
            }
            TrackKey::Lane(row, lane) => {
                let name = match row {
                    Row::Polls(thread) => format!("polls of {thread}"),
                    Row::Marks(thread) => format!("marks of {thread}"),
                    Row::Queue(address, name) => match self.queue_places.get(&(process.first, *address)) {
                        Some(place) => format!("{place}: {name}"),
                        None => name.clone(),
                    },
                };
                self.canvas
                    .track(track, &if *lane == 0 { name } else { format!("{name} ({})", lane + 1) })?;
            }
            TrackKey::Counter(name) => self.canvas.counter_track(track, name, unit)?,
        }
        self.tracks.insert(key, track);
        Ok(track)
    }

    fn name_thread(&mut self, process: &Process, thread: u32, name: &str) -> io::Result<()> {
        let earlier = self.thread_names.insert((process.first, thread), name.into());
        match self.tracks.get(&(process.first, TrackKey::Thread(thread))) {
            Some(&track) if earlier.as_deref() != Some(name) => self.canvas.track(track, name),
            _ => Ok(()),
        }
    }

    /// The track of the first lane that is free for that time.
    fn lane(&mut self, process: &Process, row: Row, start: u64, end: u64) -> io::Result<Track> {
        self.latest = self.latest.max(end);
        let lane = self.lanes.entry((process.first, row.clone())).or_default().place(start, end);
        self.track(process, TrackKey::Lane(row, lane), "")
    }

    fn end_of(&self, process: &Process, row: &Row) -> u64 {
        self.lanes.get(&(process.first, row.clone())).map_or(0, Lanes::end)
    }

    fn call(&mut self, process: &Process, model: &Model, call: &Call<'_>, effect: &Effect) -> io::Result<()> {
        let (name, start) = (call.name(), process.elapsed(call.start));
        let live_bytes = model.memory.live_bytes();
        if live_bytes != self.live_bytes.get(&process.index).copied().unwrap_or(0)
            && self.reader.window.contains(&start)
        {
            self.live_bytes.insert(process.index, live_bytes);
            let name = format!("memory ({})", process.schema.name);
            let track = self.track(process, TrackKey::Counter(name.clone()), "bytes")?;
            self.canvas.counter(track, &name, start, live_bytes as f64)?;
        }
        if !self.reader.admits(process, call) {
            return Ok(());
        }
        let key = (process.first, call.thread);
        let (track, ends) = match self.threads.get_mut(&key) {
            Some(known) => known,
            None => {
                let track = self.track(process, TrackKey::Thread(call.thread), "")?;
                self.threads.entry(key).or_insert((track, Vec::new()))
            }
        };
        let (track, end) = (*track, start.saturating_add(call.duration().unwrap_or(0)));
        ends.truncate(call.depth.into());
        let limit = ends.last().copied().filter(|&outer| outer > start).unwrap_or(u64::MAX);
        ends.push(if call.end.is_some() { end } else { limit });
        self.latest = self.latest.max(end);
        if !self.unfinished.is_empty() {
            let left = self.unfinished.extract_if((track.id, call.depth)..=(track.id, u8::MAX), |_, _| true);
            for (_, earlier) in Vec::from_iter(left) {
                self.close(&earlier, start)?;
            }
        }

        let mut arrows = Vec::new();
        for submission in &effect.submitted {
            if model.expects_times && submission.is_work() {
                arrows.push(arrow(process, submission));
                self.arrows.insert(arrow(process, submission));
            }
        }
        if call.end.is_none() {
            let unfinished = Unfinished {
                track,
                name: name.into(),
                start,
                limit,
                call: Invocation(call).to_string(),
                arrows,
            };
            self.unfinished.insert((track.id, call.depth), unfinished);
            return Ok(());
        }
        if !self.canvas.turn().is_mine {
            return Ok(());
        }
        let slice = Slice { arrows_out: &arrows, ..Slice::new(track, name, start, end, &[]) };
        if effect.waited_for.is_empty() {
            return self.canvas.slice(&Slice { arguments: Arguments::Of(process, call), ..slice });
        }
        let awaited = self.names.of_all(&effect.waited_for).join(", ");
        let mut values = values_of(call);
        values.push(("waited for", Value::Text(awaited.as_bytes())));
        self.canvas.slice(&Slice { arguments: Arguments::Listed(&values), ..slice })
    }

    fn close(
        &mut self,
        Unfinished { track, name, start, limit, call, arrows }: &Unfinished,
        end: u64,
    ) -> io::Result<()> {
        let arguments = &[("call", Value::Name(call)), ("result", Value::Name("never returned"))];
        self.canvas.slice(&Slice {
            arrows_out: arrows,
            ..Slice::new(*track, name, *start, end.min(*limit), arguments)
        })
    }

    fn arrow_to(&mut self, process: &Process, submission: &Submission) -> Option<u64> {
        self.arrows.take(&arrow(process, submission))
    }

    fn work(
        &mut self,
        process: &Process,
        model: &Model,
        work: &Work<'_>,
        submission: Option<&Submission>,
    ) -> io::Result<()> {
        let row = Row::Queue(work.queue.address(), queue_name(model, work, submission));
        let (mut start, free) = (process.elapsed(work.start), self.end_of(process, &row));
        if free.checked_sub(start).is_some_and(|overlap| overlap <= CLOCK_ERROR) {
            start = free;
        }
        let end = start.saturating_add(work.duration());
        let track = self.lane(process, row, start, end)?;

        let passed =
            submission.map(|it| self.names.declared_arguments(&it.command.kernel)).unwrap_or_default();
        let mut arguments = match work.command {
            Command::Kernel { groups: Some(groups), .. } => {
                vec![("groups", Value::List(groups.map(|count| Value::Unsigned(count.into())).into()))]
            }
            Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } => {
                vec![("bytes", Value::Unsigned(bytes))]
            }
            _ => Vec::new(),
        };
        if !passed.is_empty() {
            arguments.push(("arguments", Value::Name(&passed)));
        }
        for counter in &work.counters {
            let track = self.track(process, TrackKey::Counter(counter.name.into()), counter.unit)?;
            self.canvas.counter(track, counter.name, start, counter.value.to_f64())?;
            // A nanosecond early, so as not to hide the value of a kernel that starts just then.
            self.canvas.counter(track, counter.name, end.saturating_sub(1).max(start), 0.0)?;
            let value = match counter.value {
                Number::Integer(count) => Value::Unsigned(count),
                Number::Float(ratio) => Value::Float(ratio),
            };
            arguments.push((counter.name, value));
        }
        let (name, arrow_in) =
            (self.names.of(work.command), submission.and_then(|it| self.arrow_to(process, it)));
        self.canvas.slice(&Slice { arrow_in, ..Slice::new(track, &name, start, end, &arguments) })
    }

    fn mark(&mut self, process: &Process, range: &Range) -> io::Result<()> {
        let [start, end] = [range.start, range.end]
            .map(|time| time.clamp(*self.reader.window.start(), *self.reader.window.end()));
        let track = self.lane(process, Row::Marks(range.thread), start, end)?;
        let arguments =
            [("domain", Value::Text(range.domain.as_bytes())), ("serial", Value::Unsigned(range.serial))];
        self.canvas.slice(&Slice::new(track, &range.name, start, end, &arguments))
    }

    /// The first stuck work of each queue runs to the end of the trace.
    fn hang(&mut self, process: &Process, hang: &Hang) -> io::Result<()> {
        let (why, mut queues) = (self.names.of_hang(hang), HashSet::default());
        for stuck in hang.stuck.iter().filter(|stuck| queues.insert(stuck.queue.address)) {
            let row = Row::Queue(stuck.queue.address, stuck.queue.to_string());
            let (start, end) =
                (process.elapsed(stuck.submitted_by.start).max(self.end_of(process, &row)), self.latest);
            // Another thread waits for the same work.
            if start >= end {
                continue;
            }
            let (track, name) =
                (self.lane(process, row, start, end)?, self.names.of_appended(&stuck.command));
            let arguments = [("result", Value::Name("never ended")), ("hang", Value::Text(why.as_bytes()))];
            let arrow_in = self.arrow_to(process, stuck);
            self.canvas.slice(&Slice { arrow_in, ..Slice::new(track, name, start, end, &arguments) })?;
        }
        Ok(())
    }
}
