//! Records the usual call in as few instructions as may be, and hands any other to [`calls`].
//!
//! The usual call is its thread's only one, goes to the same API as the last, and has only arguments of four or eight
//! bytes. It ends here too if it returns zero and has no outputs. The bytes are the same either way.
//!
//! The clock is read after the checks, since the processor overlaps the reading with the loads before it.

use std::ptr;

use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::record::{ShortTime, Tag};

use super::calls::{self, copy_value};
use super::long_lists;
use super::plan::Widths;
use super::stream::Stream;
use crate::write::chunk;
use crate::write::lanes::{Content, OpenCall, ThreadState};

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
#[inline(never)]
pub unsafe fn begin(stream: &'static Stream, frame: usize, index: usize, params: *const *const u8) {
    // SAFETY: the caller vouches for the arguments, and the chunk has room for any call.
    unsafe {
        if let Some(mut entered) = ThreadState::enter_if_idle()
            && let thread @ ThreadState { depth: 0, .. } = &mut *entered
            && let Some(lane) = thread.lanes.first_mut()
            && ptr::eq(lane.sink, &stream.sink)
            && lane.content == Content::Calls
            && lane.chunk.room() >= LARGEST_CALL
            && let Some(plans) = stream.plans()
            && let Some(plan) = plans.function(index)
            && let Some(widths) = plan.quick_start
            && !long_lists::has_any(plan, params)
            && let Some(start) = thread.clock.extrapolate()
            && let Some(ShortTime(time)) = ShortTime::begun(start, lane.chunk.opened)
        {
            let record = lane.chunk.cursor();
            lane.chunk.prefetch();
            let (function, may_end_quickly) = (plan.number, plan.may_end_quickly);
            lane.open = Some(OpenCall { function, record, frame, start, may_end_quickly, has_stack: false });
            thread.depth = 1;
            record.add(Tag::TIME).cast::<u64>().write_unaligned(time);
            record.add(Tag::AFTER_TIME).cast::<u32>().write(thread.id);
            let length = widths.copy(params, record.add(Tag::PAYLOAD)).offset_from_unsigned(record);
            lane.chunk.commit(Tag::ShortCall { function }, length, 0);
            if !plan.inputs.is_empty() {
                std::hint::cold_path();
                calls::read_inputs(entered, 0, plans, plan);
            }
            return;
        }
        aside(move || calls::begin(stream, frame, index, params));
    }
}

/// # Safety
/// As for [`calls::end`].
#[inline(always)]
pub unsafe fn end(stream: &'static Stream, frame: usize, result: *const u8, status: *const u8) {
    // SAFETY: a call that may end quickly is a short one, and its result is a `u32`.
    unsafe {
        if let Some(mut entered) = ThreadState::enter_if_idle()
            && let thread = &mut *entered
            && let Some(lane) = thread.lanes.first_mut()
            && let Some(open @ OpenCall { may_end_quickly: true, .. }) = lane.open
            && open.frame == frame
            && ptr::eq(lane.sink, &stream.sink)
            && result.cast::<u32>().read_unaligned() == 0
            && let Some(now) = thread.clock.extrapolate()
            && let Some(time) = ShortTime::returned(open.start, now - open.start)
        {
            chunk::end_in_place(open.record, time);
            lane.open = None;
            thread.depth -= 1;
            return;
        }
        aside(move || calls::end(stream, frame, result, status));
    }
}

/// Moves the general case out of line, so that the usual call takes no jump. `cold_path` does not reach through the checks.
#[cold]
#[inline(never)]
fn aside(general: impl FnOnce()) {
    general()
}
