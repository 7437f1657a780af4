//! Perfetto's protobuf trace format, written one packet at a time.

use std::io;

use foldhash::HashMap;
use zetrace_format::{Value, decode};

use super::proto::{
    Field, Message, PACKET, annotation, counter, event, interned, name, packet, process, thread, track,
};
use super::{Canvas, Slice, Track};
use crate::commands::memo::Memo;
use crate::model::Edition;
use crate::model::turns::Turn;
use crate::show::values::Style;

pub(super) struct Perfetto<'a> {
    out: &'a mut Turn,
    /// The batch of the last packet. Each batch interns its names anew, since another thread may have written the one before.
    batch: Option<u64>,
    names: Interner,
    /// Its entries hold the numbers of interned names, so each batch is an edition.
    memo: Memo,
}

#[derive(Default)]
struct Interner {
    events: HashMap<String, u64>,
    annotations: HashMap<String, u64>,
    /// The fields that declare the new names, to go out with the current packet.
    fresh: Vec<u8>,
}

#[inline]
fn intern(ids: &mut HashMap<String, u64>, fresh: &mut Vec<u8>, table: Field, text: &str) -> u64 {
    if let Some(&id) = ids.get(text) {
        return id;
    }
    let id = ids.len() as u64 + 1;
    ids.insert(text.into(), id);
    Message(fresh).nested(table, |entry| _ = entry.integer(name::ID, id).text(name::TEXT, text));
    id
}

impl Interner {
    fn annotate<'m, 'b>(
        &mut self,
        message: &'m mut Message<'b>,
        field: Field,
        members: &[(&str, Value<'_>)],
    ) -> &'m mut Message<'b> {
        for (name, value) in members {
            let name = intern(&mut self.annotations, &mut self.fresh, interned::ANNOTATION_NAME, name);
            message.nested(field, |member| self.put_value(member.integer(annotation::NAME, name), value));
        }
        message
    }

    fn put_value(&mut self, message: &mut Message<'_>, value: &Value<'_>) {
        match value {
            Value::Address(address) => message.integer(annotation::POINTER, *address),
            Value::Unsigned(number) => message.integer(annotation::UNSIGNED, *number),
            Value::Signed(number) => message.integer(annotation::SIGNED, number.cast_unsigned()),
            Value::Float(number) => message.fixed(annotation::FLOAT, number.to_bits()),
            Value::Text(bytes) => message.text(annotation::TEXT, &decode(bytes)),
            Value::List(items) if !items.is_empty() => {
                for item in items {
                    message.nested(annotation::ITEM, |message| self.put_value(message, item));
                }
                message
            }
            Value::Struct(members) => self.annotate(message, annotation::MEMBER, members),
            _ => message.nested(annotation::TEXT, |Message(text)| _ = Style::Full.append_value(text, value)),
        };
    }
}

impl<'a> Perfetto<'a> {
    pub fn new(out: &'a mut Turn) -> Self {
        Self { out, batch: None, names: Interner::default(), memo: Memo::default() }
    }

    #[inline(always)]
    fn packet(&mut self, fill: impl FnOnce(&mut Message<'_>, &mut Interner, &mut Memo)) -> io::Result<()> {
        let mut flags = packet::INTERNING_IS_NEEDED;
        if self.batch.replace(self.out.batch) != self.batch {
            (flags, self.names) = (packet::INTERNING_STARTS, Interner::default());
        }
        Message(&mut self.out.bytes).nested(PACKET, |message| {
            fill(
                message.integer(packet::SEQUENCE, 1u64).integer(packet::SEQUENCE_FLAGS, flags),
                &mut self.names,
                &mut self.memo,
            );
            if !self.names.fresh.is_empty() {
                message.nested(packet::INTERNED, |Message(bytes)| bytes.append(&mut self.names.fresh));
            }
        });
        Ok(())
    }

    fn describe(&mut self, uuid: u64, fill: impl FnOnce(&mut Message<'_>)) -> io::Result<()> {
        self.packet(|message, _, _| {
            _ = message.nested(packet::TRACK, |track| fill(track.integer(track::UUID, uuid)))
        })
    }

    #[inline(always)]
    fn event(
        &mut self,
        kind: u64,
        track: Track,
        time: u64,
        fill: impl FnOnce(&mut Message<'_>, &mut Interner, &mut Memo),
    ) -> io::Result<()> {
        self.packet(|message, names, memo| {
            message.integer(packet::TIMESTAMP, time).nested(packet::EVENT, |message| {
                fill(message.integer(event::KIND, kind).integer(event::TRACK, track.id), names, memo);
            });
        })
    }
}

impl Canvas for Perfetto<'_> {
    fn turn(&mut self) -> &mut Turn {
        self.out
    }

    fn process(&mut self, pid: u32, name: &str, place: u32) -> io::Result<()> {
        self.describe(pid.into(), |message| {
            message.nested(track::PROCESS, |message| {
                message.integer(process::PID, pid).integer(process::PLACE, place).text(process::NAME, name);
            });
        })
    }

    fn track(&mut self, track: Track, name: &str) -> io::Result<()> {
        self.describe(track.id, |message| {
            match track.thread {
                None => message.text(track::NAME, name).integer(track::PARENT, track.pid),
                Some(tid) => message.nested(track::THREAD, |message| {
                    message
                        .integer(thread::PID, track.pid)
                        .integer(thread::TID, tid)
                        .text(thread::NAME, name);
                }),
            };
        })
    }

    fn counter_track(&mut self, track: Track, name: &str, unit: &str) -> io::Result<()> {
        self.describe(track.id, |message| {
            message.text(track::NAME, name).integer(track::PARENT, track.pid);
            message.nested(track::COUNTER, |message| _ = message.text(counter::UNIT, unit));
        })
    }

    fn slice(&mut self, slice: &Slice<'_>) -> io::Result<()> {
        let edition = Edition(self.out.batch);
        self.event(event::BEGIN, slice.track, slice.start, |message, names, memo| {
            slice.arguments.append(message.0, memo, edition, |out, values| {
                let name = intern(&mut names.events, &mut names.fresh, interned::EVENT_NAME, slice.name);
                names.annotate(Message(out).integer(event::NAME, name), event::ANNOTATION, values);
            });
            for &arrow in slice.arrows_out {
                message.fixed(event::FLOW, arrow);
            }
            if let Some(arrow) = slice.arrow_in {
                message.fixed(event::ENDING_FLOW, arrow);
            }
        })?;
        self.event(event::END, slice.track, slice.end, |_, _, _| {})
    }

    fn counter(&mut self, track: Track, _: &str, time: u64, value: f64) -> io::Result<()> {
        self.event(event::COUNTER, track, time, |message, _, _| {
            _ = message.fixed(event::VALUE, value.to_bits())
        })
    }

    fn finish(self) -> io::Result<()> {
        Ok(())
    }
}
