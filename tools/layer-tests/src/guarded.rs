//! Tables that end where memory ends, so that even a read past them is a crash.

use std::ffi::CString;
use std::path::Path;
use std::{ptr, slice};

use layergen_runtime::Library;

/// The largest page size of any Linux.
const PAGE: usize = 1 << 16;

/// Fills a table.
pub type Getter = unsafe extern "C" fn(version: u32, table: *mut usize) -> u32;

/// The library's getter of this name.
pub fn getter(library: &Path, name: &str) -> Getter {
    // SAFETY: our libraries run nothing when loaded, and all getters have this shape.
    let getter = unsafe { Library::open(library).unwrap().function(&CString::new(name).unwrap()) };
    getter.unwrap_or_else(|| panic!("{} lacks {name}", library.display()))
}

/// Gives the getter's result for a table of `length` slots, and the slots that it changed.
pub fn fill(getter: Getter, version: u32, length: usize) -> (u32, Vec<usize>) {
    const UNTOUCHED: usize = 0x5107;
    // SAFETY: the table lies in our own mapping, and nothing calls through its slots.
    unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let pages = libc::mmap(ptr::null_mut(), 2 * PAGE, access, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
        assert_ne!(pages, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(pages.add(PAGE), PAGE, libc::PROT_NONE), 0);
        let table = slice::from_raw_parts_mut(pages.add(PAGE).cast::<usize>().sub(length), length);
        table.fill(UNTOUCHED);
        let result = getter(version, table.as_mut_ptr());
        let changed = (0..length).filter(|&at| table[at] != UNTOUCHED).collect();
        libc::munmap(pages, 2 * PAGE);
        (result, changed)
    }
}
