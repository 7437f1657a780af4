//! Records any call: a record as it begins, which its return completes or follows with another. No lock is taken.
//!
//! The usual call takes the shorter way in [`quick`](super::quick).

use std::mem::MaybeUninit;
use std::{ptr, slice};

use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::CallId;
use zetrace_format::record::{ShortTime, Tag};
use zetrace_format::schema::Outcome;

use super::blocks::{LastCall, Side};
use super::link::Link;
use super::live::LiveCall;
use super::plan::{FunctionPlan, Plans};
use super::stream::Stream;
use super::{driver_time, long_lists, pause, stacks};
use crate::os::aside::aside;
use crate::write::chunk::{self, Chunk};
use crate::write::folds;
use crate::write::lanes::{Content, Frame, Lane, OpenCall};
use crate::write::state::{self, Entered};

/// Records that a call begins. Its start is read last, so that its duration has none of this work.
///
/// # Safety
/// `params` points to each argument of the layer's function number `index`.
#[inline(never)]
pub unsafe fn begin(stream: &'static Stream, frame: Frame, index: usize, params: *const *const u8) {
    // SAFETY: the caller's contract.
    let write = |mut thread: Entered| unsafe { write_call(&mut thread, stream, frame, index, params) };
    let outcome = if pause::is_paused() { Ok(None) } else { Entered::with(write) };
    if let Err(cause) = outcome {
        stream.sink.count_loss(Lost::Calls, cause);
    }
    if outcome != Ok(Some(())) {
        state::add_unrecorded_calls(1);
    }
}

/// `None` if the call has no record. If it should have one, that is counted.
///
/// # Safety
/// As for [`begin`].
#[inline(never)]
unsafe fn write_call(
    entered: &mut Entered,
    stream: &'static Stream,
    frame: Frame,
    index: usize,
    params: *const *const u8,
) -> Option<()> {
    let (sink, memory) = (&stream.sink, entered.memory);
    if entered.innermost.is_some() {
        entered.find_enclosing(frame.address, index);
    }
    // SAFETY: the caller vouches for the arguments.
    let (place, plans, plan) = unsafe { find_room(entered, stream, index, params) }?;
    // SAFETY: as above.
    let call = unsafe { LiveCall::new(plans.schema, &plans.schema.functions[index], params, memory) };
    let (has_stack, frame) =
        (plan.stacks.takes_at_start(&call), plan.frame(frame).unwrap_or_else(|| plan.learn_frame(frame)));

    let thread = &mut **entered;
    let (outer, mut depth) = (thread.innermost, 0);
    match outer.and_then(|outer| thread.lanes[usize::from(outer)].open.as_mut()) {
        Some(outer) => (depth, outer.has_inner_calls) = (outer.depth.saturating_add(1), true),
        None => thread.usual = place,
    }
    let Lane { chunk, open, .. } = &mut thread.lanes[place];
    chunk.prefetch();
    // SAFETY: the chunk has room for the record, which is then its last call. The plan has the size of each argument.
    let call = unsafe {
        let (record, mut length) = (chunk.cursor(), Tag::PAYLOAD);
        for (argument, &size) in plan.sizes.iter().enumerate() {
            copy_value(params.add(argument).read(), record.add(length), size);
            length += size;
        }
        chunk.put(Tag::AFTER_TIME, thread.id | u32::from(depth) << Tag::DEPTH_SHIFT);
        chunk.skip(length);
        if !plan.inputs.is_empty() {
            LastCall { sink, plans, plan, memory, chunk, record, length }.capture(Side::Inputs, None)?;
        }
        let start = thread.clock.read();
        chunk::begin_call(record, length, plan.number, start, chunk.opened);
        *open.insert(OpenCall {
            outer,
            depth,
            has_stack,
            ..OpenCall::outermost(plan.number, record, length, frame, start)
        })
    };
    thread.innermost = Some(place as u16);
    if has_stack {
        thread.lanes[place].stack = stacks::record(thread, sink, thread.call_id(&call), memory);
        driver_time::begin_again(thread, place);
    }
    Some(())
}

