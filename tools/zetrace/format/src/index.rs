//! Checks a whole chunk and lists its entries, which another thread can do ahead of the reader.

use std::io;

use crate::checked::Checked;
use crate::chunk::{Chunk, shrink_if_sparse};
use crate::cursor::{Cursor, Moment, Turn};
use crate::record::{Record, Tag};
use crate::schema::Outcome;
use crate::warning::Problem;

/// In bytes.
const USUAL_CALL: usize = 24;

/// Where an entry is, and when it happened on its process's clock.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub time: u64,
    pub position: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Call(Checked),
    /// A note or a remark.
    Other(Turn),
}

impl Place {
    pub fn moment(&self) -> Moment {
        match self.kind {
            Kind::Call(_) => (self.time, Turn::AsWritten),
            Kind::Other(turn) => (self.time, turn),
        }
    }
}

/// In which order a chunk's entries are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    AsWritten,
    AsHappened,
}

/// The memory of a chunk that has ended. To fault in new pages for each chunk would take a fifth of a summary's time.
#[derive(Default)]
pub(crate) struct Buffers {
    pub bytes: Vec<u8>,
    pub places: Vec<Place>,
}

pub(crate) struct Index {
    pub cursor: Cursor,
    pub places: Vec<Place>,
    pub problems: Vec<Problem>,
    /// Where a later reading goes on: after the last entry, or at a call that is still in progress.
    pub bookmark: usize,
}

impl Index {
    /// Of the entries from `position` on.
    pub fn build(chunk: Chunk, position: usize, order: Order, buffers: Buffers) -> io::Result<Self> {
        let (mut cursor, mut places) = (Cursor::open(chunk, position, buffers.bytes)?, buffers.places);
        places.clear();
        places.reserve_exact(cursor.bytes.len() / USUAL_CALL);
        let (mut problems, mut bookmark) = (Vec::new(), position);
        loop {
            let start = cursor.position;
            list_calls(&mut cursor, &mut places);
            if cursor.position > start {
                bookmark = cursor.position;
            }
            let Some(found) = cursor.note_or_remark(cursor.position) else {
                if cursor.resume(&mut problems) {
                    continue;
                }
                break;
            };
            let (time, turn) =
                if order == Order::AsHappened { found.moment() } else { (found.time, Turn::AsWritten) };
            places.push(Place { time, position: cursor.position as u32, kind: Kind::Other(turn) });
            (cursor.position, bookmark) = (found.end, found.end);
        }
        if cursor.chunk.is_running {
            bookmark = settle_open_calls(&mut cursor, &mut places)?.unwrap_or(bookmark);
        }
        if order == Order::AsHappened {
            places.sort_by_key(Place::moment);
        }
        shrink_if_sparse(&mut places);
        Ok(Self { cursor, places, problems, bookmark })
    }
}

/// Moves the cursor past the calls that follow one another from there.
#[inline(never)]
fn list_calls(cursor: &mut Cursor, places: &mut Vec<Place>) {
    let (bytes, opened, mut position) = (&cursor.bytes[..], cursor.chunk.span.opened, cursor.position);
    while let Some(rest) = bytes.get(position..)
        && let Some((time, checked)) = cursor.checker.find(rest, opened)
    {
        places.push(Place { time, position: position as u32, kind: Kind::Call(checked) });
        position += usize::from(checked.length);
    }
    cursor.position = position;
}

/// For a chunk that may have a writer. Gives the position of the last call, if the writer may still be in it.
fn settle_open_calls(cursor: &mut Cursor, places: &mut [Place]) -> io::Result<Option<usize>> {
    let Cursor { chunk, bytes, checker, .. } = cursor;
    let mut in_progress = None;
    for place in places {
        let position = place.position as usize;
        in_progress = None;
        let Kind::Call(Checked { outcome: Outcome::Unfinished, length, .. }) = place.kind else { continue };
        if Record::at(bytes, position + usize::from(length)).is_none() {
            in_progress = Some(position);
            continue;
        }
        chunk.refresh_time(bytes, position)?;
        if let Some((time, checked)) = checker.find(&bytes[position..], chunk.span.opened) {
            (place.time, place.kind) = (time, Kind::Call(checked));
        }
    }
    Ok(in_progress)
}

/// The earliest of the entries that were written later than they happened. Damage is told when the chunk is indexed.
pub(crate) fn earliest_late_entry(chunk: Chunk, position: usize) -> Option<u64> {
    let (mut cursor, mut earliest) = (Cursor::open(chunk, position, Vec::new()).ok()?, None::<Moment>);
    loop {
        // Most chunks have only calls and a thread's name, which their tags tell quickly.
        if let Some(record) = Record::at(&cursor.bytes, cursor.position)
            && !matches!(record.tag, Tag::Note | Tag::Later { .. })
        {
            cursor.position = record.end();
        } else if let Some(found) = cursor.note_or_remark(cursor.position) {
            let moment = found.moment();
            if moment.1 != Turn::AsWritten && earliest.is_none_or(|earliest| moment < earliest) {
                earliest = Some(moment);
            }
            cursor.position = found.end;
        } else if !cursor.resume(&mut Vec::new()) {
            return earliest.map(|(time, _)| time);
        }
    }
}
