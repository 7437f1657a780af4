//! Chrome's JSON trace format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::{Canvas, Slice, Track};
use crate::commands::memo::Memo;
use crate::model::Edition;
use crate::model::turns::Turn;
use crate::show::append::Append;
use crate::show::json;

pub(super) struct Chrome<'a> {
    out: &'a mut Turn,
    separator: &'static str,
    memo: Memo,
}

impl<'a> Chrome<'a> {
    pub fn new(out: &'a mut Turn) -> Self {
        out.bytes.text(r#"{"displayTimeUnit":"ns","traceEvents":["#);
        Self { out, separator: "\n", memo: Memo::default() }
    }

    fn event(&mut self, event: impl Serialize) -> io::Result<()> {
        self.out.bytes.text(std::mem::replace(&mut self.separator, ",\n"));
        Ok(serde_json::to_writer(&mut self.out.bytes, &event)?)
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

#[inline]
fn append_microseconds(out: &mut Vec<u8>, nanoseconds: u64) {
    out.number(nanoseconds / 1000).text(".").digits::<3>(nanoseconds % 1000);
}

/// The format has only threads, so a queue poses as one.
fn tid(track: Track) -> u64 {
    track.thread.map_or(track.id, u64::from)
}

impl Canvas for Chrome<'_> {
    fn turn(&mut self) -> &mut Turn {
        self.out
    }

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
        let category = if slice.track.thread.is_some() { "call" } else { "device" };
        let out = self.out.bytes.text(std::mem::replace(&mut self.separator, ",\n"));
        slice.arguments.append(out, &mut self.memo, Edition::default(), |out, values| {
            out.text(r#"{"ph":"X","cat":""#).text(category).text(r#"","name":"#);
            json::append_string(out, slice.name);
            json::append_object(out.text(r#","args":"#), values);
        });
        out.text(r#","pid":"#).number(slice.track.pid).text(r#","tid":"#).number(tid(slice.track));
        append_microseconds(out.text(r#","ts":"#), slice.start);
        append_microseconds(out.text(r#","dur":"#), slice.end - slice.start);
        out.text("}");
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

    fn finish(self) -> io::Result<()> {
        writeln!(self.out.bytes, "\n]}}")
    }
}
