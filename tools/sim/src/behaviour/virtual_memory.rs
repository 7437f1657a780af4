//! Reserved ranges of addresses. Mapping makes a range usable, but two mappings share no bytes.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::driver::check_device;
use crate::model::memory::Reservation;
use crate::model::{Model, model};
use crate::refusal::{Answer, Refusal};

/// Of Intel's discrete GPUs.
const PAGE: usize = 64 << 10;

pub fn register(all: &mut Behaviours) {
    all.on(page_size).on(reserve).on(free).on(access);
    all.on(|call: zeVirtualMemMap| set_access(call.ptr, call.size, call.access));
    all.on(|call: zeVirtualMemSetAccessAttribute| set_access(call.ptr, call.size, call.access));
    all.on(|call: zeVirtualMemUnmap| set_access(call.ptr, call.size, ZE_MEMORY_ACCESS_ATTRIBUTE_NONE));
}

fn check_size(size: usize) -> Answer {
    Refusal::Violation(ZE_RESULT_ERROR_UNSUPPORTED_SIZE, "a size that is no whole number of pages")
        .unless(size > 0 && size.is_multiple_of(PAGE))
}

const NOT_RESERVED: Refusal = Refusal::argument("a range that was not reserved");

unsafe fn page_size(call: zeVirtualMemQueryPageSize) -> Answer {
    check_device(call.hDevice)?;
    put(call.pagesize, PAGE)
}

unsafe fn reserve(call: zeVirtualMemReserve) -> Answer {
    check_size(call.size)?;
    let mut model = model();
    model.contexts.get(call.hContext)?;
    create(call.pptr, || {
        // A page more than was asked for, so that the range can start at a multiple of one.
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let mapped =
            libc::mmap(call.pStart.cast_mut(), call.size.saturating_add(PAGE), libc::PROT_NONE, flags, -1, 0);
        Refusal::Status(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY).unless(mapped != libc::MAP_FAILED)?;
        let before = mapped.addr().next_multiple_of(PAGE) - mapped.addr();
        let start = mapped.byte_add(before);
        libc::munmap(mapped, before);
        libc::munmap(start.byte_add(call.size), PAGE - before);
        model.reservations.insert(start.addr(), Reservation { size: call.size, access: BTreeMap::new() });
        Ok(start)
    })
}

unsafe fn free(call: zeVirtualMemFree) -> Answer {
    let reservation = model().reservations.remove(&call.ptr.addr()).ok_or(NOT_RESERVED)?;
    libc::munmap(call.ptr.cast_mut(), reservation.size);
    Ok(())
}

/// The reservation that holds a range, and the numbers of the range's pages.
fn find(model: &mut Model, start: *const c_void, size: usize) -> Answer<(&mut Reservation, Range<usize>)> {
    check_size(size)?;
    let (&base, reservation) =
        model.reservations.range_mut(..=start.addr()).next_back().ok_or(NOT_RESERVED)?;
    let offset = start.addr() - base;
    NOT_RESERVED.unless(offset.is_multiple_of(PAGE) && offset.saturating_add(size) <= reservation.size)?;
    Ok((reservation, offset / PAGE..(offset + size) / PAGE))
}

fn set_access(start: *const c_void, size: usize, access: ze_memory_access_attribute_t) -> Answer {
    let mut model = model();
    let (reservation, pages) = find(&mut model, start, size)?;
    reservation.access.extend(pages.map(|page| (page, access)));
    let protection = match access {
        ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE => libc::PROT_READ | libc::PROT_WRITE,
        ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY => libc::PROT_READ,
        _ => libc::PROT_NONE,
    };
    // SAFETY: the range lies in a mapping that `reserve` made for the program.
    unsafe { libc::mprotect(start.cast_mut(), size, protection) };
    Ok(())
}

/// Gives the first page's access, and how much of the range has the same.
unsafe fn access(call: zeVirtualMemGetAccessAttribute) -> Answer {
    let mut model = model();
    let (reservation, pages) = find(&mut model, call.ptr, call.size)?;
    let access_of =
        |page: usize| reservation.access.get(&page).copied().unwrap_or(ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
    let first = access_of(pages.start);
    put(call.access, first)?;
    put(call.outSize, PAGE * pages.take_while(|&page| access_of(page) == first).count())
}
