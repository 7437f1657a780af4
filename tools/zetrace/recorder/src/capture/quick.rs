//! Records the usual call in as few instructions as may be, and hands any other to [`calls`].
//!
//! The usual call is its thread's only one, goes to the same API as the last, and has only arguments of four or eight
//! bytes. It ends here too if it returns zero or "not yet", and has no outputs. The bytes are the same either way.

use std::ptr;

use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::record::{ShortTime, Tag};

use super::blocks::{LastCall, Side};
use super::calls::{self, copy_value};
use super::long_lists;
use super::plan::Widths;
use super::stream::Stream;
use crate::write::chunk;
use crate::write::lanes::{Content, Frame, OpenCall};
use crate::write::state::{Entered, ThreadState};

impl Widths {
    /// Packs the arguments at `to`, and gives their end.
    ///
    /// # Safety
    /// `params` points to each argument, and `to` has room for all.
    #[inline(always)]
    unsafe fn copy(self, mut params: *const *const u8, mut to: *mut u8) -> *mut u8 {
        let mut bits = self.0.get();
        while bits > 1 {
            // SAFETY: there is a bit for each argument, which tells its size.
            unsafe {
                if bits & 1 == 1 {
                    copy_value(params.read(), to, 8);
                    to = to.add(8);
                } else {
                    copy_value(params.read(), to, 4);
                    to = to.add(4);
                }
                (params, bits) = (params.add(1), bits >> 1);
            }
        }
        to
    }
}

/// # Safety
/// As for [`calls::begin`].
#[inline(always)]
pub unsafe fn begin(stream: &'static Stream, frame: Frame, index: usize, params: *const *const u8) {
    // SAFETY: the caller vouches for the arguments, and the chunk has room for any call.
    unsafe {
        if let Some(mut entered) = Entered::if_ready()
            && let memory = entered.memory
            && let thread @ ThreadState { innermost: None, .. } = &mut *entered
            && let Some(lane) = thread.lanes.get_mut(thread.usual)
            && ptr::eq(lane.sink, &stream.sink)
            && lane.content == Content::Calls
            && lane.open.is_none()
            && lane.chunk.room() >= LARGEST_CALL
            && let Some(plans) = stream.plans()
            && let Some(plan) = plans.function(index)
            && let Some(widths) = plan.quick_start
            && let Some(frame) = plan.frame(frame)
            && !long_lists::has_any(plan, params)
        {
            let (chunk, function) = (&mut lane.chunk, plan.number);
            let record = chunk.cursor();
            chunk.prefetch();
            chunk.put(Tag::AFTER_TIME, thread.id);
            let length = widths.copy(params, record.add(Tag::PAYLOAD)).offset_from_unsigned(record);
            chunk.skip(length);
            if !plan.inputs.is_empty() {
                // With room for any call, this cannot fail.
                LastCall { sink: lane.sink, plans, plan, memory, chunk, record, length }
                    .capture(Side::Inputs, None);
            }
            let start = thread.clock.read();
            chunk::begin_call(record, length, function, start, chunk.opened);
            let may_end_quickly = plan.may_end_quickly && ShortTime::begun(start, chunk.opened).is_some();
            lane.open = Some(OpenCall {
                may_end_quickly,
                ..OpenCall::outermost(function, record, length, frame, start)
            });
            thread.innermost = Some(thread.usual as u16);
            return;
        }
        out_of_line(move || calls::begin(stream, frame, index, params));
    }
}

/// # Safety
/// As for [`calls::end`].
#[inline(always)]
pub unsafe fn end(stream: &'static Stream, frame: usize, result: *const u8, status: *const u8) {
    // SAFETY: a call that may end quickly is a short one, and its result is a `u32`.
    unsafe {
        if let Some(mut entered) = Entered::if_ready()
            && let thread = &mut *entered
            && let Some(place) = thread.innermost
            && let Some(lane) = thread.lanes.get_mut(usize::from(place))
            && let Some(open @ OpenCall { may_end_quickly: true, .. }) = &lane.open
            && open.frame.address == frame
            && ptr::eq(lane.sink, &stream.sink)
            && let Some(flag) = match result.cast::<u32>().read_unaligned() {
                0 => Some(0),
                code => stream.plans().and_then(|plans| plans.function(open.function.into())?.flag_for(code)),
            }
            && let Some(now) = thread.clock.extrapolate()
            && let Some(time) = ShortTime::returned(open.start, now - open.start)
        {
            chunk::end_in_place(open.record, time, flag);
            (lane.open, thread.innermost) = (None, None);
            return;
        }
        out_of_line(move || calls::end(stream, frame, result, status));
    }
}

/// Moves the general case out of line, so that the usual call takes no jump. `cold_path` does not reach through the checks.
#[cold]
#[inline(never)]
fn out_of_line(general: impl FnOnce()) {
    general()
}
