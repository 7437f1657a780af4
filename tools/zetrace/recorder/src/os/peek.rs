//! The only way in which the recorder reads what a program's pointers lead to. It cannot fault.
//!
//! No pointer is trusted: the spec's notes may be wrong, the memory may be the device's, and a driver
//! may ignore a `pNext` that was never set. The live part of the thread's own stack, where most
//! arguments are, is read directly. The kernel copies all else, and refuses what is not there.

use std::mem::MaybeUninit;
use std::ptr;

use super::scope::Scope;

/// No page is smaller.
const PAGE: usize = 4096;

/// # Safety
/// Any bytes make a value of the type.
pub unsafe trait Plain: Copy {}

// SAFETY: an array has no bytes but those of its elements.
unsafe impl<const N: usize> Plain for [u8; N] {}

/// Copies without `memcpy`, in which a sanitizer would report a read of the gaps between a frame's variables.
///
/// # Safety
/// `from` has `length` readable bytes, and `to` has room for them.
#[inline(always)]
unsafe fn copy_unobserved(from: *const u8, to: *mut u8, length: usize) {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Unaligned(u32);
    const WORD: usize = size_of::<Unaligned>();

    let words = length / WORD;
    // SAFETY: every access is within `length`. The compiler turns no volatile read into a call.
    unsafe {
        for index in 0..words {
            let word = from.cast::<MaybeUninit<Unaligned>>().add(index).read_volatile();
            to.cast::<MaybeUninit<Unaligned>>().add(index).write(word);
        }
        for index in words * WORD..length {
            to.cast::<MaybeUninit<u8>>()
                .add(index)
                .write(from.cast::<MaybeUninit<u8>>().add(index).read_volatile());
        }
    }
}

/// For use on the thread that made it.
#[derive(Clone, Copy)]
pub struct Peek {
    /// The thread's id, since the process's is of no use once the main thread has ended.
    thread: libc::pid_t,
    stack_start: usize,
    stack_end: usize,
}

impl Peek {
    /// Reads nothing.
    pub const NOTHING: Self = Self { thread: -1, stack_start: 0, stack_end: 0 };

    pub fn for_this_thread(id: u32) -> Self {
        let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
        // SAFETY: the attributes are used only once they are filled, and both places are writable.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut size);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        Self { thread: id.cast_signed(), stack_start: start.addr(), stack_end: start.addr() + size }
    }

    pub fn is_own_stack(self, address: usize) -> bool {
        (self.stack_start..self.stack_end).contains(&address)
    }

    /// Whether the bytes lie between this frame and the top of the stack. On a fiber's stack none do.
    #[inline(always)]
    fn is_on_stack(self, address: usize, length: usize) -> bool {
        let marker = MaybeUninit::<u8>::uninit();
        let frame = marker.as_ptr().addr();
        self.stack_start <= frame && frame <= address && address.saturating_add(length) <= self.stack_end
    }

    /// Gives `None`, and leaves zeroes, if the memory is not there or a sandbox forbids asking.
    ///
    /// # Safety
    /// `to` has room for `length` bytes.
    #[inline(always)]
    pub unsafe fn copy(self, from: *const u8, to: *mut u8, length: usize) -> Option<()> {
        // SAFETY: the caller vouches for `to`, and the frames of this thread's callers are readable.
        unsafe {
            if !self.is_on_stack(from.addr(), length) {
                return self.copy_through_kernel(from, to, length);
            }
            copy_unobserved(from, to, length);
        }
        Some(())
    }

    /// # Safety
    /// `to` has room for `length` bytes.
    #[inline(never)]
    unsafe fn copy_through_kernel(self, from: *const u8, to: *mut u8, length: usize) -> Option<()> {
        if length == 0 {
            return Some(());
        }
        let _scope = Scope::enter();
        let local = libc::iovec { iov_base: to.cast(), iov_len: length };
        let remote = libc::iovec { iov_base: from.cast_mut().cast(), iov_len: length };
        // SAFETY: the kernel checks the source, and the caller vouches for the destination.
        unsafe {
            if libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) != length.cast_signed() {
                to.write_bytes(0, length);
                return None;
            }
        }
        Some(())
    }

    pub fn read<T: Plain>(self, address: *const T) -> Option<T> {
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

    /// The length of a C string, up to `limit`.
    pub fn text_length(self, text: *const u8, limit: usize) -> Option<usize> {
        let (mut length, mut piece) = (0, [0; 512]);
        while length < limit {
            // The page after the string's end may not be there.
            let rest = text.wrapping_add(length);
            let size = piece.len().min(PAGE - rest.addr() % PAGE);
            // SAFETY: `piece` has room.
            unsafe { self.copy(rest, piece.as_mut_ptr(), size) }?;
            match piece[..size].iter().position(|&byte| byte == 0) {
                Some(end) => return Some(limit.min(length + end)),
                None => length += size,
            }
        }
        Some(limit)
    }
}
