//! Narrows a call's time to the driver's own, where the recorder has work to do between the call's two records.

use std::ffi::CStr;

use zetrace_format::note::CallId;

use super::stacks;
use super::stream::Stream;
use crate::write::chunk;
use crate::write::state::{Entered, ThreadState};

/// Has the open call of this lane begin now. What names it by its start must ask again.
pub(super) fn begin_again(thread: &mut ThreadState, place: usize) -> Option<()> {
    let mut open = thread.lanes[place].open.filter(|open| !open.has_inner_calls)?;
    let (old, start) = (thread.call_id(&open), thread.clock.read());
    if let Some(stack) = thread.lanes[place].stack.filter(|_| open.has_stack) {
        stacks::rename(thread, stack, old, CallId { start, ..old })?;
    }
    let lane = &mut thread.lanes[place];
    // SAFETY: the call is in progress, in this lane's chunk.
    unsafe { chunk::begin_call(open.record, open.length.into(), open.function, start, lane.chunk.opened) };
    (open.start, open.may_end_quickly) = (start, false);
    lane.open = Some(open);
    Some(())
}

/// The recorded call that a hook works for, if there is one.
pub struct HookedCall(Option<CallId>);

impl HookedCall {
    pub fn of(function: &CStr) -> Self {
        Self(Stream::all().iter().find_map(|stream| stream.current_call(function)))
    }

    /// Runs the driver's part of the call.
    #[inline(always)]
    pub fn time<T>(&mut self, driver: impl FnOnce() -> T) -> T {
        self.change(|thread, place| _ = begin_again(thread, place));
        let result = driver();
        self.change(|thread, place| {
            let now = thread.clock.read();
            if let Some(open) = &mut thread.lanes[place].open {
                (open.returned, open.may_end_quickly) = (now, false);
            }
        });
        result
    }

    /// It also makes the call the innermost again, whatever other fibers have called meanwhile.
    #[inline(never)]
    fn change(&mut self, change: fn(&mut ThreadState, usize)) {
        let Some(call) = self.0 else { return };
        let apply = |mut thread: Entered| {
            let place = thread
                .lanes
                .iter()
                .position(|lane| lane.open.is_some_and(|it| thread.call_id(&it) == call))?;
            change(&mut thread, place);
            thread.innermost = Some(place as u16);
            Some(thread.call_id(&thread.lanes[place].open?))
        };
        self.0 = Entered::with(apply).ok().flatten();
    }
}
