//! The dynamic linker's own tables of one loaded object.

use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::{ptr, slice};

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const STT_FUNC: u8 = 2;
const STT_GNU_IFUNC: u8 = 10;
pub(super) const PAGE: usize = 4096;

/// The start of `struct dl_phdr_info`. It is of use only while no object can be unloaded.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Object {
    pub base: usize,
    path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    _offset: usize,
    address: usize,
    _physical_address: usize,
    _file_size: usize,
    size: usize,
    _alignment: usize,
}

#[repr(C)]
pub(super) struct Relocation {
    pub offset: usize,
    pub kind: u32,
    pub symbol: u32,
    _addend: usize,
}

impl Relocation {
    /// A pointer in data.
    pub const WORD: u32 = 1;
    /// The program's own copy of a library's variable.
    pub const COPY: u32 = 5;
    /// An address that code takes, and may call.
    pub const ADDRESS: u32 = 6;
    /// An address that code only calls. The linker may fill it at the first call.
    pub const CALL: u32 = 7;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Symbol {
    name: u32,
    info: u8,
    other: u8,
    section: u16,
    pub value: usize,
    pub size: usize,
}

impl Symbol {
    /// Whether the object defines it, and as a function.
    pub fn is_function(&self) -> bool {
        self.section != 0 && (self.info & 0xf == STT_FUNC || self.is_indirect())
    }

    /// Whether its value is a function that chooses the real one.
    pub fn is_indirect(&self) -> bool {
        self.info & 0xf == STT_GNU_IFUNC
    }

    /// Its first word, were it a plain function.
    pub fn head_of_plain(&self) -> usize {
        let info = usize::from(self.info & 0xf0 | STT_FUNC);
        self.name as usize | info << 32 | usize::from(self.other) << 40 | usize::from(self.section) << 48
    }
}

/// An object's dynamic symbols.
#[derive(Clone, Copy)]
pub(super) struct Symbols {
    pub first: *const Symbol,
    strings: *const c_char,
    versions: Option<*const u16>,
    hashes: Hashes,
}

#[derive(Clone, Copy)]
enum Hashes {
    Gnu {
        buckets: *const [u32],
        first_hashed: usize,
        chains: *const u32,
    },
    /// The older table only serves to count the symbols.
    Count(usize),
}

impl Object {
    /// A shared library, by its first bytes.
    ///
    /// # Safety
    /// `base` is readable, and `path` is a C string.
    pub unsafe fn of_header(base: usize, path: *const c_char) -> Option<Self> {
        let header = ptr::with_exposed_provenance::<u8>(base);
        // SAFETY: the caller's contract. These are the places of `e_phoff` and `e_phnum`.
        unsafe {
            if header.cast::<[u8; 4]>().read() != *b"\x7fELF" {
                return None;
            }
            let segments = header.add(header.add(32).cast::<usize>().read()).cast();
            Some(Self { base, path, segments, segment_count: header.add(56).cast::<u16>().read() })
        }
    }

    /// Empty for the program itself.
    pub fn path(&self) -> &CStr {
        // SAFETY: the dynamic linker gives a C string.
        unsafe { CStr::from_ptr(self.path) }
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        // SAFETY: the dynamic linker gives this many.
        let all = unsafe { slice::from_raw_parts(self.segments, self.segment_count.into()) };
        all.iter().filter(move |segment| segment.kind == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.address);
            (start..start + segment.size, segment.flags)
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        let parts = self.segments(PT_LOAD).map(|(part, _)| part);
        parts.reduce(|all, part| all.start.min(part.start)..all.end.max(part.end)).unwrap_or_default()
    }

    /// As `mprotect` takes it, for an object that is relocated.
    pub fn protection_at(&self, address: usize) -> Option<c_int> {
        let (_, flags) = self.segments(PT_LOAD).find(|(part, _)| part.contains(&address))?;
        let is_sealed = self
            .segments(PT_GNU_RELRO)
            .any(|(part, _)| (part.start / PAGE..part.end / PAGE).contains(&(address / PAGE)));
        // A segment has the bits for reading and for executing the other way round.
        Some(if is_sealed { 1 } else { (flags >> 2 & 1 | flags & 2 | (flags & 1) << 2).cast_signed() })
    }

    fn entry(&self, wanted: u64) -> Option<usize> {
        let (dynamic, _) = self.segments(PT_DYNAMIC).next()?;
        let start = ptr::with_exposed_provenance::<[u64; 2]>(dynamic.start);
        // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(start, dynamic.len() / size_of::<[u64; 2]>()) };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|[tag, _]| *tag == wanted).map(|[_, value]| *value as usize)
    }