/// The place of a lane with room for the call, and the call's plan. Without those, the call is counted as lost.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
unsafe fn find_room(
    thread: &mut Entered,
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
            aside(|| long_lists::write(thread, sink, plan, params));
        }
    }
    Some((thread.lane(sink, Content::Calls, plan.least_room)?, plans, plan))
}

/// Records that the call with this frame returns.
///
/// # Safety
/// `result` points to that call's result. If the function writes a result code, `status` points to that.
#[inline(never)]
pub unsafe fn end(stream: &'static Stream, frame: usize, result: *const u8, status: *const u8) {
    // SAFETY: the caller's contract.
    let write = |mut thread: Entered| unsafe { complete_call(&mut thread, stream, frame, result, status) };
    if Entered::with(write) != Ok(Some(())) {
        state::count_stray_return(&stream.sink);
    }
}

/// `None` if this thread has no such call.
///
/// # Safety
/// As for [`end`].
#[inline(never)]
unsafe fn complete_call(
    entered: &mut Entered,
    stream: &'static Stream,
    frame: usize,
    result: *const u8,
    status: *const u8,
) -> Option<()> {
    let (sink, memory, thread) = (&stream.sink, entered.memory, &mut **entered);
    let now = thread.clock.read();
    let is_it = |lane: &&mut Lane| {
        ptr::eq(lane.sink, sink) && lane.open.is_some_and(|open| open.frame.address == frame)
    };
    // An earlier call with this frame was left.
    let lane = thread.lanes.iter_mut().filter(is_it).max_by_key(|lane| lane.open.map(|open| open.start))?;
    let Lane { ref mut chunk, ref mut open, ref mut folds, .. } = *lane;
    let OpenCall { function, record, length, start, returned, has_stack, outer, .. } = open.take()?;
    thread.innermost = outer;
    let (plans, now) = (stream.plans()?, if returned == 0 { now } else { returned });
    let plan = plans.function(function.into())?;

    let has_code = plan.has_plain_result && plan.result_size > 0;
    // SAFETY: the caller vouches for the result, which if plain is a `u32` or nothing.
    let code = if has_code { unsafe { result.cast::<u32>().read_unaligned() } } else { 0 };
    let code_bytes = code.to_le_bytes();
    // SAFETY: the call is the chunk's last, and has left room for its return record. Each link is a pointer among the record's arguments.
    let (stored, may_have_outputs) = unsafe {
        // Most outputs are optional, and a program often passes null for them.
        let is_given =
            |link: &Link| record.add(Tag::PAYLOAD + link.offset).cast::<usize>().read_unaligned() != 0;
        let may_have_outputs = plan.returns_text || plan.outputs.iter().any(is_given);
        if !may_have_outputs
            && plan.has_plain_result
            && let Some(flag) = plan.flag_for(code)
            && ShortTime::begun(start, chunk.opened).is_some()
            && let Some(time) = ShortTime::returned(start, now - start)
        {
            chunk::end_in_place(record, time, flag);
            (&code_bytes[..], false)
        } else {
            (write_return(chunk, plan, now, result, status), may_have_outputs)
        }
    };
    if !may_have_outputs && plan.stacks == stacks::Policy::Never && plan.folds == folds::Policy::Off {
        return Some(());
    }
    let outcome = plans.schema.functions[usize::from(function)].verdict.outcome(stored);
    if outcome.has_worked() && may_have_outputs {
        let text = if plan.returns_text { Some(stored.as_ptr().addr() - record.addr()) } else { None };
        let call = LastCall { sink, plans, plan, memory, chunk, record, length: length.into() };
        // SAFETY: the call is the chunk's last.
        let Some(()) = (unsafe { call.capture(Side::Outputs, text) }) else { return Some(()) };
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
        stacks::record(thread, sink, call, memory);
    }
    Some(())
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
