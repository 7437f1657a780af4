//! Follows each function by its meaning. A command gets an event of ours, or we take a reference to the program's.

use std::ffi::{CStr, c_void};
use std::ptr;

use cl_tracing::*;
use zetrace_format::note::Memory;
use zetrace_format::schema::meaning::{Allocates, Frees, Submits};
use zetrace_format::schema::{self, Memory as _, Operand, Schema, Shape};
use zetrace_format::untimed::Reason;

use super::pending::{self, Command};
use super::{driver, schema, stream, with};
use crate::capture::live::LiveCall;
use crate::os::{clock, heap};
use crate::timing::hook::Follower;
use crate::timing::work::{self, InFlightCount, Memories, OwnedCommand, count_untimed};

#[inline(never)]
pub fn needs_hook(function: &schema::Function) -> bool {
    let meaning = &function.meaning;
    let allocated = meaning.allocates.as_ref().map(|it| &it.object);
    submission(function).is_some()
        || meaning.waits.is_some()
        || meaning.frees.is_some()
        || allocated.is_some_and(is_pointer)
        || is_unknown_command(function)
}

/// Of work that runs, which is not that of a command that is only put into a buffer.
fn submission(function: &schema::Function) -> Option<&Submits> {
    let submits = function.meaning.submits.as_ref()?;
    Some(submits).filter(|it| it.signals.is_some() && (function.meaning.is_work() || it.lists.is_some()))
}

fn is_unknown_command(function: &schema::Function) -> bool {
    let queues = &schema().rules().types.queues;
    function.traits.lacks_meaning
        && function.params.iter().any(|param| queues.contains(&schema()[param.ty].name))
}

fn is_pointer(operand: &Operand) -> bool {
    operand.object_type().is_some_and(|ty| matches!(schema()[ty].is, Shape::Pointer(_)))
}

pub struct Commands;

impl Follower for Commands {
    fn schema() -> &'static Schema {
        schema()
    }

    unsafe fn follow(name: &'static CStr, mut call: LiveCall<'static>, next: &mut dyn FnMut() -> u64) -> u64 {
        let meaning = &call.function.meaning;
        if let Some(submits) = submission(call.function) {
            // SAFETY: the caller's contract.
            return unsafe { enqueue(name, submits, &call, next) };
        }
        if let Some(frees) = &meaning.frees {
            forget_freed(frees, &call);
        }
        let result = next();
        call.result = Some(result);
        if let Some(Allocates { object, kind, bytes: Some(bytes), .. }) = &meaning.allocates
            && let (Some(start @ 1..), Some(bytes)) = (object.number(&call), bytes.number(&call))
            && !heap::is_short()
        {
            with(|known| known.allocations.add(start, bytes, *kind));
        }
        if let Some(waits) = &meaning.waits {
            for object in objects(&waits.r#for, &call) {
                pending::collect_awaited(ptr::with_exposed_provenance_mut(object as usize));
            }
            pending::collect_others();
        }
        if is_unknown_command(call.function) {
            count_untimed(stream(), Reason::UnknownFunction, "");
        }
        result
    }
}

fn forget_freed(Frees { object, r#if, .. }: &Frees, call: &LiveCall<'_>) {
    if r#if.as_ref().is_none_or(|condition| condition.truth(call) == Some(true)) {
        for start in objects(object, call) {
            with(|known| known.allocations.remove(start));
        }
    }
}

/// The one that the operand names, or those in its list.
fn objects(operand: &Operand, call: &LiveCall<'_>) -> Vec<u64> {
    let first = call.pointer(operand).addr();
    if !operand.is_list() {
        return vec![first as u64];
    }
    let item =
        |index: u64| call.number(first.checked_add(index as usize * size_of::<usize>())?, size_of::<usize>());
    (0..call.count(operand).unwrap_or(0)).map_while(item).collect()
}

/// # Safety
/// The arguments keep the function's contract, and it returns its code.
unsafe fn enqueue(name: &CStr, submits: &Submits, call: &LiveCall<'_>, next: &mut dyn FnMut() -> u64) -> u64 {
    let queue = cl_command_queue(call.pointer(&submits.to).cast());
    pending::collect(queue);
    let hindrance =
        if submits.lists.is_some() { Err(Reason::CommandBuffer) } else { pending::has_room(queue) };
    let (mut own_event, programs_event) = (cl_event::NULL, call.pointer(&submits.signals).cast::<cl_event>());
    let place = if programs_event.is_null() { &raw mut own_event } else { programs_event };
    if let (Ok(()), Some(signals)) = (hindrance, &submits.signals) {
        // SAFETY: the parameter points to an event, and the call is made below.
        unsafe { call.replace(signals, place.cast()) };
    }
    let enqueued = clock::now();
    let result = next();
    if result != 0 {
        return result;
    }
    if let Err(reason) = hindrance {
        count_untimed(stream(), reason, "");
        return result;
    }
    // SAFETY: the driver has accepted the call, and so has written a live event.
    unsafe {
        let event = place.read();
        if !programs_event.is_null()
            && let Err(error) = driver::call(clRetainEvent { event })
        {
            pending::count_refused(error);
            return result;
        }
        let (subject, appended_by) = (describe(call), stream().and_then(|stream| stream.current_call(name)));
        pending::add(
            queue,
            event,
            Command { subject, appended_by, enqueued, _in_flight: InFlightCount::begin(stream()) },
        );
        if submits.blocks_if.as_ref().is_some_and(|blocks| blocks.truth(call) == Some(true)) {
            pending::collect_awaited(event.0);
            pending::collect_others();
        }
    }
    result
}

/// # Safety
/// The driver has just accepted the call, whose handles are therefore live.
unsafe fn describe(call: &LiveCall<'_>) -> OwnedCommand {
    if let Some(command) = work::transfer(call, &OfAcceptedCall) {
        return OwnedCommand::Transfer(command);
    }
    let launch = call.function.meaning.launches.as_ref();
    let name = match launch.and_then(|launch| launch.kernel.as_ref()) {
        Some(kernel) => {
            // SAFETY: the caller's contract.
            unsafe { driver::kernel_name(cl_kernel(call.pointer(kernel).cast())) }.unwrap_or_default()
        }
        None => launch.and_then(|launch| launch.called.clone()).unwrap_or_default().into_bytes(),
    };
    OwnedCommand::Kernel { name: name.into(), groups: launch.and_then(|launch| work::groups(launch, call)) }
}

struct OfAcceptedCall;

impl Memories for OfAcceptedCall {
    fn kind_of(&self, pointer: *mut c_void, _: *mut c_void) -> Memory {
        with(|known| known.allocations.kind_of(pointer.addr() as u64)).unwrap_or(Memory::System)
    }

    fn pixel_size(&self, image: *mut c_void) -> Option<u64> {
        // SAFETY: the handles of a call that the driver has accepted are live.
        Some(unsafe { driver::pixel_size(cl_mem(image.cast())) }.ok()? as u64)
    }
}
