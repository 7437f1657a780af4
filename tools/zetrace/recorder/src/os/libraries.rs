//! The libraries that are loaded.
//!
//! Listing them does not wait for another thread's constructors, as `dladdr` does. But it takes
//! a lock that a forked child may inherit, so it is only for where the program opens libraries too.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// False in a forked child until it opens a library. Relaxed, no partner: it guards no data.
static MAY_LIST: AtomicBool = AtomicBool::new(true);

pub fn may_list() -> bool {
    MAY_LIST.load(Relaxed)
}

pub fn allow_listing() {
    MAY_LIST.store(true, Relaxed);
}

pub fn forget() {
    MAY_LIST.store(false, Relaxed);
}

pub struct LoadedLibrary<'a> {
    pub path: &'a Path,
    pub addresses: Range<usize>,
    /// What was added to the addresses in its file.
    pub base: usize,
    /// The tags and values of its dynamic section, up to a zero tag. Null if it has none.
    dynamic: *const [usize; 2],
    segments: &'a [libc::Elf64_Phdr],
}

const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_STRSZ: usize = 10;

impl LoadedLibrary<'_> {
    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        // SAFETY: the section is loaded, and no entry past its end is read.
        let entries =
            (0..).map_while(|place| unsafe { self.dynamic.as_ref().map(|_| self.dynamic.add(place).read()) });
        entries
            .take_while(|[found, _]| *found != 0)
            .filter(move |[found, _]| *found == tag)
            .map(|[_, value]| value)
    }

    fn strings(&self) -> &[u8] {
        let (Some(start), Some(size)) = (self.values(DT_STRTAB).next(), self.values(DT_STRSZ).next()) else {
            return &[];
        };
        // The dynamic linker adds the base only where the section is writable.
        let start = if self.addresses.contains(&start) { start } else { self.base.wrapping_add(start) };
        // SAFETY: the table is loaded.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), size) }
    }

    /// Where the index of its unwinding rules is.
    pub fn unwinding_index(&self) -> Option<usize> {
        let segment = self.segments.iter().find(|segment| segment.p_type == libc::PT_GNU_EH_FRAME)?;
        Some(self.base.wrapping_add(segment.p_vaddr as usize))
    }

    /// From this address to the end of its segment.
    pub fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let offset = address.wrapping_sub(self.base) as u64;
        let mut loaded =
            self.segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_R != 0);
        let segment = loaded.find(|it| (it.p_vaddr..it.p_vaddr + it.p_memsz).contains(&offset))?;
        let length = (segment.p_vaddr + segment.p_memsz - offset) as usize;
        // SAFETY: the segment is loaded and readable.
        Some(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length) })
    }

    /// Those of the symbols that it imports and exports, and of the libraries that it needs.
    pub fn names(&self) -> impl Iterator<Item = &CStr> {
        self.strings().split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul)
    }

    /// Whether it links a library whose name starts so.
    pub fn needs(&self, start: &str) -> bool {
        self.values(DT_NEEDED)
            .any(|place| self.strings().get(place..).is_some_and(|name| name.starts_with(start.as_bytes())))
    }

    pub fn name_starts_with(&self, start: &str) -> bool {
        self.path.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()))
    }
}

/// Whether the name of some library starts so.
pub fn is_loaded(name: &str) -> bool {
    find(|library| library.name_starts_with(name).then_some(())).is_some()
}

/// The first answer that `look` gives.
pub fn find<T>(mut look: impl FnMut(&LoadedLibrary<'_>) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(&LoadedLibrary<'_>) -> bool;

    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the C library passes a loaded library's description, and our own pointer.
        let (name, base, segments, visit) = unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (CStr::from_ptr(info.dlpi_name), info.dlpi_addr, segments, &mut *visit.cast::<Visit<'_>>())
        };
        let (mut start, mut end) = (u64::MAX, 0);
        for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD) {
            let address = base.wrapping_add(segment.p_vaddr);
            (start, end) = (start.min(address), end.max(address + segment.p_memsz));
        }
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
        let dynamic =
            std::ptr::with_exposed_provenance(dynamic.map_or(0, |it| base.wrapping_add(it.p_vaddr)) as usize);
        visit(&LoadedLibrary {
            path,
            addresses: start as usize..end as usize,
            base: base as usize,
            dynamic,
            segments,
        })
        .into()
    }

    let mut answer = None;
    let mut visit: Visit<'_> = &mut |library| {
        answer = look(library);
        answer.is_some()
    };
    // SAFETY: `each` takes a pointer to a `Visit`.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
    answer
}
