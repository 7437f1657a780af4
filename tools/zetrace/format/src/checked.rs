//! Checks that a call's records fit its function, and finds how the call ended.

use crate::layout::{LARGEST_CALL, integer};
use crate::record::{Record, ShortTime, Tag};
use crate::schema::{Function, Outcome, Schema};

/// The result of a call that has no return record.
pub(crate) const ZEROES: &[u8] = &[0; 8];

/// All that a reader needs of most calls, besides their start. It is packed, since a chunk has a hundred thousand.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(crate) struct Checked {
    /// Zero if the call is unfinished.
    pub end: u64,
    /// The thread and the depth.
    pub caller: u32,
    pub function: u16,
    /// Of all its records.
    pub length: u16,
    /// Where its return record starts, or else `length`.
    pub returned: u16,
    pub outcome: Outcome,
}

/// For each function, the tag of a short call, if returning zero is a success. It spares the usual call most checks.
pub(crate) struct UsualTags(Vec<Option<u32>>);

impl UsualTags {
    pub fn of(schema: &Schema) -> Self {
        let tag = |(index, function): (u16, &Function)| {
            let result = ZEROES.get(..schema[function.returns].size as usize)?;
            let length = record_length(schema, function);
            let is_usual =
                length <= LARGEST_CALL - Tag::SIZE && function.verdict.outcome(result) == Outcome::Success;
            Some(Tag::ShortCall { function: index }.encode(length)).filter(|_| is_usual)
        };
        Self((0..u16::MAX).zip(&schema.functions).map(tag).collect())
    }

    /// As [`Checked::find`], but only for a short call that has succeeded, has no block, and is not the last in `bytes`.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], opened: u64) -> Option<(u64, Checked)> {
        let head: &[u8; Tag::PAYLOAD] = bytes.first_chunk()?;
        let word = integer(&head[..Tag::SIZE]) as u32;
        let (function, length) = Tag::as_short_call(word);
        let length = length.next_multiple_of(Tag::SIZE);
        let next = u32::from_le_bytes(*bytes.get(length..)?.first_chunk()?);
        if self.0.get(usize::from(function)) != Some(&Some(word)) || Tag::is_block(next) {
            return None;
        }
        let time = ShortTime(integer(&head[Tag::TIME..]));
        let (start, length) = (time.start(opened), length as u16);
        let (end, caller) = (start.checked_add(time.duration()?)?, integer(&head[Tag::AFTER_TIME..]) as u32);
        Some((start, Checked { end, caller, function, length, returned: length, outcome: Outcome::Success }))
    }
}

fn record_length(schema: &Schema, function: &Function) -> usize {
    Tag::PAYLOAD
        + function.params.last().map_or(0, |last| last.offset as usize + schema[last.ty].size as usize)
}

impl Checked {
    /// The start of the call that `bytes` begin with, if they do. `opened` is the time of its chunk.
    pub fn find(schema: &Schema, bytes: &[u8], opened: u64) -> Option<(u64, Self)> {
        let bytes = &bytes[..bytes.len().min(LARGEST_CALL)];
        let first = Record::at(bytes, 0)?;
        let (index, start, duration) = match first.tag {
            Tag::Call { function } => (function, first.time(), None),
            Tag::ShortCall { function } => {
                let time = ShortTime(first.time());
                (function, time.start(opened), time.duration())
            }
            _ => return None,
        };
        let function = schema.functions.get(usize::from(index))?;
        if first.bytes.len() != record_length(schema, function) || start < opened {
            return None;
        }
        let (mut length, mut returned) = (first.end(), None);
        while let Some(record) = Record::at(bytes, length) {
            match record.tag {
                Tag::Block { pointer, .. } if usize::from(pointer) < length => {}
                Tag::Return if returned.is_none() && duration.is_none() => returned = Some(length),
                _ => break,
            }
            length = record.end();
        }
        let result_size = schema[function.returns].size as usize;
        let (end, outcome) = match (duration, returned) {
            (Some(duration), _) => {
                (start.checked_add(duration)?, function.verdict.outcome(ZEROES.get(..result_size)?))
            }
            (None, Some(returned)) => {
                let record = Record::at(bytes, returned)?;
                let written_size = schema.written_status(function).map_or(0, |ty| schema[ty].size as usize);
                if record.time() < start || record.bytes.len() != Tag::AFTER_TIME + result_size + written_size
                {
                    return None;
                }
                (record.time(), function.verdict.outcome(&record.bytes[Tag::AFTER_TIME..]))
            }
            (None, None) => (0, Outcome::Unfinished),
        };
        let (length, returned) = (length as u16, returned.unwrap_or(length) as u16);
        Some((start, Self { end, caller: first.after_time(), function: index, length, returned, outcome }))
    }
}
