//! Reads of memory that may be gone, which the kernel makes for us.

use std::io;

use super::errno::KeptErrno;
use super::sys;
pub use crate::os::common::Unread;

/// # Safety
/// `to` has room for `length` bytes, of which a failure may leave some written.
pub unsafe fn read_through_kernel(from: usize, to: *mut u8, length: usize) -> Result<(), Unread> {
    const EFAULT: i32 = 14;
    let (_errno, local, remote) = (KeptErrno::new(), [to.expose_provenance(), length], [from, length]);
    // The process's id is of no use once the main thread has ended.
    // SAFETY: the kernel checks the source, and the caller vouches for the destination.
    match unsafe { sys::process_vm_readv(super::threads::task(), &local, 1, &remote, 1, 0) } {
        read if read == length.cast_signed() => Ok(()),
        ..0 if io::Error::last_os_error().raw_os_error() != Some(EFAULT) => Err(Unread::Refused),
        _ => Err(Unread::Absent),
    }
}

pub(crate) fn read_word(address: usize) -> Result<usize, Unread> {
    let mut word = 0usize;
    // SAFETY: the word has room.
    unsafe { read_through_kernel(address, (&raw mut word).cast(), size_of::<usize>()) }.map(|()| word)
}

pub(crate) fn may_be_mapped(address: usize) -> bool {
    read_word(address) != Err(Unread::Absent)
}
