//! Perfetto's protobuf trace format, written one packet at a time.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem::take;

use prost::Message;
use zetrace_format::{Value, decode};

use super::proto::{self, Annotation, Interned, Name, Packet, TrackDescriptor, TrackEvent, interning, kind};
use super::{Canvas, Slice, Track};
use crate::text::Shown;

/// What starts each element of a trace's only field, its packets.
const PACKET_KEY: u8 = 0x0a;

pub(super) struct Perfetto<W> {
    out: W,
    buffer: Vec<u8>,
    event_names: Interner,
    annotation_names: Interner,
    has_started: bool,
}

#[derive(Default)]
struct Interner {
    ids: HashMap<String, u64>,
    /// To go out with the next packet.
    fresh: Vec<Name>,
}

impl Interner {
    fn id(&mut self, text: &str) -> Option<u64> {
        self.ids.get(text).copied().or_else(|| {
            let id = self.ids.len() as u64 + 1;
            self.ids.insert(text.into(), id);
            self.fresh.push(Name { id: Some(id), text: Some(text.into()) });
            Some(id)
        })
    }
}

impl<W: Write> Perfetto<W> {
    pub fn new(out: W) -> Self {
        let (event_names, annotation_names) = Default::default();
        Self { out, buffer: Vec::new(), event_names, annotation_names, has_started: false }
    }

    fn packet(&mut self, mut packet: Packet) -> io::Result<()> {
        let fresh = Interned {
            event_names: take(&mut self.event_names.fresh),
            annotation_names: take(&mut self.annotation_names.fresh),
        };
        packet.interned = (fresh.encoded_len() > 0).then_some(fresh);
        packet.sequence = Some(1);
        packet.sequence_flags = Some(if self.has_started { interning::IS_NEEDED } else { interning::STARTS });
        self.has_started = true;
        self.buffer.clear();
        self.buffer.push(PACKET_KEY);
        packet.encode_length_delimited(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }

    fn describe(&mut self, uuid: u64, track: TrackDescriptor) -> io::Result<()> {
        self.packet(Packet {
            track: Some(TrackDescriptor { uuid: Some(uuid), ..track }),
            ..Packet::default()
        })
    }

    fn event(&mut self, kind: u32, track: Track, time: u64, event: TrackEvent) -> io::Result<()> {
        let event = TrackEvent { kind: Some(kind), track: Some(track.id), ..event };
        self.packet(Packet { timestamp: Some(time), event: Some(event), ..Packet::default() })
    }

    fn annotations(&mut self, members: &[(&str, Value<'_>)]) -> Vec<Annotation> {
        members
            .iter()
            .map(|(name, value)| Annotation {
                name: self.annotation_names.id(name),
                ..self.annotation(value)
            })
            .collect()
    }

    fn annotation(&mut self, value: &Value<'_>) -> Annotation {
        let mut annotation = Annotation::default();
        match value {
            Value::Address(address) => annotation.pointer = Some(*address),
            Value::Unsigned(number) => annotation.unsigned = Some(*number),
            Value::Signed(number) => annotation.signed = Some(*number),
            Value::Float(number) => annotation.float = Some(*number),
            Value::Text(bytes) => annotation.text = Some(decode(bytes).into_owned()),
            Value::List(items) if !items.is_empty() => {
                annotation.items = items.iter().map(|item| self.annotation(item)).collect()
            }
            Value::Struct(members) => annotation.members = self.annotations(members),
            _ => annotation.text = Some(Shown(value).to_string()),
        }
        annotation
    }
}

fn child_of_process(track: Track, name: &str) -> TrackDescriptor {
    TrackDescriptor { name: Some(name.into()), parent: Some(track.pid.into()), ..TrackDescriptor::default() }
}

impl<W: Write> Canvas for Perfetto<W> {
    fn process(&mut self, pid: u32, name: &str, place: u32) -> io::Result<()> {
        let process = Some(proto::Process { pid: Some(pid), name: Some(name.into()), place: Some(place) });
        self.describe(pid.into(), TrackDescriptor { process, ..TrackDescriptor::default() })
    }

    fn track(&mut self, track: Track, name: &str) -> io::Result<()> {
        let descriptor = match track.thread {
            None => child_of_process(track, name),
            tid => {
                let thread = Some(proto::Thread { pid: Some(track.pid), tid, name: Some(name.into()) });
                TrackDescriptor { thread, ..TrackDescriptor::default() }
            }
        };
        self.describe(track.id, descriptor)
    }

    fn counter_track(&mut self, track: Track, name: &str, unit: &str) -> io::Result<()> {
        let counter = Some(proto::Counter { unit: Some(unit.into()) });
        self.describe(track.id, TrackDescriptor { counter, ..child_of_process(track, name) })
    }

    fn slice(&mut self, slice: &Slice<'_>) -> io::Result<()> {
        let (name, annotations) = (self.event_names.id(slice.name), self.annotations(slice.arguments));
        let begin = TrackEvent {
            name,
            annotations,
            flows: slice.arrows_out.into(),
            ending_flow: slice.arrow_in,
            ..TrackEvent::default()
        };
        self.event(kind::BEGIN, slice.track, slice.start, begin)?;
        self.event(kind::END, slice.track, slice.end, TrackEvent::default())
    }

    fn counter(&mut self, track: Track, _: &str, time: u64, value: f64) -> io::Result<()> {
        self.event(kind::COUNTER, track, time, TrackEvent { value: Some(value), ..TrackEvent::default() })
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}
