//! What a reader is given.

use std::slice;

use crate::call::Call;
use crate::cursor::Cursor;
use crate::index::{Kind, Place};
use crate::note::Note;
use crate::remark::Remark;
use crate::schema::Schema;

/// Something that happened in a process.
pub enum Entry<'a> {
    /// One call or more.
    Calls(Calls<'a>),
    /// Its recorder learnt something about a device.
    Note(Note<'a>),
    /// A remark, and when it was made.
    Remark(Remark<'a>, u64),
}

/// Calls of one process, with nothing of any other between them.
#[derive(Clone)]
pub struct Calls<'a> {
    schema: &'a Schema,
    bytes: &'a [u8],
    places: slice::Iter<'a, Place>,
}

impl<'a> Calls<'a> {
    /// The places are those of calls in the cursor's chunk.
    pub(crate) fn new(cursor: &'a Cursor, places: &'a [Place]) -> Self {
        Self { schema: &cursor.chunk.schema, bytes: &cursor.bytes, places: places.iter() }
    }

    /// Takes off the first calls, for as long as `is_wanted` says so.
    #[inline(always)]
    pub fn split_off_while(&mut self, is_wanted: impl FnMut(&Call<'a>) -> bool) -> Self {
        let (first, rest) = self.places.as_slice().split_at(self.clone().take_while(is_wanted).count());
        self.places = rest.iter();
        Self { places: first.iter(), ..*self }
    }
}

impl<'a> Iterator for Calls<'a> {
    type Item = Call<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Call<'a>> {
        let Place { time, position, kind: Kind::Call(checked) } = self.places.next()? else { return None };
        Some(Call::new(self.schema, &self.bytes[*position as usize..], *time, checked))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.places.size_hint()
    }
}

impl ExactSizeIterator for Calls<'_> {}
