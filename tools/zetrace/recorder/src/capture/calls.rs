//! Records any call: a record as it begins, which its return completes or follows with another. No lock is taken.
//!
//! The usual call takes the shorter way in [`quick`](super::quick).

use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::CallId;
use zetrace_format::record::{ShortTime, Tag};
use zetrace_format::schema::Outcome;

use super::blocks::{LastCall, Side};
use super::live::LiveCall;
use super::plan::{FunctionPlan, Link, Plans};
use super::stream::Stream;
use super::{long_lists, pause, stacks};
use crate::write::chunk::{self, Chunk};
use crate::write::folds;
use crate::write::lanes::{Content, Entered, Lane, OpenCall, ThreadState};

/// Records that a call begins. `frame` is an address on the call's stack.
///
/// # Safety
/// `params` points to each argument of the layer's function number `index`.
#[inline(never)]
pub unsafe fn begin(stream: &'static Stream, frame: usize, index: usize, params: *const *const u8) {
    if pause::is_paused() {
        return;
    }
    let Some(mut entered) = ThreadState::enter() else {
        return stream.sink.count_loss(Lost::Calls, Cause::Nested);
    };
    let thread = &mut *entered;
    if thread.depth > 0 {
        thread.abandon_within(frame);
    }
    // SAFETY: the caller vouches for the arguments.
    let Some((place, plans, plan)) = (unsafe { find_room(thread, stream, index, params) }) else { return };
    // SAFETY: as above.
    let call = unsafe { LiveCall::new(plans.schema, &plans.schema.functions[index], params, thread.memory) };
    let has_stack = plan.stacks.takes_at_start(&call);
    let Lane { chunk, open, .. } = &mut thread.lanes[place];
    chunk.prefetch();
    // SAFETY: the chunk has room for the record, and the plan has the size of each argument.
    unsafe {
        let (record, mut length) = (chunk.cursor(), Tag::PAYLOAD);
        for (argument, &size) in plan.sizes.iter().enumerate() {
            copy_value(params.add(argument).read(), record.add(length), size);
            length += size;
        }
        let start = thread.clock.read();
        let (tag, time) = match ShortTime::begun(start, chunk.opened) {
            Some(ShortTime(time)) => (Tag::ShortCall { function: plan.number }, time),
            None => (Tag::Call { function: plan.number }, start),
        };
        chunk.put(Tag::TIME, time);
        chunk.put(Tag::AFTER_TIME, thread.id | thread.depth << Tag::DEPTH_SHIFT);
        chunk.commit(tag, length, 0);
        *open =
            Some(OpenCall { function: plan.number, record, frame, start, may_end_quickly: false, has_stack });
        thread.depth += 1;
        if !plan.inputs.is_empty() || has_stack {
            read_inputs(entered, place, plans, plan);
        }
    }
}

/// The place of a lane with room for the call, and the call's plan. Without those, the call is counted as lost.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
unsafe fn find_room(
    thread: &mut ThreadState,
    stream: &'static Stream,
    index: usize,
    params: *const *const u8,
) -> Option<(usize, &'static Plans, &'static FunctionPlan)> {
    let sink = &stream.sink;
    // The first lane makes the file, and with it the plans.
    thread.lane(sink, Content::Calls, 0)?;
    let plans = stream.plans()?;
    let Some(plan) = plans.function(index) else {
        sink.count_loss(Lost::Calls, Cause::TooLarge);
        return None;
    };
    // SAFETY: the caller's contract.
    unsafe {
        if long_lists::has_any(plan, params) {
            long_lists::write(thread, sink, plan, params);
        }
    }
    let mut place = thread.lane(sink, Content::Calls, plan.least_room)?;
    if thread.depth == 0 && place > 0 {
        // The quick way looks only at the first lane.
        thread.lanes.swap(0, mem::take(&mut place));
    }
    Some((place, plans, plan))
}

/// Follows the record of a call that has just begun with its inputs, and with its stack if that is wanted.
///
/// # Safety
/// The open call of the lane at `place` is the last in its chunk.
#[inline(never)]
pub unsafe fn read_inputs(mut entered: Entered, place: usize, plans: &Plans, plan: &FunctionPlan) {
    let thread = &mut *entered;
    let Lane { sink, ref mut chunk, ref mut open, .. } = thread.lanes[place];
    let Some(OpenCall { record, start, has_stack, .. }) = *open else { return };
    let call = LastCall { sink, plans, plan, memory: thread.memory, chunk, record };
    // SAFETY: the caller vouches that the call is the last.
    if unsafe { call.capture(Side::Inputs, None) }.is_none() {
        (*open, thread.depth) = (None, thread.depth - 1);
    } else if has_stack {
        let call = CallId { thread: thread.id, function: plan.number, start };
        drop(entered);
        stacks::record(sink, call);
    }
}

