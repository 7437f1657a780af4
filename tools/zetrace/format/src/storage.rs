//! Reading the parts that both kinds of file have.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;

use bytemuck::Pod;

pub(crate) fn read_pod<T: Pod>(file: &File, offset: u64) -> io::Result<T> {
    let mut value = T::zeroed();
    file.read_exact_at(bytemuck::bytes_of_mut(&mut value), offset)?;
    Ok(value)
}

/// A writer locks its file for as long as it lives. Ask this before reading, since the writer may end meanwhile.
pub(crate) fn has_writer(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}
