//! Unified shared memory. All of it is host memory.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ffi::c_void;

use ze_tracing::*;

use crate::refusal::{Answer, Refusal};

pub const LARGEST_ALLOCATION: usize = 1 << 32;

pub struct Allocation {
    pub context: ze_context_handle_t,
    pub kind: ze_memory_type_t,
    pub base: *mut c_void,
    pub layout: Layout,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `base` was allocated with this layout.
        unsafe { alloc::dealloc(self.base.cast(), self.layout) };
    }
}

/// A range of addresses that the program has reserved.
pub struct Reservation {
    pub size: usize,
    /// By page. A page that is not here has no access.
    pub access: BTreeMap<usize, ze_memory_access_attribute_t>,
}

/// The allocations, by address.
pub struct Memory(pub BTreeMap<usize, Allocation>);

impl Memory {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn allocate(
        &mut self,
        context: ze_context_handle_t,
        kind: ze_memory_type_t,
        size: usize,
        alignment: usize,
    ) -> Answer<*mut c_void> {
        Refusal::Violation(ZE_RESULT_ERROR_UNSUPPORTED_SIZE, "an empty or oversized allocation")
            .unless((1..=LARGEST_ALLOCATION).contains(&size))?;
        let layout = Layout::from_size_align(size, alignment.max(1)).and_then(|layout| layout.align_to(64));
        let layout = layout.map_err(|_| {
            Refusal::Violation(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT, "an alignment that is no power of two")
        })?;
        // SAFETY: the size is not zero.
        let base = unsafe { alloc::alloc_zeroed(layout) }.cast::<c_void>();
        Refusal::Status(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY).unless(!base.is_null())?;
        self.0.insert(base.addr(), Allocation { context, kind, base, layout });
        Ok(base)
    }

    pub fn find(&self, pointer: *const c_void) -> Option<&Allocation> {
        let (base, allocation) = self.0.range(..=pointer.addr()).next_back()?;
        (pointer.addr() - base < allocation.layout.size()).then_some(allocation)
    }

    /// Checks that a range which starts in an allocation also ends in it.
    pub fn range(&self, pointer: *const c_void, size: usize) -> Answer<Range> {
        Refusal::NULL_POINTER.unless(!pointer.is_null())?;
        let allocation = self.find(pointer);
        let room = allocation.map(|found| found.base.addr() + found.layout.size() - pointer.addr());
        Refusal::size("a range that leaves its allocation").unless(room.is_none_or(|room| size <= room))?;
        Ok(Range { start: pointer.cast_mut().cast(), size, allocated: allocation.is_some() })
    }

    /// As [`Self::range`], for results that the device can write only to the driver's own memory.
    pub fn device_range(&self, pointer: *const c_void, size: usize) -> Answer<Range> {
        let range = self.range(pointer, size)?;
        Refusal::argument("memory that the device cannot reach").unless(range.allocated)?;
        Ok(range)
    }

    /// The start of `range`, unless it was freed meanwhile.
    pub fn reach(&self, range: Range) -> Answer<*mut u8> {
        Refusal::in_use("memory was freed under a command")
            .unless(self.range(range.start.cast(), range.size)?.allocated == range.allocated)?;
        Ok(range.start)
    }
}

/// Memory that a command will touch.
#[derive(Clone, Copy)]
pub struct Range {
    start: *mut u8,
    pub size: usize,
    allocated: bool,
}