/// Records that the call with this frame returns.
///
/// # Safety
/// `result` points to that call's result. If the function writes a result code, `status` points to that.
#[inline(never)]
pub unsafe fn end(stream: &'static Stream, frame: usize, result: *const u8, status: *const u8) {
    let Some(mut entered) = ThreadState::enter() else { return };
    let thread = &mut *entered;
    let mut lanes = thread.lanes.iter_mut().filter(|lane| ptr::eq(lane.sink, &stream.sink));
    let Some(lane) = lanes.find(|lane| lane.open.is_some_and(|open| open.frame == frame)) else { return };
    let Lane { sink, ref mut chunk, ref mut open, ref mut folds, .. } = *lane;
    let Some(OpenCall { function, record, start, has_stack, .. }) = open.take() else { return };
    thread.depth -= 1;
    let Some(plans) = stream.plans() else { return };
    let Some(plan) = plans.function(function.into()) else { return };
    let now = thread.clock.read();
    // SAFETY: the call is the chunk's last, and has left room for its return record. The caller vouches for the
    // result, which if plain is a `u32` or nothing. Each link is a pointer among the record's arguments.
    let (stored, may_have_outputs) = unsafe {
        // Most outputs are optional, and a program often passes null for them.
        let is_given =
            |link: &Link| record.add(Tag::PAYLOAD + link.offset).cast::<usize>().read_unaligned() != 0;
        let may_have_outputs = plan.returns_text || plan.outputs.iter().any(is_given);
        if !may_have_outputs
            && plan.has_plain_result
            && (plan.result_size == 0 || result.cast::<u32>().read_unaligned() == 0)
            && ShortTime::begun(start, chunk.opened).is_some()
            && let Some(time) = ShortTime::returned(start, now - start)
        {
            chunk::end_in_place(record, time);
            (&[0; size_of::<u32>()][..], false)
        } else {
            (write_return(chunk, plan, now, result, status), may_have_outputs)
        }
    };
    if !may_have_outputs && plan.stacks == stacks::Policy::Never && plan.folds == folds::Policy::Off {
        return;
    }
    let outcome = plans.schema.functions[usize::from(function)].verdict.outcome(stored);
    if outcome.has_worked() && may_have_outputs {
        let text = if plan.returns_text { Some(stored.as_ptr().addr() - record.addr()) } else { None };
        let call = LastCall { sink, plans, plan, memory: thread.memory, chunk, record };
        // SAFETY: the call is the chunk's last.
        let Some(()) = (unsafe { call.capture(Side::Outputs, text) }) else { return };
    }
    let (call, has_failed) = (CallId { thread: thread.id, function, start }, outcome == Outcome::Error);
    let takes_stack = !has_stack && plan.stacks.takes_at_end(has_failed, now - start);
    if plan.folds != folds::Policy::Off {
        // A call that has failed or has a stack stays in the trace.
        let stays = has_failed || takes_stack || has_stack;
        // SAFETY: this call is the chunk's last, and a lane gets new folds with each chunk.
        unsafe { folds.add(if stays { folds::Policy::Other } else { plan.folds }, chunk, record, call, now) };
    }
    if takes_stack {
        drop(entered);
        stacks::record(sink, call);
    }
}

/// Gives the result and the code as the record has them, which stay there until the call is taken back.
///
/// # Safety
/// The chunk has room for the record, and `result` and `status` are as for [`end`].
#[inline(always)]
unsafe fn write_return<'a>(
    chunk: &mut Chunk,
    plan: &FunctionPlan,
    now: u64,
    result: *const u8,
    status: *const u8,
) -> &'a [u8] {
    let length = plan.result_size + plan.written_status_size;
    // SAFETY: the caller vouches for the room, and the plan has both sizes.
    unsafe {
        let stored = chunk.cursor().add(Tag::AFTER_TIME);
        chunk.put(Tag::TIME, now);
        copy_value(result, stored, plan.result_size);
        if plan.written_status_size > 0 {
            copy_value(status, stored.add(plan.result_size), plan.written_status_size);
        }
        chunk.commit(Tag::Return, Tag::AFTER_TIME + length, 0);
        slice::from_raw_parts(stored, length)
    }
}

/// # Safety
/// `from` has `size` bytes, and `to` has room for them.
#[inline(always)]
pub unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    /// Keeps the bytes of padding as they are.
    unsafe fn copy<T>(from: *const u8, to: *mut u8) {
        // SAFETY: the size of `T` is that of the value.
        unsafe { to.cast::<MaybeUninit<T>>().write_unaligned(from.cast::<MaybeUninit<T>>().read_unaligned()) }
    }
    // SAFETY: the caller vouches for both places.
    unsafe {
        match size {
            8 => copy::<u64>(from, to),
            4 => copy::<u32>(from, to),
            _ => to.copy_from_nonoverlapping(from, size),
        }
    }
}
