//! `--stacks`: where errors, allocations and long waits were called from.

use serde::{Serialize, Serializer};
use zetrace_format::note::CallId;
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Stack};
use zetrace_format::schema::{Function, Life};

use super::live::LiveCall;
use crate::os::aside::aside;
use crate::os::peek::Peek;
use crate::os::walker::Walker;
use crate::write::lanes::NotePlace;
use crate::write::sink::Sink;
use crate::write::state::ThreadState;

/// When a call's stack is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    Never,
    /// As it begins, since it makes something or is a wait that may never return.
    Always,
    /// As it begins if it is told to block, and else as it returns, if it failed or took long.
    IfNotable,
}

impl Policy {
    pub fn of(function: &Function) -> Self {
        let meaning = &function.meaning;
        let creates = function.traits.returns_new
            || function.params.iter().any(|param| param.life == Some(Life::Creates));
        // Each command of OpenCL and Unified Runtime may make an event.
        let is_notable =
            creates && meaning.submits.is_none() || meaning.allocates.is_some() || meaning.waits.is_some();
        if is_notable { Self::Always } else { Self::IfNotable }
    }

    #[inline(always)]
    pub fn takes_at_start(self, call: &LiveCall<'_>) -> bool {
        let blocks = || call.function.meaning.blocks_if().is_some_and(|it| it.truth(call) != Some(false));
        self == Self::Always || self == Self::IfNotable && blocks()
    }

    pub fn takes_at_end(self, has_failed: bool, duration: u64) -> bool {
        self == Self::IfNotable && (has_failed || duration >= Stack::LONG_CALL)
    }
}

#[cold]
pub fn record(
    thread: &mut ThreadState,
    sink: &'static Sink,
    call: CallId,
    memory: Peek,
) -> Option<NotePlace> {
    let mut walker = thread.walker.take().unwrap_or_else(|| aside(Box::default));
    walker.take_stack(memory);
    let place = thread.write(sink, Tag::Later { kind: remark::KIND }, &Taken { call, walker: &walker });
    thread.walker = Some(walker);
    place
}

/// Encoded as a [`Remark::Stack`](remark::Remark::Stack) is, whose vectors would have to be allocated.
/// Postcard writes a small `u16` as it does a `u8`.
struct Taken<'a> {
    call: CallId,
    walker: &'a Walker,
}

impl Serialize for Taken<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Paths<'a>(&'a Walker);
        impl Serialize for Paths<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.paths().map(serde_bytes::Bytes::new))
            }
        }
        (Stack::VARIANT, self.call, Paths(self.walker), &self.walker.frames).serialize(serializer)
    }
}

/// Has a recorded stack name its call by a later start. `None` if it cannot.
pub fn rename(thread: &ThreadState, place: NotePlace, old: CallId, new: CallId) -> Option<()> {
    /// The kind of remark comes first, and then the call.
    const OFFSET: usize = Tag::PAYLOAD + 1;
    let (mut old_bytes, mut new_bytes) = ([0; 24], [0; 24]);
    let (old, new) =
        (postcard::to_slice(&old, &mut old_bytes).ok()?, postcard::to_slice(&new, &mut new_bytes).ok()?);
    if thread.lanes[place.lane].chunk.opened != place.opened || old.len() != new.len() {
        return None;
    }
    // SAFETY: the record is still mapped, only this thread writes it, and it names the call there.
    unsafe { place.record.add(OFFSET).copy_from_nonoverlapping(new.as_ptr(), new.len()) };
    Some(())
}
