//! What a thread writes to. The records of one call lie together, so each call in progress needs a chunk of its own.

use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::loss::Lost;

use super::chunk::Chunk;
use super::folds::Folds;
use super::sink::Sink;

pub struct Lane {
    pub sink: &'static Sink,
    pub content: Content,
    pub chunk: Chunk,
    /// The call that has begun and not returned. Its records are the last in `chunk`.
    pub open: Option<OpenCall>,
    /// Where that call's stack is, if it has one.
    pub stack: Option<NotePlace>,
    pub folds: Folds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Calls,
    Notes,
}

impl Content {
    pub fn capacity(self, needed: usize) -> usize {
        if self == Self::Calls { LARGEST_CALL } else { needed }
    }

    pub fn lost(self) -> Lost {
        if self == Self::Calls { Lost::Calls } else { Lost::Notes }
    }
}

/// Where a call stands on its stack.
#[derive(Clone, Copy)]
pub struct Frame {
    pub address: usize,
    /// In the code of the function whose frame holds that address, or [`Self::ANY_CODE`].
    pub code: usize,
}

impl Frame {
    pub const ANY_CODE: usize = 1;
}

#[derive(Clone, Copy)]
pub struct OpenCall {
    pub record: *mut u8,
    pub frame: Frame,
    pub start: u64,
    /// When the driver returned, if that was earlier than the layer will say. Otherwise zero.
    pub returned: u64,
    /// Its place in the schema.
    pub function: u16,
    /// Of its first record.
    pub length: u16,
    /// The lane of the call that it is inside.
    pub outer: Option<u16>,
    pub depth: u8,
    /// Whether it has a short record, and needs nothing more if it returns zero.
    pub may_end_quickly: bool,
    /// Whether its stack is taken as it begins.
    pub has_stack: bool,
    pub has_inner_calls: bool,
}

impl OpenCall {
    #[inline(always)]
    pub fn outermost(function: u16, record: *mut u8, length: usize, frame: Frame, start: u64) -> Self {
        let (may_end_quickly, has_stack, has_inner_calls) = (false, false, false);
        let (length, returned, outer, depth) = (length as u16, 0, None, 0);
        Self {
            record,
            frame,
            start,
            returned,
            function,
            length,
            outer,
            depth,
            may_end_quickly,
            has_stack,
            has_inner_calls,
        }
    }
}

/// A record that is still mapped if its lane's chunk is the one that was `opened` then.
#[derive(Clone, Copy)]
pub struct NotePlace {
    pub lane: usize,
    pub opened: u64,
    pub record: *mut u8,
}
