//! Reads the program's memory: directly, or through the kernel where a fault must not happen.

use crate::process::Errno;

/// No page is smaller.
const PAGE: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Source {
    address: *const u8,
    trusted: bool,
}

impl Source {
    /// # Safety
    /// As much as will be asked for is readable.
    #[inline(always)]
    pub unsafe fn trusted(address: *const u8) -> Self {
        Self { address, trusted: true }
    }

    /// Reading gives `None` if the memory is not there, or if a sandbox forbids asking.
    #[inline(always)]
    pub fn doubted(address: *const u8) -> Self {
        Self { address, trusted: false }
    }

    /// Leaves zeroes behind if it fails.
    ///
    /// # Safety
    /// `to` has room for `length` bytes.
    #[inline(always)]
    pub unsafe fn copy(self, to: *mut u8, length: usize) -> Option<()> {
        // SAFETY: the caller's contract, and that of `trusted`.
        unsafe {
            if !self.trusted {
                return self.copy_through_kernel(to, length);
            }
            to.copy_from_nonoverlapping(self.address, length);
        }
        Some(())
    }

    /// # Safety
    /// As for [`Self::copy`].
    #[cold]
    unsafe fn copy_through_kernel(self, to: *mut u8, length: usize) -> Option<()> {
        let _errno = Errno::save();
        let local = libc::iovec { iov_base: to.cast(), iov_len: length };
        let remote = libc::iovec { iov_base: self.address.cast_mut().cast(), iov_len: length };
        // SAFETY: the kernel checks the source, and the caller vouches for the destination.
        unsafe {
            // The thread's id, since the process's is of no use once the main thread has ended.
            let id = libc::syscall(libc::SYS_gettid) as libc::pid_t;
            if libc::process_vm_readv(id, &raw const local, 1, &raw const remote, 1, 0)
                != length.cast_signed()
            {
                to.write_bytes(0, length);
                return None;
            }
        }
        Some(())
    }

    pub fn array<const N: usize>(self) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        // SAFETY: `bytes` has room.
        unsafe { self.copy(bytes.as_mut_ptr(), N) }.map(|()| bytes)
    }

    /// The length of a C string, up to `limit`.
    pub fn text_length(self, limit: usize) -> Option<usize> {
        if self.trusted {
            // SAFETY: the contract of `trusted`.
            return Some(unsafe { libc::strnlen(self.address.cast(), limit) });
        }
        let (mut length, mut piece) = (0, [0; 256]);
        while length < limit {
            // The page after the string's end may not be there.
            let rest = Self::doubted(self.address.wrapping_add(length));
            let size = piece.len().min(PAGE - rest.address.addr() % PAGE);
            // SAFETY: `piece` has room.
            unsafe { rest.copy(piece.as_mut_ptr(), size) }?;
            match piece[..size].iter().position(|&byte| byte == 0) {
                Some(end) => return Some(limit.min(length + end)),
                None => length += size,
            }
        }
        Some(limit)
    }
}
