//! Names each queue's device. For timing it switches profiling on, and answers the program as if it had not.

use std::ffi::CStr;
use std::ptr;

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::remark::Remark;
use zetrace_format::{decode, note};

use super::pending::{self, Line};
use super::{driver, stream, with};
use crate::capture::stream::Stream;
use crate::timing;
use crate::timing::hook::{Hook, Next};
use crate::write::thread;

const PROPERTIES_KEY: u64 = CL_QUEUE_PROPERTIES.0 as u64;
const LONGEST_LIST: usize = 256;

pub struct Queue {
    pub device: cl_device_id,
    pub has_profiling: bool,
    /// Whether the program did not ask for the profiling.
    is_disguised: bool,
    /// The list that the program made it with, if we passed another.
    list: Option<Vec<u64>>,
    pub is_in_order: bool,
    pub pending: Line,
}

pub struct Disguised;

/// `make` creates the queue: with profiling added, or as the program asked.
fn create(
    function: &CStr,
    device: cl_device_id,
    asked: cl_command_queue_properties,
    list: Option<Vec<u64>>,
    mut make: impl FnMut(bool) -> cl_command_queue,
) -> cl_command_queue {
    let has_profiling = asked.contains(CL_QUEUE_PROFILING_ENABLE);
    let mut queue = cl_command_queue::NULL;
    // The host enqueues nothing on a queue of the device's.
    if timing::is_wanted() && !has_profiling && !asked.contains(CL_QUEUE_ON_DEVICE) {
        queue = make(true);
    }
    let is_disguised = !queue.is_null();
    if !is_disguised {
        queue = make(false);
    }
    if !queue.is_null() && timing::is_wanted() {
        let (has_profiling, list) = (has_profiling || is_disguised, list.filter(|_| is_disguised));
        with(|known| {
            // Not every driver lets an event keep its queue's address taken.
            let pending = known.queues.remove(&queue).map(|earlier| earlier.pending).unwrap_or_default();
            let is_in_order = !asked.contains(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
            known
                .queues
                .insert(queue, Queue { device, has_profiling, is_disguised, list, is_in_order, pending })
        });
    }
    let is_wanted = |stream: &&Stream| timing::is_wanted() || stream.current_call(function).is_some();
    if !queue.is_null()
        && let Some(stream) = stream().filter(is_wanted)
    {
        // SAFETY: the driver has just made a queue on this device.
        let name = unsafe { driver::device_name(device) }.unwrap_or_default();
        let queue = note::Queue::Queue(queue.0.addr() as u64);
        stream.sink.write_remark(&Remark::Queue { queue, device: &decode(&name), engine: "" });
    }
    queue
}

impl Hook<clCreateCommandQueue> for Disguised {
    unsafe fn around(call: clCreateCommandQueue, next: Next<'_, clCreateCommandQueue>) -> cl_command_queue {
        let profiled =
            clCreateCommandQueue { properties: call.properties | CL_QUEUE_PROFILING_ENABLE, ..call };
        create(clCreateCommandQueue::NAME, call.device, call.properties, None, |adds| {
            next(if adds { profiled } else { call })
        })
    }
}

/// With its ending zero, and empty for null. `None` if the driver had better judge it.
fn read_list(start: *const u64) -> Option<Vec<u64>> {
    let mut list = Vec::new();
    while !start.is_null() && (list.len() % 2 == 0 || list.last() != Some(&0)) {
        if list.len() > LONGEST_LIST {
            return None;
        }
        list.push(u64::from_ne_bytes(thread::peek(start.wrapping_add(list.len()).cast())?));
    }
    Some(list)
}

/// `make` gets the list to pass.
fn create_with_list(
    function: &CStr,
    device: cl_device_id,
    given: *const u64,
    mut make: impl FnMut(*const u64) -> cl_command_queue,
) -> cl_command_queue {
    let Some(list) = read_list(given) else { return make(given) };
    let mut pairs = list.as_chunks::<2>().0.to_vec();
    if !pairs.iter().any(|[key, _]| *key == PROPERTIES_KEY) {
        pairs.push([PROPERTIES_KEY, 0]);
    }
    let mut asked = cl_command_queue_properties(0);
    for [_, bits] in pairs.iter_mut().filter(|[key, _]| *key == PROPERTIES_KEY) {
        asked.0 |= *bits;
        *bits |= CL_QUEUE_PROFILING_ENABLE.0;
    }
    pairs.push([0, 0]);
    create(function, device, asked, Some(list), |adds| make(if adds { pairs.as_ptr().cast() } else { given }))
}

macro_rules! creates_with_list {
    ($($function:ident),+) => {$(
        impl Hook<$function> for Disguised {
            unsafe fn around(call: $function, next: Next<'_, $function>) -> cl_command_queue {
                create_with_list($function::NAME, call.device, call.properties.cast(), |list| next($function { properties: list.cast(), ..call }))
            }
        }
    )+};
}

creates_with_list!(clCreateCommandQueueWithProperties, clCreateCommandQueueWithPropertiesKHR);

fn is_disguised(queue: cl_command_queue) -> bool {
    with(|known| Some(known.queues.get(&queue)?.is_disguised)) == Some(true)
}

impl Hook<clSetCommandQueueProperty> for Disguised {
    unsafe fn around(call: clSetCommandQueueProperty, next: Next<'_, clSetCommandQueueProperty>) -> cl_error {
        let result = next(call);
        if result != CL_SUCCESS {
            return result;
        }
        // SAFETY: the driver has written there, unless the pointer is null.
        let old = unsafe { call.old_properties.as_mut() };
        if let Some(old) = old
            && is_disguised(call.command_queue)
        {
            old.0 &= !CL_QUEUE_PROFILING_ENABLE.0;
        }
        if call.properties.contains(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
            with(|known| known.queues.get_mut(&call.command_queue).map(|queue| queue.is_in_order = false));
        }
        if call.properties.contains(CL_QUEUE_PROFILING_ENABLE) {
            with(|known| {
                let queue = known.queues.get_mut(&call.command_queue)?;
                (queue.has_profiling, queue.is_disguised) = (call.enable.0 != 0, false);
                Some(())
            });
        }
        result
    }
}

impl Hook<clGetCommandQueueInfo> for Disguised {
    unsafe fn around(call: clGetCommandQueueInfo, next: Next<'_, clGetCommandQueueInfo>) -> cl_error {
        let queue = call.command_queue;
        if call.param_name == CL_QUEUE_REFERENCE_COUNT {
            pending::let_go_of_ended(Some(queue));
        }
        if call.param_name == CL_QUEUE_PROPERTIES_ARRAY
            && let Some(list) = with(|known| known.queues.get(&queue)?.list.clone())
        {
            // An older driver does not know this query.
            let mut size = 0;
            let (param_value, param_value_size_ret) = (ptr::null_mut(), &raw mut size);
            return match next(clGetCommandQueueInfo {
                param_value_size: 0,
                param_value,
                param_value_size_ret,
                ..call
            }) {
                // SAFETY: the program vouches for its pointers.
                CL_SUCCESS => unsafe { answer(&call, &list) },
                error => error,
            };
        }
        let result = next(call);
        if result == CL_SUCCESS
            && call.param_name == CL_QUEUE_PROPERTIES
            && !call.param_value.is_null()
            && is_disguised(queue)
        {
            let bits = call.param_value.cast::<u64>();
            // SAFETY: the driver has just written the bits there.
            unsafe { bits.write_unaligned(bits.read_unaligned() & !CL_QUEUE_PROFILING_ENABLE.0) };
        }
        result
    }
}

/// # Safety
/// The call's pointers are null or valid.
unsafe fn answer(call: &clGetCommandQueueInfo, list: &[u64]) -> cl_error {
    let size = size_of_val(list);
    // SAFETY: the caller's contract, and the room is checked.
    unsafe {
        if !call.param_value.is_null() {
            if call.param_value_size < size {
                return CL_INVALID_VALUE;
            }
            call.param_value.copy_from_nonoverlapping(list.as_ptr().cast(), size);
        }
        if !call.param_value_size_ret.is_null() {
            call.param_value_size_ret.write_unaligned(size);
        }
    }
    CL_SUCCESS
}

impl Hook<clGetContextInfo> for Disguised {
    unsafe fn around(call: clGetContextInfo, next: Next<'_, clGetContextInfo>) -> cl_error {
        if call.param_name == CL_CONTEXT_REFERENCE_COUNT {
            pending::let_go_of_ended(None);
        }
        next(call)
    }
}

/// # Safety
/// The program is passing the event to a query of its own.
unsafe fn queue_of(event: cl_event) -> cl_command_queue {
    // SAFETY: the driver checks the event as it would for that query, and answers this one with a queue.
    unsafe { driver::event_info(event, CL_EVENT_COMMAND_QUEUE) }.unwrap_or_default()
}

impl Hook<clGetEventInfo> for Disguised {
    unsafe fn around(call: clGetEventInfo, next: Next<'_, clGetEventInfo>) -> cl_error {
        let is_count = call.param_name == CL_EVENT_REFERENCE_COUNT && !call.param_value.is_null();
        // No other thread lets go of our reference between the driver's answer and our correction.
        let claim = if is_count { pending::claim_patiently(call.event) } else { None };
        let result = next(call);
        if result == CL_SUCCESS && claim.is_some() {
            let count = call.param_value.cast::<cl_uint>();
            // SAFETY: the driver has just written the count there.
            unsafe { count.write_unaligned(count.read_unaligned().saturating_sub(1)) };
        }
        if result == CL_SUCCESS && call.param_name == CL_EVENT_COMMAND_EXECUTION_STATUS {
            pending::collect_named(call.event);
        }
        result
    }
}

impl Hook<clGetEventProfilingInfo> for Disguised {
    unsafe fn around(call: clGetEventProfilingInfo, next: Next<'_, clGetEventProfilingInfo>) -> cl_error {
        // SAFETY: the program has passed the event.
        if is_disguised(unsafe { queue_of(call.event) }) {
            CL_PROFILING_INFO_NOT_AVAILABLE
        } else {
            next(call)
        }
    }
}
