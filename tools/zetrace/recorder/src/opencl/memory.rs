//! Knows what kind of memory a pointer leads to.

use std::collections::BTreeMap;

use cl_tracing::*;
use zetrace_format::note::Memory;

use super::{Hook, Timing};
use crate::heap;

/// Each allocation's end and kind, by its start.
#[derive(Default)]
pub(super) struct Allocations(BTreeMap<usize, (usize, Memory)>);

impl Timing {
    pub(super) fn kind_of(&self, pointer: *const c_void) -> Memory {
        let holder =
            self.with(|known| known.allocations.0.range(..=pointer.addr()).next_back().map(|(_, &it)| it));
        holder.filter(|&(end, _)| pointer.addr() < end).map_or(Memory::System, |(_, kind)| kind)
    }
}

type Output<F> = <F as rt::Function>::Output;

pub(super) struct Allocates;
pub(super) struct Frees;

macro_rules! allocates {
    ($($function:ty: $kind:ident),+) => {$(
        impl Hook<$function> for Allocates {
            unsafe fn around(call: $function, timing: &Timing, next: &mut dyn FnMut($function) -> *mut c_void) -> *mut c_void {
                let start = next(call);
                if !start.is_null() && !heap::is_short() {
                    timing.with(|known| known.allocations.0.insert(start.addr(), (start.addr() + call.size, Memory::$kind)));
                }
                start
            }
        }
    )+};
}

macro_rules! frees {
    ($($function:ty: $pointer:ident),+) => {$(
        impl Hook<$function> for Frees {
            unsafe fn around(call: $function, timing: &Timing, next: &mut dyn FnMut($function) -> Output<$function>) -> Output<$function> {
                timing.with(|known| known.allocations.0.remove(&call.$pointer.addr()));
                next(call)
            }
        }
    )+};
}

allocates!(clSVMAlloc: Shared, clHostMemAllocINTEL: Host, clDeviceMemAllocINTEL: Device, clSharedMemAllocINTEL: Shared);
frees!(clSVMFree: svm_pointer, clMemFreeINTEL: ptr, clMemBlockingFreeINTEL: ptr);
