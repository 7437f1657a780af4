//! Lists of which a reader needs every element, and which are too long for their call's record.

use zetrace_format::layout::integer;
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use super::link::LONGEST_ARRAY;
use super::plan::{FunctionPlan, WholeList};
use crate::write::lanes::Content;
use crate::write::sink::Sink;
use crate::write::state::Entered;

const PIECE: usize = 4096;
/// For the rest of a piece's record.
const ROOM_FOR_HEAD: usize = 64;

/// # Safety
/// `params` points to each argument of the list's function.
#[inline(always)]
unsafe fn count(list: &WholeList, params: *const *const u8) -> usize {
    // SAFETY: the caller's contract, and the plan has the size of the count.
    integer(unsafe { std::slice::from_raw_parts(params.add(list.count).read(), list.count_size) }) as usize
}

/// # Safety
/// `params` points to each argument of the plan's function.
#[inline(always)]
pub unsafe fn has_any(plan: &FunctionPlan, params: *const *const u8) -> bool {
    // SAFETY: the caller's contract.
    plan.whole_lists.iter().any(|list| unsafe { count(list, params) } > LONGEST_ARRAY)
}

/// Writes them before their call and in its lane, so that a reader has them when it meets the call.
///
/// # Safety
/// As for [`has_any`], and the thread is aside.
#[cold]
pub unsafe fn write(
    thread: &mut Entered,
    sink: &'static Sink,
    plan: &FunctionPlan,
    params: *const *const u8,
) -> Option<()> {
    let mut piece = vec![0; PIECE];
    for list in &plan.whole_lists {
        // SAFETY: the caller's contract, and the parameter is a pointer.
        let (start, count) =
            unsafe { (params.add(list.parameter).read().cast::<*const u8>().read(), count(list, params)) };
        let total = if count > LONGEST_ARRAY { count.saturating_mul(list.element_size) } else { 0 };
        for offset in (0..total).step_by(PIECE) {
            let bytes = &mut piece[..PIECE.min(total - offset)];
            // SAFETY: the piece has room.
            unsafe { thread.memory.copy(start.wrapping_add(offset), bytes.as_mut_ptr(), bytes.len()) }?;
            let place = thread.lane(sink, Content::Calls, PIECE + ROOM_FOR_HEAD)?;
            let (parameter, offset, total) = (list.parameter as u16, offset as u64, total as u64);
            let remark = Remark::Piece { thread: thread.id, parameter, offset, total, bytes };
            let time = thread.clock.read();
            thread.lanes[place].chunk.append(Tag::Later { kind: remark::KIND }, time, &remark);
        }
    }
    Some(())
}
