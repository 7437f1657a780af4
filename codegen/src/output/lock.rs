//! Keeps two runs out of one folder. The lock ends with its handle, however the run ends.

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(not(windows))]
pub(super) fn take(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder.join("."))?;
    handle.lock().map(|()| handle)
}

/// Windows cannot lock a folder. So this is a file that nobody else can open, and that goes when it is closed.
#[cfg(windows)]
pub(super) fn take(folder: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    use std::time::Duration;

    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const SHARING_VIOLATION: i32 = 32;
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(DELETE_ON_CLOSE);
    // For the moment in which the file is being deleted, access is denied.
    let mut denials = 0;
    loop {
        match options.open(folder.join(".layergen-lock")) {
            Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => {}
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && denials < 20 => denials += 1,
            outcome => return outcome,
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
