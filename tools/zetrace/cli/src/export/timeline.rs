//! Lays a trace out as tracks and slices, in no particular format.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use zetrace_format::note::{Command, Note, Number, Queue, Work};
use zetrace_format::{Call, Event, Process, Value};

use super::lanes::Lanes;
use super::{Arrow, Canvas, Slice, Track};
use crate::losses;
use crate::read::Reader;
use crate::text::{Invocation, Names, labels, tell};

/// Linux gives no process or thread an id this high.
const FIRST_FREE_ID: u32 = 1 << 22;

#[derive(PartialEq, Eq, Hash)]
enum TrackKey {
    Thread(u32),
    Queue(Queue, usize),
    Counter(String),
}

struct Unfinished {
    track: Track,
    name: String,
    start: u64,
    /// The end of the call that it lies in.
    limit: u64,
    call: String,
}

struct Timeline<C> {
    canvas: C,
    /// By process.
    pids: Vec<u32>,
    tracks: HashMap<(usize, TrackKey), Track>,
    lanes: HashMap<(usize, Queue), Lanes>,
    /// By track and depth. Such a call is drawn up to the next one that is not inside it, or to the end.
    unfinished: BTreeMap<(u64, u8), Unfinished>,
    /// By track, when the latest call of each depth ends.
    ends: HashMap<u64, Vec<u64>>,
    names: Names,
    arrows: u64,
    latest: u64,
}

pub(super) fn draw(reader: &Reader, mut canvas: impl Canvas) -> io::Result<()> {
    draw_losses(reader, &mut canvas)?;
    let (mut pids, mut taken) = (Vec::new(), HashSet::new());
    for (process, label) in reader.trace.processes.iter().zip(labels(&reader.trace)) {
        if process.first != process.index {
            pids.push(pids[process.first]);
            continue;
        }
        // An id repeats on another host, and after an `exec`.
        let pid = if taken.insert(process.pid) { process.pid } else { FIRST_FREE_ID + process.index as u32 };
        canvas.process(pid, &format!("{} {label}", process.program))?;
        pids.push(pid);
    }
    let mut timeline = Timeline {
        canvas,
        pids,
        tracks: HashMap::new(),
        lanes: HashMap::new(),
        unfinished: BTreeMap::new(),
        ends: HashMap::new(),
        names: Names::default(),
        arrows: 0,
        latest: 0,
    };
    let mut untimed = 0u64;
    reader.each(|process, event| {
        match event {
            Event::Call(call) => timeline.call(process, &call)?,
            Event::Note(Note::Work(work)) => timeline.work(process, &work)?,
            Event::Note(Note::Untimed { count, .. }) => untimed = untimed.saturating_add(count),
            Event::Note(Note::Message(text)) => tell(text),
        }
        Ok(())
    })?;
    if untimed > 0 {
        tell(format_args!("warning: {untimed} device commands were not timed; `zetrace summary` says why"));
    }
    while let Some((_, call)) = timeline.unfinished.pop_first() {
        timeline.close(&call, timeline.latest)?;
    }
    timeline.canvas.finish()
}

/// A timeline is passed on without its warnings, so a process of their own shows them at its start.
fn draw_losses(reader: &Reader, canvas: &mut impl Canvas) -> io::Result<()> {
    let lines = losses::lines(&reader.trace.warnings);
    let pid = 2 * FIRST_FREE_ID - 1;
    if !lines.is_empty() {
        canvas.process(pid, "lost from this trace")?;
    }
    for (index, name) in (1..).zip(&lines) {
        let track = Track { id: u64::from(pid) - index, pid, thread: None };
        canvas.track(track, name)?;
        canvas.slice(&Slice { track, name, start: 0, end: 0, arguments: &[], cause: None })?;
    }
    Ok(())
}

