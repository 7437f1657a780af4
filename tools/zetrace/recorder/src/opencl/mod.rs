//! Times OpenCL's kernels, copies and fills, beneath the layer and so unseen by the trace.
//!
//! Each queue gets profiling switched on, and each command an event, which is read once the command is complete.
//! `docs/opencl.md` has the design.
//!
//! # Locks
//! There is one. It is never held during a call to the driver, which may run the program's callbacks.

mod clock;
mod commands;
mod driver;
mod memory;
mod pending;
mod queues;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use cl_tracing::rt::Function;
use cl_tracing::rt::lookup::{self, Around};
use cl_tracing::*;
use once_cell::race::OnceRef;

use self::clock::Offset;
use self::commands::Timed;
use self::memory::{Allocates, Allocations, Frees};
use self::pending::{Collects, Releases};
use self::queues::{Disguised, Queue};
use crate::heap;
use crate::process::lock;
use crate::scope::{Inside, Scope};
use crate::stream::Stream;

static STREAM: OnceRef<'static, Stream> = OnceRef::new();
/// Null or a leaked box.
static TIMING: AtomicPtr<Timing> = AtomicPtr::new(ptr::null_mut());

struct Timing {
    stream: &'static Stream,
    known: Mutex<Known>,
}

/// What is known of the program's objects.
#[derive(Default)]
struct Known {
    /// A queue stays until another has its address, since its events may outlive it.
    queues: BTreeMap<cl_command_queue, Queue>,
    /// The queues with commands that are not collected yet.
    busy: BTreeSet<cl_command_queue>,
    offsets: BTreeMap<cl_device_id, Offset>,
    allocations: Allocations,
    finishes_at_exit: bool,
}

/// What timing does around one function.
trait Hook<F: Function> {
    /// # Safety
    /// The arguments keep the function's contract, and `next` makes the program's call.
    unsafe fn around(call: F, timing: &Timing, next: &mut dyn FnMut(F) -> F::Output) -> F::Output;
}

struct Interposed<H>(PhantomData<H>);

impl<F: Function, H: Hook<F>> Around<F> for Interposed<H> {
    #[inline(never)]
    unsafe fn call(next: F::Pointer, call: F) -> F::Output {
        // SAFETY: the program vouches for the arguments, and each hook for what it changes.
        unsafe {
            let mut scope = Scope::enter();
            let Some(timing) = Timing::get() else { return scope.outside(|| call.forward(next)) };
            H::around(call, timing, &mut |call| scope.outside(|| call.forward(next)))
        }
    }
}

impl Timing {
    fn get() -> Option<&'static Self> {
        // Acquire, for the exchange below.
        let mut timing = TIMING.load(Acquire);
        if timing.is_null() {
            heap::prepare().ok()?;
            // The loser of a race leaks its own.
            let fresh = Box::into_raw(Box::new(Self { stream: STREAM.get()?, known: Mutex::default() }));
            timing = TIMING.compare_exchange(timing, fresh, AcqRel, Acquire).err().unwrap_or(fresh);
        }
        // SAFETY: the box is never freed.
        Some(unsafe { &*timing })
    }

    /// `None` in a signal handler that has interrupted the lock's holder.
    fn with<T>(&self, look: impl FnOnce(&mut Known) -> Option<T>) -> Option<T> {
        let _inside = Inside::enter()?;
        look(&mut lock(&self.known))
    }
}

/// A forked child starts over: the work in flight is its parent's, and the lock may be taken.
pub(crate) fn forget() {
    // Relaxed, no partner: the child has one thread.
    TIMING.store(ptr::null_mut(), Relaxed);
}

/// The function that the layer is to call in place of `address`.
///
/// # Safety
/// `address` is that of the function of this name.
pub(crate) unsafe fn interpose(stream: &'static Stream, name: &CStr, address: *mut c_void) -> *mut c_void {
    _ = STREAM.set(stream);
    // SAFETY: the caller vouches for the address.
    unsafe { driver::remember(name, address) };
    macro_rules! hooks {
        ($($hook:ident: $($function:ident),+;)+) => {$($(
            if name == $function::NAME {
                // SAFETY: the caller vouches for the address.
                return unsafe { lookup::wrapper::<$function, Interposed<$hook>>(address) };
            }
        )+)+};
    }
    hooks! {
        Disguised: clCreateCommandQueue, clCreateCommandQueueWithProperties, clCreateCommandQueueWithPropertiesKHR,
            clSetCommandQueueProperty, clGetCommandQueueInfo, clGetContextInfo, clGetEventInfo, clGetEventProfilingInfo;
        Timed: clEnqueueNDRangeKernel, clEnqueueTask, clEnqueueCommandBufferKHR,
            clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueFillBuffer,
            clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect,
            clEnqueueReadImage, clEnqueueWriteImage, clEnqueueCopyImage, clEnqueueFillImage,
            clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage,
            clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueMemcpyINTEL, clEnqueueMemFillINTEL, clEnqueueMemsetINTEL;
        Collects: clFinish, clWaitForEvents;
        Releases: clReleaseCommandQueue, clReleaseContext, clReleaseMemObject;
        Allocates: clSVMAlloc, clHostMemAllocINTEL, clDeviceMemAllocINTEL, clSharedMemAllocINTEL;
        Frees: clSVMFree, clMemFreeINTEL, clMemBlockingFreeINTEL;
    }
    address
}
