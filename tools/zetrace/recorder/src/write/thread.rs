//! What the rest of the recorder asks of the calling thread: its current call, its memory, and room for a note.

use std::{fmt, ptr};

use serde::Serialize;
use ze_tracing::rt::BlockedSignals;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::{CallId, Note};
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use super::lanes::{Content, ThreadState};
use super::sink::Sink;
use crate::os::peek::{Peek, Plain};
use crate::os::scope::Scope;
use crate::os::{clock, heap};

/// This thread's innermost call that is being recorded there.
pub fn current_call(sink: &Sink) -> Option<CallId> {
    let thread = ThreadState::enter()?;
    let open = thread.lanes.iter().filter(|lane| ptr::eq(lane.sink, sink)).filter_map(|lane| lane.open);
    let innermost = open.max_by_key(|open| open.start)?;
    Some(CallId { thread: thread.id, function: innermost.function, start: innermost.start })
}

/// Reads a value of the program's, if it is there.
pub fn peek<T: Plain>(address: *const T) -> Option<T> {
    memory().read(address)
}

/// The kernel's id of this thread.
pub fn id() -> u32 {
    let Some(mut thread) = ThreadState::enter() else { return 0 };
    thread.identify();
    thread.id
}

/// This thread's way to read the program's memory.
pub fn memory() -> Peek {
    let Some(mut thread) = ThreadState::enter() else { return Peek::NOTHING };
    thread.identify();
    thread.memory
}

impl Sink {
    /// Records a note, during a call or outside one.
    pub fn write_note(&'static self, note: &Note<'_>) {
        self.write(Tag::Note, note);
    }

    /// Records a message for the user, unless this process has recorded the same one.
    pub fn tell_once(&'static self, message: fmt::Arguments<'_>) {
        let (_scope, _signals) = (Scope::enter(), BlockedSignals::new());
        let tell = |()| {
            let message = message.to_string();
            if self.is_news(&message)? {
                self.write_note(&Note::Message(&message));
            }
            Ok(())
        };
        if let Err(cause) = heap::prepare().and_then(tell) {
            self.count_loss(Lost::Notes, cause);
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
        thread.lanes[place].chunk.append(tag, clock::now(), value);
    }
}
