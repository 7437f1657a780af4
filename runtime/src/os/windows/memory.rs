//! Reads of memory that may be gone, which the system makes for us.

use std::ptr;

use super::errno::KeptErrno;
use super::sys;
pub use crate::os::common::Unread;

pub(crate) fn read_word(address: usize) -> Result<usize, Unread> {
    let (_errno, mut word) = (KeptErrno::new(), 0usize);
    // SAFETY: the system checks the source, and the word has room.
    let has_read = unsafe {
        sys::ReadProcessMemory(
            sys::GetCurrentProcess(),
            address,
            (&raw mut word).cast(),
            size_of::<usize>(),
            ptr::null_mut(),
        )
    };
    if has_read == 0 { Err(Unread::Absent) } else { Ok(word) }
}

pub(crate) fn may_be_mapped(address: usize) -> bool {
    read_word(address).is_ok()
}