impl<C: Canvas> Timeline<C> {
    /// `unit` is a counter's.
    fn track(&mut self, process: &Process, row: TrackKey, unit: &str) -> io::Result<Track> {
        let key = (process.first, row);
        if let Some(&track) = self.tracks.get(&key) {
            return Ok(track);
        }
        let id = u64::from(2 * FIRST_FREE_ID) + self.tracks.len() as u64;
        let mut track = Track { id, pid: self.pids[process.index], thread: None };
        match &key.1 {
            TrackKey::Thread(thread) => {
                track.thread = Some(*thread);
                self.canvas.track(track, &format!("thread {thread}"))?;
            }
            TrackKey::Queue(queue, 0) => self.canvas.track(track, &queue.to_string())?,
            TrackKey::Queue(queue, lane) => self.canvas.track(track, &format!("{queue} ({})", lane + 1))?,
            TrackKey::Counter(name) => self.canvas.counter_track(track, name, unit)?,
        }
        self.tracks.insert(key, track);
        Ok(track)
    }

    fn call(&mut self, process: &Process, call: &Call<'_>) -> io::Result<()> {
        let track = self.track(process, TrackKey::Thread(call.thread), "")?;
        let (name, start) = (call.name(), process.elapsed(call.start));
        let left: Vec<_> =
            self.unfinished.extract_if((track.id, call.depth)..=(track.id, u8::MAX), |_, _| true).collect();
        for (_, earlier) in left {
            self.close(&earlier, start)?;
        }
        let end = start.saturating_add(call.duration().unwrap_or(0));
        let ends = self.ends.entry(track.id).or_default();
        ends.truncate(call.depth.into());
        let limit = ends.last().copied().filter(|&outer| outer > start).unwrap_or(u64::MAX);
        ends.push(if call.end.is_some() { end } else { limit });
        self.latest = self.latest.max(end);
        if call.end.is_none() {
            let unfinished =
                Unfinished { track, name: name.into(), start, limit, call: Invocation(call).to_string() };
            self.unfinished.insert((track.id, call.depth), unfinished);
            return Ok(());
        }
        let (mut arguments, outputs) = (call.arguments(), call.outputs());
        if !outputs.is_empty() {
            arguments.push(("outputs", Value::Struct(outputs)));
        }
        arguments.extend(call.result().map(|result| ("result", result)));
        self.canvas.slice(&Slice { track, name, start, end, arguments: &arguments, cause: None })
    }

    fn close(
        &mut self,
        Unfinished { track, name, start, limit, call }: &Unfinished,
        end: u64,
    ) -> io::Result<()> {
        let arguments = &[("call", Value::Name(call)), ("result", Value::Name("never returned"))];
        self.canvas.slice(&Slice {
            track: *track,
            name,
            start: *start,
            end: end.min(*limit).max(*start),
            arguments,
            cause: None,
        })
    }

    fn work(&mut self, process: &Process, work: &Work<'_>) -> io::Result<()> {
        let start = process.elapsed(work.start);
        let end = start.saturating_add(work.duration());
        self.latest = self.latest.max(end);
        let lane = self.lanes.entry((process.first, work.queue)).or_default().place(start, end);
        let track = self.track(process, TrackKey::Queue(work.queue, lane), "")?;

        let mut arguments = match work.command {
            Command::Kernel { groups: Some(groups), .. } => {
                vec![("groups", Value::List(groups.map(|count| Value::Unsigned(count.into())).into()))]
            }
            Command::Copy { bytes: Some(bytes), .. } | Command::Fill { bytes, .. } => {
                vec![("bytes", Value::Unsigned(bytes))]
            }
            _ => Vec::new(),
        };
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
        let mut cause = None;
        if let Some(call) = work.appended_by {
            self.arrows += 1;
            let track = self.track(process, TrackKey::Thread(call.thread), "")?;
            cause = Some(Arrow { id: self.arrows, track, time: process.elapsed(call.start) });
        }
        self.canvas.slice(&Slice {
            track,
            name: &self.names.of(work.command),
            start,
            end,
            arguments: &arguments,
            cause,
        })
    }
}
