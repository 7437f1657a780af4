//! What the rest of the recorder asks of the calling thread: its current call, its memory, and room for a note.

use std::ptr;

use serde::Serialize;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::{CallId, Note};
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use crate::lanes::{Content, ThreadState};
use crate::pause;
use crate::peek::{Peek, Plain};
use crate::stream::{LEVEL_ZERO, Stream};

/// This thread's innermost call to the API, if one is being recorded.
pub(crate) fn current_call(stream: &Stream) -> Option<CallId> {
    let thread = ThreadState::enter()?;
    let open = thread.lanes.iter().filter(|lane| ptr::eq(lane.stream, stream)).filter_map(|lane| lane.open);
    let innermost = open.max_by_key(|open| open.start)?;
    Some(CallId { thread: thread.id, function: innermost.plan.number, start: innermost.start })
}

/// Notes that a call to Level Zero begins which is not recorded.
pub(crate) fn pass_over() {
    if let Some(mut thread) = ThreadState::enter() {
        thread.abandon(|open| open.is_of(&LEVEL_ZERO));
    }
}

/// Reads a value of the program's, if it is there.
pub(crate) fn peek<T: Plain>(address: *const T) -> Option<T> {
    memory().read(address)
}

/// The kernel's id of this thread.
pub(crate) fn id() -> u32 {
    let Some(mut thread) = ThreadState::enter() else { return 0 };
    thread.identify();
    thread.id
}

/// This thread's way to read the program's memory.
pub(crate) fn memory() -> Peek {
    let Some(mut thread) = ThreadState::enter() else { return Peek::NOTHING };
    thread.identify();
    thread.memory
}

impl Stream {
    /// Records a note, during a call or outside one.
    pub fn write_note(&'static self, note: &Note<'_>) {
        if !matches!(note, Note::Work(work) if pause::leaves_out(work)) {
            self.write(Tag::Note, note);
        }
    }

    pub fn write_remark(&'static self, remark: &Remark<'_>) {
        self.write(Tag::Later { kind: remark::KIND }, remark);
    }

    fn write(&'static self, tag: Tag, value: &impl Serialize) {
        let Ok(length) = postcard::experimental::serialized_size(value) else { return };
        let Some(mut thread) = ThreadState::enter() else {
            return self.count_loss(Lost::Notes, Cause::Nested);
        };
        let needed = (Tag::PAYLOAD + length).next_multiple_of(Tag::SIZE);
        let Some(place) = thread.lane(self, Content::Notes, needed) else { return };
        thread.lanes[place].chunk.append(tag, value);
    }
}
