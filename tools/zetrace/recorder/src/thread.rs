//! The path of every call: one record as it begins and one as it returns, with no lock.

use std::mem::MaybeUninit;
use std::ptr;

use serde::Serialize;
use ze_tracing::ZE_RESULT_NOT_READY;
use zetrace_format::layout::{LARGEST_CALL, Tag, integer};
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::note::{CallId, Note};
use zetrace_format::remark::{self, Remark};

use crate::capture::{Capture, Side};
use crate::chunk::Chunk;
use crate::lanes::{Content, OpenCall, ThreadState};
use crate::peek::{Peek, Plain};
use crate::plan::Link;
use crate::stacks::Policy;
use crate::stream::{LEVEL_ZERO, Stream};
use crate::{pause, polls, stacks};

/// Records that a call begins. `frame` is an address on the call's stack.
///
/// # Safety
/// `params` points to each argument of the layer's function number `index`.
pub(crate) unsafe fn begin(stream: &'static Stream, frame: usize, index: usize, params: *const *const u8) {
    if pause::is_paused() {
        return;
    }
    let Some(mut entered) = ThreadState::enter() else {
        return stream.count_loss(Lost::Calls, Cause::Nested);
    };
    let thread = &mut *entered;
    if thread.depth > 0 {
        // Level Zero's layer shows no call that is made inside another.
        let nests = !ptr::eq(stream, &LEVEL_ZERO);
        thread.abandon(|open| open.is_within(frame) || !nests && open.is_of(stream));
    }
    let Some(place) = thread.lane(stream, Content::Calls, LARGEST_CALL) else { return };
    let lane = &mut thread.lanes[place];
    let (Some(chunk), Some(plans)) = (&mut lane.chunk, lane.plans) else { return };
    let Some(plan) = plans.function(index) else { return stream.count_loss(Lost::Calls, Cause::TooLarge) };
    chunk.prefetch();
    let (call, start) = (chunk.cursor(), thread.clock.read());
    // SAFETY: the chunk has room for a whole call, and the plan has the size of each argument.
    unsafe {
        chunk.put(Tag::TIME, start);
        chunk.put(Tag::AFTER_TIME, thread.id | thread.depth << Tag::DEPTH_SHIFT);
        let mut length = Tag::PAYLOAD;
        for (place, &size) in plan.sizes.iter().enumerate() {
            put_value(chunk, length, params.add(place).read(), size);
            length += size;
        }
        chunk.commit(Tag::Call { function: plan.number }, length, 0);
        if !plan.inputs.is_empty() {
            Capture::new(plans, thread.memory, chunk, call, Side::Inputs).arguments(&plan.inputs);
        }
    }
    lane.open = Some(OpenCall { plan, record: call, frame, start });
    thread.depth += 1;
    if plan.stacks == Policy::Always {
        let call = CallId { thread: thread.id, function: plan.number, start };
        drop(entered);
        stacks::record(stream, call);
    }
}

/// Records that the call with this frame returns.
///
/// # Safety
/// `result` points to that call's result. If the function writes a result code, `status` points to that.
pub(crate) unsafe fn end(stream: &'static Stream, frame: usize, result: *const u8, status: *const u8) {
    let Some(mut entered) = ThreadState::enter() else { return };
    let thread = &mut *entered;
    let mut lanes = thread.lanes.iter_mut().filter(|lane| ptr::eq(lane.stream, stream));
    let Some(lane) = lanes.find(|lane| lane.open.is_some_and(|open| open.frame == frame)) else { return };
    let (Some(OpenCall { plan, record, start, .. }), Some(chunk), Some(plans)) =
        (lane.open.take(), &mut lane.chunk, lane.plans)
    else {
        return;
    };
    thread.depth -= 1;
    // SAFETY: inputs take at most half of the room for a call, and a result a quarter. A code has no padding.
    let (now, has_failed) = unsafe {
        let (stored, now) = (chunk.cursor().add(Tag::AFTER_TIME), thread.clock.read());
        chunk.put(Tag::TIME, now);
        put_value(chunk, Tag::AFTER_TIME, result, plan.result_size);
        if plan.written_status_size > 0 {
            put_value(chunk, Tag::AFTER_TIME + plan.result_size, status, plan.written_status_size);
        }
        chunk.commit(Tag::Return, Tag::AFTER_TIME + plan.result_size + plan.written_status_size, 0);
        // Most outputs are optional, and a program often passes null for them.
        let is_null =
            |link: &Link| record.add(Tag::PAYLOAD + link.offset).cast::<usize>().read_unaligned() == 0;
        if plan.outputs.iter().all(is_null)
            && !plan.returns_text
            && plan.stacks == Policy::Never
            && plan.polls == polls::Policy::Off
        {
            return;
        }
        let code =
            plan.status.map(|code| integer(std::slice::from_raw_parts(stored.add(code.offset), code.size)));
        let has_outputs = code.is_none_or(|code| plans.schema.has_outputs(code));
        if has_outputs {
            let mut capture = Capture::new(plans, thread.memory, chunk, record, Side::Outputs);
            if plan.returns_text {
                capture.returned_text(stored.offset_from_unsigned(record));
            }
            capture.arguments(&plan.outputs);
        }
        // A poll is no failure, and there may be millions.
        (now, !has_outputs && (stream.layer.is_some() || code != Some(ZE_RESULT_NOT_READY.0.into())))
    };
    let call = CallId { thread: thread.id, function: plan.number, start };
    let takes_stack = plan.stacks.takes_at_end(has_failed, now.saturating_sub(start));
    if plan.polls != polls::Policy::Off {
        // A call that has failed or has a stack stays in the trace.
        let policy = if has_failed || takes_stack || plan.stacks == Policy::Always {
            polls::Policy::Other
        } else {
            plan.polls
        };
        // SAFETY: this call is the chunk's last, and a lane gets new folds with each chunk.
        unsafe { lane.folds.add(policy, chunk, record, call, now) };
    }
    if takes_stack {
        drop(entered);
        stacks::record(stream, call);
    }
}

/// # Safety
/// `value` has `size` bytes, and the chunk has room for them at that offset of its next record.
#[inline(always)]
unsafe fn put_value(chunk: &mut Chunk, offset: usize, value: *const u8, size: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        match size {
            8 => chunk.put(offset, value.cast::<MaybeUninit<u64>>().read_unaligned()),
            4 => chunk.put(offset, value.cast::<MaybeUninit<u32>>().read_unaligned()),
            _ => chunk.cursor().add(offset).copy_from_nonoverlapping(value, size),
        }
    }
}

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
        if let Some(chunk) = &mut thread.lanes[place].chunk {
            chunk.append(tag, value);
        }
    }
}
