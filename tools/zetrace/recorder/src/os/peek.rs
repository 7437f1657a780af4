//! The only way in which the recorder reads what a program's pointers lead to. It cannot fault.
//!
//! No pointer is trusted: the spec's notes may be wrong, the memory may be the device's, and a driver may ignore a
//! `pNext` that was never set. The kernel is asked about a page once, and refuses what is not there or is a device's.
//! From then on the page is read directly, by code whose fault is caught: the page may be gone by then.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::rt::memory::{Unread, read_through_kernel};

use super::recover::{Loaded, zetrace_copy, zetrace_find_zero, zetrace_load};

/// No page is smaller.
const PAGE: usize = 4096;

/// The last addresses of pages that were readable. Relaxed, no partner: a wrong one costs a caught fault.
static READABLE: [AtomicUsize; 1 << 13] = [const { AtomicUsize::new(0) }; _];

/// # Safety
/// Any bytes make a value of the type.
pub unsafe trait Plain: Copy {}

// SAFETY: an array has no bytes but those of its elements.
unsafe impl<const N: usize> Plain for [u8; N] {}

#[inline(always)]
fn place_of(address: usize) -> &'static AtomicUsize {
    // The upper bits keep apart the heaps and stacks of threads, which lie at multiples of megabytes.
    &READABLE[((address / PAGE) ^ (address >> 23).wrapping_mul(0x9e5)) % READABLE.len()]
}

#[inline(always)]
fn is_worth_reading(address: usize) -> bool {
    place_of(address).load(Relaxed) == address | (PAGE - 1) || ask_kernel(address)
}

#[cold]
fn ask_kernel(address: usize) -> bool {
    // SAFETY: the byte has room.
    let is_there = unsafe { read_through_kernel(address, &mut 0, 1) } != Err(Unread::Absent);
    if is_there {
        place_of(address).store(address | (PAGE - 1), Relaxed);
    }
    is_there
}

#[cold]
fn forget_pages(first: usize, last: usize) {
    for address in (first & !(PAGE - 1)..=last).step_by(PAGE) {
        place_of(address).store(0, Relaxed);
    }
}

/// Shows that the thread is [guarded](super::guard).
#[derive(Clone, Copy)]
pub struct Peek(());

impl Peek {
    /// # Safety
    /// While the result is used, the thread's faults reach our handler.
    #[inline(always)]
    pub(super) unsafe fn new() -> Self {
        Self(())
    }

    /// Gives `None`, and leaves zeroes, if the memory is not there.
    ///
    /// # Safety
    /// `to` has room for `length` bytes, which are no more than a page.
    #[inline(always)]
    pub unsafe fn copy(self, from: *const u8, to: *mut u8, length: usize) -> Option<()> {
        let Some(rest) = length.checked_sub(1) else { return Some(()) };
        let (first, last) = (from.addr(), from.addr().wrapping_add(rest));
        // SAFETY: the caller vouches for `to`, and a fault is caught.
        unsafe {
            if is_worth_reading(first) && (first / PAGE == last / PAGE || is_worth_reading(last)) {
                if zetrace_copy(to, from, length) == 0 {
                    return Some(());
                }
                forget_pages(first, last);
            }
            to.write_bytes(0, length);
        }
        None
    }

    pub fn read<T: Plain>(self, address: *const T) -> Option<T> {
        const { assert!(size_of::<T>() <= PAGE) };
        if address.is_null() {
            return None;
        }
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: `value` has room for a `T`, and any bytes make one.
        unsafe {
            self.copy(address.cast(), value.as_mut_ptr().cast(), size_of::<T>())?;
            Some(value.assume_init())
        }
    }

    /// For a stack or for code, next to which no device's memory lies.
    #[inline(always)]
    pub fn word(self, address: usize) -> Option<usize> {
        if !is_worth_reading(address) {
            return None;
        }
        // SAFETY: a fault is caught.
        let Loaded { status, word } = unsafe { zetrace_load(address) };
        if status != 0 {
            forget_pages(address, address);
            return None;
        }
        Some(word)
    }

    /// The length of a C string, up to `limit`.
    pub fn text_length(self, text: *const u8, limit: usize) -> Option<usize> {
        let mut length = 0;
        while length < limit {
            // The page after the string's end may not be there.
            let rest = text.wrapping_add(length);
            let size = (limit - length).min(PAGE - rest.addr() % PAGE);
            if !is_worth_reading(rest.addr()) {
                return None;
            }
            // SAFETY: a fault is caught.
            let Ok(found) = usize::try_from(unsafe { zetrace_find_zero(rest, size) }) else {
                forget_pages(rest.addr(), rest.addr());
                return None;
            };
            if found < size {
                return Some(length + found);
            }
            length += size;
        }
        Some(limit)
    }
}

#[cfg(test)]
mod tests {
    use memmap2::MmapMut;

    use super::*;
    use crate::os::guard::guarded;

    /// The middle page of three is read, and then loses its rights.
    #[test]
    fn reads_agree_with_the_bytes_and_stop_at_a_page_that_has_gone() {
        let (mut random, mut map) = (fastrand::Rng::with_seed(1), MmapMut::map_anon(3 * PAGE).unwrap());
        map.fill_with(|| if random.u8(..60) == 0 { 0 } else { random.u8(1..) });
        let (bytes, start) = (map.to_vec(), map.as_mut_ptr());
        for gone in [0..0, PAGE..2 * PAGE] {
            // SAFETY: the page is ours, and is only read through the guard from here on.
            assert_eq!(unsafe { libc::mprotect(start.add(PAGE).cast(), gone.len(), libc::PROT_NONE) }, 0);
            for _ in 0..20_000 {
                let (from, length) = (random.usize(PAGE - 400..2 * PAGE + 400), random.usize(1..400));
                let is_there = |length: usize| from + length <= gone.start || from >= gone.end;
                // As if the page had been readable a moment ago.
                place_of(start.addr() + PAGE).store((start.addr() + PAGE) | (PAGE - 1), Relaxed);
                let mut copy = vec![1; length];
                // SAFETY: the copy has room.
                let outcome =
                    guarded(|memory| unsafe { memory.copy(start.add(from), copy.as_mut_ptr(), length) });
                let expected =
                    if is_there(length) { bytes[from..][..length].to_vec() } else { vec![0; length] };
                assert_eq!((outcome.is_some(), copy), (is_there(length), expected));

                place_of(start.addr() + PAGE).store((start.addr() + PAGE) | (PAGE - 1), Relaxed);
                let text = bytes[from..][..length].iter().position(|&byte| byte == 0).unwrap_or(length);
                let found = guarded(|memory| memory.text_length(start.wrapping_add(from), length));
                assert_eq!(found, Some(text).filter(|_| is_there(length.min(text + 1))), "{from} {length}");
            }
        }
    }
}