    /// The dynamic linker has added the base to some entries, and not to others.
    fn table<T>(&self, tag: u64) -> Option<*const T> {
        let address = self.entry(tag)?;
        let is_absolute = self.addresses().contains(&address);
        Some(ptr::with_exposed_provenance(if is_absolute {
            address
        } else {
            address.wrapping_add(self.base)
        }))
    }

    /// By its SONAME, or by the name of its file.
    pub fn is_named(&self, name: &CStr) -> bool {
        let strings = self.table::<c_char>(DT_STRTAB).zip(self.entry(DT_SONAME));
        // SAFETY: the entry is an offset among the strings.
        let soname = strings.map(|(strings, offset)| unsafe { CStr::from_ptr(strings.add(offset)) });
        soname == Some(name)
            || self.path().to_bytes().rsplit(|&byte| byte == b'/').next() == Some(name.to_bytes())
    }

    pub fn symbols(&self) -> Option<Symbols> {
        // SAFETY: the dynamic linker reads these tables in the same way.
        let hashes = unsafe {
            match self.table::<u32>(DT_GNU_HASH) {
                Some(table) => {
                    let [count, first_hashed, filter_words] =
                        table.cast::<[u32; 3]>().read().map(|it| it as usize);
                    let start = table.add(4 + 2 * filter_words);
                    let buckets = ptr::slice_from_raw_parts(start, count);
                    Hashes::Gnu { buckets, first_hashed, chains: start.add(count) }
                }
                None => Hashes::Count(self.table::<u32>(DT_HASH)?.add(1).read() as usize),
            }
        };
        let (first, strings) = (self.table(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        Some(Symbols { first, strings, versions: self.table(DT_VERSYM), hashes })
    }

    /// Those that name a symbol.
    pub fn relocations(&self) -> impl Iterator<Item = &Relocation> {
        let tables = [(DT_RELA, DT_RELASZ, self.entry(DT_RELACOUNT)), (DT_JMPREL, DT_PLTRELSZ, None)];
        let table = |(start, size, relative): (u64, u64, Option<usize>)| {
            let count = self.entry(size)? / size_of::<Relocation>();
            // SAFETY: the dynamic linker has read this same table.
            unsafe { slice::from_raw_parts(self.table::<Relocation>(start)?, count) }
                .get(relative.unwrap_or(0)..)
        };
        tables.into_iter().filter_map(table).flatten().filter(|relocation| relocation.symbol != 0)
    }
}

/// Each `index` below is one that the object's own tables have given.
impl Symbols {
    pub fn address_of(&self, index: usize) -> usize {
        self.first.wrapping_add(index).expose_provenance()
    }

    pub fn get(&self, index: usize) -> Symbol {
        // SAFETY: the table has this symbol.
        unsafe { self.first.add(index).read() }
    }

    pub fn name(&self, index: usize) -> &CStr {
        // SAFETY: a symbol's name is an offset among the strings.
        unsafe { CStr::from_ptr(self.strings.add(self.get(index).name as usize)) }
    }

    /// Whether only programs that were linked to an earlier release get this symbol.
    pub fn is_older(&self, index: usize) -> bool {
        // SAFETY: each symbol has a version.
        self.versions.is_some_and(|versions| unsafe { versions.add(index).read() } & 0x8000 != 0)
    }

    /// The symbols that share a chain with the first.
    fn chain(&self, first: usize) -> Range<usize> {
        let Hashes::Gnu { first_hashed, chains, .. } = self.hashes else { return 0..0 };
        // SAFETY: a chain ends with an odd entry.
        let is_last = |index: &usize| unsafe { chains.add(index - first_hashed).read() } & 1 == 1;
        if first == 0 { 0..0 } else { first..(first..).find(is_last).unwrap_or(first) + 1 }
    }

    pub fn count(&self) -> usize {
        match self.hashes {
            Hashes::Gnu { buckets, .. } => {
                // SAFETY: the table has these buckets.
                self.chain(unsafe { &*buckets }.iter().max().map_or(0, |&it| it as usize)).end
            }
            Hashes::Count(count) => count,
        }
    }

    /// The object's definitions of a function, one for each version.
    pub fn functions_named(&self, name: &CStr) -> impl Iterator<Item = usize> {
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let candidates = match self.hashes {
            Hashes::Gnu { buckets, .. } if buckets.is_empty() => 0..0,
            Hashes::Gnu { buckets, .. } => {
                // SAFETY: the table has these buckets.
                self.chain(unsafe { &*buckets }[hash as usize % buckets.len()] as usize)
            }
            Hashes::Count(count) => 1..count,
        };
        candidates.filter(move |&index| self.get(index).is_function() && self.name(index) == name)
    }
}
