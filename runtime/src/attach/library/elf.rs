//! What the dynamic linker's own tables say about the objects that are loaded.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

use crate::os::sys;

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERNEED: u64 = 0x6fff_fffe;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub(super) struct Object {
    base: usize,
    path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    _flags: u32,
    _offset: usize,
    address: usize,
    _physical_address: usize,
    _file_size: usize,
    size: usize,
    _alignment: usize,
}

#[repr(C)]
struct Relocation {
    _address: usize,
    _kind: u32,
    symbol: u32,
    _addend: usize,
}

#[repr(C)]
struct Symbol {
    name: u32,
    _rest: [u32; 5],
}

/// The versions that an object needs of one library. The offsets count from this entry.
#[repr(C)]
struct NeededLibrary {
    _revision_and_count: u32,
    _file: u32,
    first_version: u32,
    next: u32,
}

#[repr(C)]
struct NeededVersion {
    _hash: u32,
    _flags: u16,
    number: u16,
    name: u32,
    next: u32,
}

/// The first answer that `look` gives. No object is unloaded meanwhile.
pub(super) fn find<T>(mut look: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(&Object) -> bool;
    unsafe extern "C" fn each(object: *const c_void, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: these are the dynamic linker's description, and our own pointer.
        unsafe { (*visit.cast::<Visit<'_>>())(&*object.cast()) }.into()
    }
    let mut answer = None;
    let mut visit: Visit<'_> = &mut |object| {
        answer = look(object);
        answer.is_some()
    };
    // SAFETY: `each` takes a pointer to a `Visit`.
    unsafe { sys::dl_iterate_phdr(each, (&raw mut visit).cast()) };
    answer
}

/// As [`find`], for the object that holds an address.
pub(super) fn at<T>(address: usize, look: impl Fn(&Object) -> T) -> Option<T> {
    find(|object| if object.addresses().contains(&address) { Some(look(object)) } else { None })
}

/// A reference to a symbol.
pub(super) struct Import<'a> {
    pub version: Option<&'a CStr>,
}

impl Object {
    /// Empty for the program itself.
    pub fn path(&self) -> &CStr {
        // SAFETY: the dynamic linker gives a C string.
        unsafe { CStr::from_ptr(self.path) }
    }

    fn segments(&self) -> &[Segment] {
        // SAFETY: the dynamic linker gives this many.
        unsafe { slice::from_raw_parts(self.segments, self.segment_count.into()) }
    }

    pub fn addresses(&self) -> Range<usize> {
        let (mut start, mut end) = (usize::MAX, 0);
        for segment in self.segments().iter().filter(|segment| segment.kind == PT_LOAD) {
            let address = self.base.wrapping_add(segment.address);
            (start, end) = (start.min(address), end.max(address + segment.size));
        }
        start..end
    }

    fn entry(&self, wanted: u64) -> Option<usize> {
        let dynamic = self.segments().iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let start = ptr::with_exposed_provenance::<[u64; 2]>(self.base.wrapping_add(dynamic.address));
        // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(start, dynamic.size / size_of::<[u64; 2]>()) };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|[tag, _]| *tag == wanted).map(|[_, value]| *value as usize)
    }

    /// The dynamic linker has added the base to some entries, and not to others.
    fn table<T>(&self, tag: u64) -> Option<*const T> {
        let address = self.entry(tag)?;
        Some(ptr::with_exposed_provenance(if address < self.base { address + self.base } else { address }))
    }

    /// By its SONAME, or by the name of its file.
    pub fn is_named(&self, name: &CStr) -> bool {
        let strings = self.table::<c_char>(DT_STRTAB).zip(self.entry(DT_SONAME));
        // SAFETY: the entry is an offset among the strings.
        let soname = strings.map(|(strings, offset)| unsafe { CStr::from_ptr(strings.add(offset)) });
        soname == Some(name)
            || self.path().to_bytes().rsplit(|&byte| byte == b'/').next() == Some(name.to_bytes())
    }

    /// `None` if the object has no relocation for a symbol of this name.
    pub fn import(&self, name: &CStr) -> Option<Import<'_>> {
        let (strings, symbols) = (self.table::<c_char>(DT_STRTAB)?, self.table::<Symbol>(DT_SYMTAB)?);
        for (table, size) in [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)] {
            let (Some(table), Some(size)) = (self.table::<Relocation>(table), self.entry(size)) else {
                continue;
            };
            // SAFETY: the dynamic linker has read these same tables.
            unsafe {
                for Relocation { symbol, .. } in slice::from_raw_parts(table, size / size_of::<Relocation>())
                {
                    let symbol = *symbol as usize;
                    if symbol != 0
                        && CStr::from_ptr(strings.add((*symbols.add(symbol)).name as usize)) == name
                    {
                        let version =
                            self.needed_version(symbol).map(|name| CStr::from_ptr(strings.add(name)));
                        return Some(Import { version });
                    }
                }
            }
        }
        None
    }

    /// Where the name of the version is among the strings.
    ///
    /// # Safety
    /// The object has a symbol of that number.
    unsafe fn needed_version(&self, symbol: usize) -> Option<usize> {
        const NUMBER: u16 = 0x7fff;
        // SAFETY: the caller vouches for the symbol, and both lists end in an offset of zero.
        unsafe {
            let number = self.table::<u16>(DT_VERSYM)?.add(symbol).read() & NUMBER;
            let mut library = self.table::<NeededLibrary>(DT_VERNEED)?;
            loop {
                let mut version = library.byte_add((*library).first_version as usize).cast::<NeededVersion>();
                while (*version).number & NUMBER != number && (*version).next != 0 {
                    version = version.byte_add((*version).next as usize);
                }
                if (*version).number & NUMBER == number {
                    return Some((*version).name as usize);
                }
                if (*library).next == 0 {
                    return None;
                }
                library = library.byte_add((*library).next as usize);
            }
        }
    }
}
