//! Checks that a call's records fit its function, and finds how the call ended.

use std::sync::Arc;

use crate::layout::{LARGEST_CALL, integer};
use crate::record::{Record, ShortTime, Tag};
use crate::schema::{Function, Outcome, Schema, TypeId};

const ZEROES: &[u8] = &[0; 8];

/// The result of a finished call that has no return record.
#[inline]
pub(crate) fn implied_result<'a>(
    schema: &Schema,
    function: &'a Function,
    is_not_yet: bool,
) -> Option<&'a [u8]> {
    let bytes = if is_not_yet { function.verdict.not_yet()? } else { ZEROES };
    bytes.get(..schema[function.returns].size as usize)
}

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

/// How long the records of one function's calls are.
struct Lengths {
    call: usize,
    returned: usize,
    /// Of a call that has returned zero. `None` if no call of the function can do without its return record.
    zero: Option<Outcome>,
}

/// Holds calls to a schema.
pub(crate) struct Checker {
    schema: Arc<Schema>,
    /// By function.
    lengths: Vec<Lengths>,
}

impl Checker {
    pub fn new(schema: &Arc<Schema>) -> Self {
        let size = |ty: TypeId| schema[ty].size as usize;
        let lengths = |function: &Function| Lengths {
            call: Tag::PAYLOAD
                + function.params.last().map_or(0, |last| last.offset as usize + size(last.ty)),
            returned: Tag::AFTER_TIME
                + size(function.returns)
                + schema.written_status(function).map_or(0, size),
            zero: implied_result(schema, function, false).map(|zero| function.verdict.outcome(zero)),
        };
        Self { schema: schema.clone(), lengths: schema.functions.iter().map(lengths).collect() }
    }

    /// The start of the call that `bytes` begin with, if they do. `opened` is the time of its chunk.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], opened: u64) -> Option<(u64, Checked)> {
        let bytes = &bytes[..bytes.len().min(LARGEST_CALL)];
        let head: &[u8; Tag::PAYLOAD] = bytes.first_chunk()?;
        let (time, caller) = (integer(&head[Tag::TIME..]), integer(&head[Tag::AFTER_TIME..]) as u32);
        let (tag, own_length) = Tag::decode(integer(&head[..Tag::SIZE]) as u32)?;
        let (index, start, duration) = match tag {
            Tag::ShortCall { function } => {
                (function, ShortTime(time).start(opened), ShortTime(time).duration())
            }
            Tag::Call { function } => (function, time, None),
            _ => return None,
        };
        let lengths = self.lengths.get(usize::from(index))?;
        if own_length != lengths.call || own_length > bytes.len() || start < opened {
            return None;
        }
        let function = || &self.schema.functions[usize::from(index)];
        let returned = skip_blocks(bytes, own_length.next_multiple_of(Tag::SIZE));
        let (end, outcome, length) = match duration {
            Some(duration) if caller & Tag::NOT_YET == 0 => {
                (start.checked_add(duration)?, lengths.zero?, returned)
            }
            Some(duration) => {
                let result = implied_result(&self.schema, function(), true)?;
                (start.checked_add(duration)?, function().verdict.outcome(result), returned)
            }
            None => match Record::at(bytes, returned) {
                Some(record @ Record { tag: Tag::Return, .. }) => {
                    if record.time() < start || record.bytes.len() != lengths.returned {
                        return None;
                    }
                    let outcome = function().verdict.outcome(&record.bytes[Tag::AFTER_TIME..]);
                    (record.time(), outcome, skip_blocks(bytes, record.end()))
                }
                _ => (0, Outcome::Unfinished, returned),
            },
        };
        let (length, returned) = (length as u16, returned as u16);
        Some((start, Checked { end, caller, function: index, length, returned, outcome }))
    }
}

/// Gives the place after the blocks that start here.
#[inline(always)]
fn skip_blocks(bytes: &[u8], mut place: usize) -> usize {
    while let Some(&word) = bytes.get(place..).and_then(<[u8]>::first_chunk)
        && let Some((pointer, length)) = Tag::as_block(u32::from_le_bytes(word))
        && pointer < place
        && place + length <= bytes.len()
    {
        place += length.next_multiple_of(Tag::SIZE);
    }
    place
}
