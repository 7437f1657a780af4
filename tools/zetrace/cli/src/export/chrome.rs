//! Chrome's JSON trace format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::{Canvas, Slice, Track};
use crate::json::Object;

pub(super) struct Chrome<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Chrome<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self { out, separator: "\n" })
    }

    fn event(&mut self, event: impl Serialize) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &event)?)
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

/// The format has only threads, so a queue poses as one.
fn tid(track: Track) -> u64 {
    track.thread.map_or(track.id, u64::from)
}

impl<W: Write> Canvas for Chrome<W> {
    fn process(&mut self, pid: u32, name: &str, place: u32) -> io::Result<()> {
        self.event(
            json!({ "ph": "M", "name": "process_sort_index", "pid": pid, "args": { "sort_index": place } }),
        )?;
        self.event(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }))
    }

    fn track(&mut self, track: Track, name: &str) -> io::Result<()> {
        self.event(json!({ "ph": "M", "name": "thread_name", "pid": track.pid, "tid": tid(track), "args": { "name": name } }))
    }

    fn counter_track(&mut self, _: Track, _: &str, _: &str) -> io::Result<()> {
        // A counter's events name it themselves.
        Ok(())
    }

    fn slice(&mut self, slice: &Slice<'_>) -> io::Result<()> {
        #[derive(Serialize)]
        struct Complete<'a> {
            ph: char,
            cat: &'a str,
            name: &'a str,
            pid: u32,
            tid: u64,
            ts: f64,
            dur: f64,
            args: Object<'a>,
        }
        self.event(Complete {
            ph: 'X',
            cat: if slice.track.thread.is_some() { "call" } else { "device" },
            name: slice.name,
            pid: slice.track.pid,
            tid: tid(slice.track),
            ts: microseconds(slice.start),
            dur: microseconds(slice.end - slice.start),
            args: Object(slice.arguments),
        })?;
        let starting = slice.arrows_out.iter().map(|id| ("s", id));
        for (phase, id) in starting.chain(slice.arrow_in.iter().map(|id| ("f", id))) {
            self.event(json!({
                "ph": phase, "bp": "e", "cat": "device", "name": "append", "id": id,
                "pid": slice.track.pid, "tid": tid(slice.track), "ts": microseconds(slice.start),
            }))?;
        }
        Ok(())
    }

    fn counter(&mut self, track: Track, name: &str, time: u64, value: f64) -> io::Result<()> {
        self.event(json!({ "ph": "C", "name": name, "pid": track.pid, "ts": microseconds(time), "args": { "value": value } }))
    }

    fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")
    }
}
