//! Gives each command an event of ours, or a reference to the program's, and says what the command is.

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::note::{Command, Memory};

use super::pending::{Pending, Untimed};
use super::{Hook, Timing, driver};
use crate::timed::{InFlightCount, OwnedCommand};
use crate::{clock, thread};

pub(super) struct Timed;

trait Enqueue: Function<Output = cl_error> {
    fn queue(&self) -> cl_command_queue;

    fn event(&mut self) -> &mut *mut cl_event;

    /// # Safety
    /// The driver has just accepted the call.
    unsafe fn describe(&self, timing: &Timing) -> OwnedCommand;
}

impl<F: Enqueue> Hook<F> for Timed {
    unsafe fn around(mut call: F, timing: &Timing, next: &mut dyn FnMut(F) -> cl_error) -> cl_error {
        let queue = call.queue();
        timing.collect(queue);
        if let Err(why) = timing.has_room(queue) {
            return untimed(next(call), why, timing);
        }
        let (mut own_event, programs_event) = (cl_event::NULL, *call.event());
        if programs_event.is_null() {
            *call.event() = &raw mut own_event;
        }
        let enqueued = clock::now();
        let result = next(call);
        if result != CL_SUCCESS {
            return result;
        }
        // SAFETY: the driver has accepted the call, and so has written a live event.
        unsafe {
            let event = call.event().read();
            if !programs_event.is_null()
                && let Err(error) = driver::call(clRetainEvent { event })
            {
                return untimed(result, Untimed::Refused(error), timing);
            }
            let (subject, appended_by) = (call.describe(timing), thread::current_call(timing.stream));
            let _in_flight = InFlightCount::begin(timing.stream);
            timing.add(queue, Pending { event, subject, appended_by, enqueued, _in_flight });
        }
        result
    }
}

impl Hook<clEnqueueCommandBufferKHR> for Timed {
    unsafe fn around(
        call: clEnqueueCommandBufferKHR,
        timing: &Timing,
        next: &mut dyn FnMut(clEnqueueCommandBufferKHR) -> cl_error,
    ) -> cl_error {
        untimed(next(call), Untimed::CommandBuffer, timing)
    }
}

fn untimed(result: cl_error, why: Untimed, timing: &Timing) -> cl_error {
    if result == CL_SUCCESS {
        timing.report(why);
    }
    result
}

/// # Safety
/// The kernel is live.
unsafe fn kernel(kernel: cl_kernel, groups: Option<[u32; 3]>) -> OwnedCommand {
    // SAFETY: the caller's contract.
    OwnedCommand::Kernel { name: unsafe { driver::kernel_name(kernel) }.unwrap_or_default().into(), groups }
}

/// `None` if the driver chooses the size of a group.
fn groups(call: &clEnqueueNDRangeKernel) -> Option<[u32; 3]> {
    let mut groups = [1; 3];
    for (axis, count) in groups.iter_mut().enumerate().take(call.work_dim as usize) {
        let local = size(call.local_work_size, axis).filter(|&local| local > 0)?;
        *count = size(call.global_work_size, axis)?.div_ceil(local).try_into().ok()?;
    }
    Some(groups)
}

fn size(sizes: *const usize, axis: usize) -> Option<u64> {
    if sizes.is_null() { None } else { thread::peek(sizes.wrapping_add(axis).cast()).map(u64::from_ne_bytes) }
}

fn volume(region: *const usize) -> Option<u64> {
    size(region, 0)?.checked_mul(size(region, 1)?)?.checked_mul(size(region, 2)?)
}

/// # Safety
/// The image is live.
unsafe fn pixels(image: cl_mem, region: *const usize) -> Option<u64> {
    // SAFETY: the caller's contract.
    volume(region)?.checked_mul(unsafe { driver::pixel_size(image) }.ok()? as u64)
}

fn copy(from: Memory, to: Memory, bytes: Option<u64>) -> OwnedCommand {
    OwnedCommand::Transfer(Command::Copy { from, to, bytes })
}

fn fill(to: Memory, bytes: u64) -> OwnedCommand {
    OwnedCommand::Transfer(Command::Fill { to, bytes })
}

macro_rules! enqueues {
    (|$call:ident, $timing:ident| $($function:ty => $subject:expr,)+) => {$(
        impl Enqueue for $function {
            fn queue(&self) -> cl_command_queue {
                self.command_queue
            }

            fn event(&mut self) -> &mut *mut cl_event {
                &mut self.event
            }

            #[allow(unused_unsafe, unused_variables, reason = "only some commands ask the driver, or have a pointer")]
            unsafe fn describe(&self, $timing: &Timing) -> OwnedCommand {
                let $call = self;
                // SAFETY: the handles of a call that the driver has accepted are live.
                unsafe { $subject }
            }
        }
    )+};
}

const BUFFER: Memory = Memory::Device;
const IMAGE: Memory = Memory::Image;

enqueues! {
    |call, timing|
    clEnqueueNDRangeKernel => kernel(call.kernel, groups(call)),
    clEnqueueTask => kernel(call.kernel, Some([1; 3])),
    clEnqueueReadBuffer => copy(BUFFER, timing.kind_of(call.ptr), Some(call.size as u64)),
    clEnqueueWriteBuffer => copy(timing.kind_of(call.ptr), BUFFER, Some(call.size as u64)),
    clEnqueueCopyBuffer => copy(BUFFER, BUFFER, Some(call.size as u64)),
    clEnqueueFillBuffer => fill(BUFFER, call.size as u64),
    clEnqueueReadBufferRect => copy(BUFFER, timing.kind_of(call.ptr), volume(call.region)),
    clEnqueueWriteBufferRect => copy(timing.kind_of(call.ptr), BUFFER, volume(call.region)),
    clEnqueueCopyBufferRect => copy(BUFFER, BUFFER, volume(call.region)),
    clEnqueueReadImage => copy(IMAGE, timing.kind_of(call.ptr), pixels(call.image, call.region)),
    clEnqueueWriteImage => copy(timing.kind_of(call.ptr), IMAGE, pixels(call.image, call.region)),
    clEnqueueCopyImage => copy(IMAGE, IMAGE, pixels(call.src_image, call.region)),
    clEnqueueFillImage => fill(IMAGE, pixels(call.image, call.region).unwrap_or(0)),
    clEnqueueCopyImageToBuffer => copy(IMAGE, BUFFER, pixels(call.src_image, call.region)),
    clEnqueueCopyBufferToImage => copy(BUFFER, IMAGE, pixels(call.dst_image, call.region)),
    clEnqueueSVMMemcpy => copy(timing.kind_of(call.src_ptr), timing.kind_of(call.dst_ptr), Some(call.size as u64)),
    clEnqueueSVMMemFill => fill(timing.kind_of(call.svm_ptr), call.size as u64),
    clEnqueueMemcpyINTEL => copy(timing.kind_of(call.src_ptr), timing.kind_of(call.dst_ptr), Some(call.size as u64)),
    clEnqueueMemFillINTEL => fill(timing.kind_of(call.dst_ptr), call.size as u64),
    clEnqueueMemsetINTEL => fill(timing.kind_of(call.dst_ptr), call.size as u64),
}
