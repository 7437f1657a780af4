//! What the rest of the recorder asks of the calling thread: its current call, its memory, and room for a note.

use std::fmt;

use serde::Serialize;
use zetrace_format::loss::Lost;
use zetrace_format::note::{CallId, Note};
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use super::lanes::{Content, NotePlace};
use super::sink::Sink;
use super::state::{self, Entered, ThreadState};
use crate::os::guard::{guarded, guarded_aside};
use crate::os::peek::Plain;
use crate::os::{clock, heap};

/// This thread's innermost call that is being recorded, and where.
pub fn current_call() -> Option<(&'static Sink, CallId)> {
    let find = |thread: Entered| {
        let (place, open) = thread.innermost_call()?;
        Some((thread.lanes[place].sink, thread.call_id(&open)))
    };
    Entered::with(find).ok()?
}

/// Takes the innermost call out of the trace, as one that the program has not made.
pub fn withdraw_current_call() {
    let withdraw = |mut thread: Entered| {
        let (place, open) = thread.innermost_call().filter(|(_, open)| !open.has_inner_calls)?;
        let lane = &mut thread.lanes[place];
        // SAFETY: an open call is the last in its chunk.
        unsafe { lane.chunk.take_back(open.record) };
        (lane.open, thread.innermost) = (None, open.outer);
        state::add_unrecorded_calls(1);
        Some(())
    };
    _ = Entered::with(withdraw);
}

/// Notes that the call with this frame, which is the innermost if it is recorded, will not reach the driver.
pub fn mark_as_injected(frame: usize) {
    _ = Entered::with(|thread| {
        if let Some((_, open)) = thread.innermost_call().filter(|(_, open)| open.frame.address == frame) {
            // SAFETY: an open call's record is mapped, and has its thread here.
            unsafe { *open.record.add(Tag::AFTER_TIME).cast::<u32>() |= Tag::INJECTED };
        }
    });
}

/// Whether what has its frame at this address is inside a recorded call.
pub fn is_in_call(frame: usize) -> bool {
    let ask = |mut thread: Entered| {
        thread.find_enclosing(frame, 0);
        thread.innermost.is_some()
    };
    Entered::with(ask).unwrap_or(false)
}

/// Reads a value of the program's, if it is there.
pub fn peek<T: Plain>(address: *const T) -> Option<T> {
    guarded(|memory| memory.read(address))
}

/// The kernel's id of this thread.
pub fn id() -> u32 {
    Entered::with(|thread| thread.id).unwrap_or(0)
}

impl ThreadState {
    /// Appends a note or a remark to a lane of notes.
    pub fn write(&mut self, sink: &'static Sink, tag: Tag, value: &impl Serialize) -> Option<NotePlace> {
        let length = postcard::experimental::serialized_size(value).ok()?;
        let lane = self.lane(sink, Content::Notes, (Tag::PAYLOAD + length).next_multiple_of(Tag::SIZE))?;
        let chunk = &mut self.lanes[lane].chunk;
        let place = NotePlace { lane, opened: chunk.opened, record: chunk.cursor() };
        chunk.append(tag, clock::now(), value).map(|_| place)
    }
}

impl Sink {
    /// Records a note, during a call or outside one.
    pub fn write_note(&'static self, note: &Note<'_>) {
        self.write(Tag::Note, note);
    }

    /// Records a message for the user, unless this process has recorded the same one.
    pub fn tell_once(&'static self, message: fmt::Arguments<'_>) {
        self.write_once(message, |message| self.write_note(&Note::Message(message)));
    }

    /// Has `write` record a text, unless this process has recorded the same one.
    pub fn write_once(&'static self, message: fmt::Arguments<'_>, write: impl Fn(&str)) {
        let tell = |()| {
            let message = message.to_string();
            if self.is_news(&message)? {
                write(&message);
            }
            Ok(())
        };
        if let Err(cause) = guarded_aside(|_, _| heap::prepare().and_then(tell)) {
            self.count_loss(Lost::Notes, cause);
        }
    }

    pub fn write_remark(&'static self, remark: &Remark<'_>) {
        self.write(Tag::Later { kind: remark::KIND }, remark);
    }

    fn write(&'static self, tag: Tag, value: &impl Serialize) {
        if let Err(cause) = Entered::with(|mut thread| thread.write(self, tag, value)) {
            self.count_loss(Lost::Notes, cause);
        }
    }
}
