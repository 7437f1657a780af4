//! Notices a program that is started without the variables that would have it recorded, or that will ignore them.
//!
//! This may run in the child of `vfork`, so it leaves no lock taken and nothing half done.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use zetrace_format::layout::integer;
use zetrace_format::loss::{Cause, Lost};
use zetrace_format::settings;

use crate::os::aside::aside;
use crate::os::environment::{self, Variables};
use crate::write::losses;
use crate::write::run::RunSettings;

const RECORDER: &[u8] = b"libzetrace_recorder";

/// # Safety
/// The variables are as their type says.
pub unsafe fn check(program: Option<&CStr>, variables: Variables) {
    // SAFETY: the caller's contract.
    let value = |name: &str| unsafe { environment::find(variables, name.as_bytes()) }.map(CStr::to_bytes);
    let is_followed = value("LD_PRELOAD")
        .is_some_and(|list| list.windows(RECORDER.len()).any(|part| part == RECORDER))
        && value(settings::OUTPUT).is_some()
        && value(settings::SETTINGS).is_some();
    if RunSettings::get().is_none() {
        return;
    }
    aside(|| {
        let is_lost = match program.map(CStr::to_bytes) {
            Some(path) if is_followed => becomes_another_user(path),
            Some(path) => may_load_libraries(path),
            None => !is_followed,
        };
        if is_lost {
            losses::count(None, Lost::Processes, Cause::ClearedEnvironment);
        }
    });
}

/// As `sudo` does. The dynamic linker then preloads nothing.
fn becomes_another_user(path: &[u8]) -> bool {
    // SAFETY: it has no precondition.
    let user = unsafe { libc::getuid() };
    fs::metadata(OsStr::from_bytes(path))
        .is_ok_and(|file| file.mode() & libc::S_ISUID != 0 && file.uid() != user)
}

/// False for a file that is not there, and for a static program, such as the `ldconfig` that Python starts.
fn may_load_libraries(path: &[u8]) -> bool {
    let mut start = [0; 2048];
    match File::open(OsStr::from_bytes(path)).and_then(|mut file| file.read(&mut start)) {
        // A name without a folder may be looked for along `PATH`.
        _ if !path.contains(&b'/') => true,
        Ok(_) => is_static(&start) != Some(true),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}

/// `None` unless these are the first bytes of a 64-bit ELF file, with all of its segments' headers.
fn is_static(start: &[u8]) -> Option<bool> {
    use std::mem::offset_of;

    use libc::{Elf64_Ehdr, Elf64_Phdr};

    let field = |offset: usize, size: usize| integer(&start[offset..offset + size]) as usize;
    let (first, count) =
        (field(offset_of!(Elf64_Ehdr, e_phoff), 8), field(offset_of!(Elf64_Ehdr, e_phnum), 2));
    let headers = start
        .get(first..)?
        .get(..count * size_of::<Elf64_Phdr>())
        .filter(|_| start.starts_with(b"\x7fELF\x02"))?;
    Some(
        !headers
            .chunks(size_of::<Elf64_Phdr>())
            .any(|header| integer(&header[..4]) == u64::from(libc::PT_INTERP)),
    )
}
