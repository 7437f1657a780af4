//! Puts stubs in the place of a library's functions: in its symbols, for all that the linker binds from now on,
//! and wherever the linker has written their addresses already.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem::offset_of;
use std::ptr;

use super::WrappedLibrary;
use super::elf::{Object, PAGE, Relocation, Symbol, Symbols};
use super::stub::Stub;
use crate::os::sys;

/// One symbol of the library.
struct Moved {
    name: &'static CStr,
    from: usize,
    to: usize,
    stub: Option<&'static Stub>,
}

/// By the symbol's index.
type AllMoved = BTreeMap<usize, Moved>;

/// The operating system has not let us write.
pub(super) struct Refused;

/// `objects` are all of the library's namespace, and are relocated. `mark` is added to the library's marks.
pub(super) fn attach(
    wrapped: &'static WrappedLibrary,
    library: &Object,
    symbols: &Symbols,
    objects: &[Object],
    mark: usize,
) -> Result<(), Refused> {
    let moved = make_stubs(wrapped, library, symbols);
    let mut writes = vec![(marks_of(symbols), symbols.get(0).size | mark)];
    for (&index, function) in &moved {
        let place = symbols.address_of(index);
        writes.push((place, symbols.get(index).head_of_plain()));
        writes.push((place + offset_of!(Symbol, value), function.to.wrapping_sub(library.base)));
    }
    own_references(library, symbols, &moved, objects, &mut writes);
    write(library, writes)?;

    let mut by_address = BTreeMap::<usize, Vec<&Moved>>::new();
    for function in moved.values() {
        by_address.entry(function.from).or_default().push(function);
    }
    for object in objects.iter().filter(|object| object.addresses() != library.addresses()) {
        write(object, references(object, &by_address))?;
    }
    Ok(())
}

/// Where a library keeps a bit for each layer that has attached to it: in the size of the symbol that stands for none.
/// A library that is loaded again has no marks, wherever it lands.
pub(super) fn marks_of(symbols: &Symbols) -> usize {
    symbols.address_of(0) + offset_of!(Symbol, size)
}

fn make_stubs(wrapped: &'static WrappedLibrary, library: &Object, symbols: &Symbols) -> AllMoved {
    let address_of = |index| {
        let address = library.base.wrapping_add(symbols.get(index).value);
        if !symbols.get(index).is_indirect() {
            return address;
        }
        // SAFETY: the linker too calls such a symbol, without arguments, once its library is relocated.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn() -> usize>(address)() }
    };
    let mut moved = AllMoved::new();
    for function in wrapped.functions() {
        let name = function.name;
        let newest = symbols.functions_named(name).find(|&index| !symbols.is_older(index)).map(address_of);
        for index in symbols.functions_named(name) {
            let from = address_of(index);
            // The header describes the newest version, and an older one may have other parameters.
            let (to, stub) = if Some(from) == newest {
                let Some(place) = wrapped.stub_for(function, from) else { continue };
                wrapped.stubs[place].set_symbol(symbols.address_of(index));
                (wrapped.code_of(place), Some(&wrapped.stubs[place]))
            } else {
                (wrapped.layer.undecoded(name, ptr::with_exposed_provenance_mut(from)).addr(), None)
            };
            moved.insert(index, Moved { name, from, to, stub });
        }
    }
    moved
}

/// The library's own calls are not traced. But it must see the same addresses as all others do.
fn own_references(
    library: &Object,
    symbols: &Symbols,
    moved: &AllMoved,
    objects: &[Object],
    writes: &mut Vec<(usize, usize)>,
) {
    let (all, addresses) = (Vec::from_iter(objects.iter().filter_map(Object::symbols)), library.addresses());
    let has_rival = |name| all.iter().flat_map(|it| it.functions_named(name)).nth(1).is_some();
    for relocation in library.relocations() {
        let place = library.base.wrapping_add(relocation.offset);
        let Some(&Moved { name, from, to, stub }) = moved.get(&(relocation.symbol as usize)) else {
            writes.extend(own_dladdr(symbols, relocation).map(|ours| (place, ours)));
            continue;
        };
        let is_in_library = addresses.contains(&read(place)) && addresses.contains(&from);
        if relocation.kind == Relocation::CALL && (read(place) == from || is_in_library && !has_rival(name)) {
            // The linker has made this choice, or has no other.
            writes.push((place, from));
            continue;
        }
        if read(place) == from {
            writes.push((place, to));
        }
        if let Some(stub) = stub.filter(|_| relocation.kind != Relocation::WORD) {
            stub.expect_calls_from(addresses.clone());
        }
    }
}

/// What must change in another object.
fn references(object: &Object, moved: &BTreeMap<usize, Vec<&Moved>>) -> Vec<(usize, usize)> {
    let mut writes = Vec::new();
    let Some(symbols) = object.symbols() else { return writes };
    for relocation in object.relocations() {
        let (place, index) = (object.base.wrapping_add(relocation.offset), relocation.symbol as usize);
        if let Relocation::WORD | Relocation::ADDRESS | Relocation::CALL = relocation.kind {
            // Several names may have one address.
            let function =
                moved.get(&read(place)).and_then(|all| all.iter().find(|it| it.name == symbols.name(index)));
            writes.extend(function.map(|function| (place, function.to)));
        } else if relocation.kind == Relocation::COPY {
            for word in (0..symbols.get(index).size / 8).map(|at| place + 8 * at) {
                writes.extend(moved.get(&read(word)).map(|all| (word, all[0].to)));
            }
        }
    }
    if !writes.is_empty() {
        for relocation in object.relocations() {
            let place = object.base.wrapping_add(relocation.offset);
            writes.extend(own_dladdr(&symbols, relocation).map(|ours| (place, ours)));
        }
    }
    writes
}

/// Under `RTLD_DEEPBIND` and `dlmopen` an object would ask the C library about a stub, past our export.
fn own_dladdr(symbols: &Symbols, relocation: &Relocation) -> Option<usize> {
    match symbols.name(relocation.symbol as usize).to_bytes() {
        b"dladdr" => Some(sys::dladdr as *const () as usize),
        b"dladdr1" => Some(sys::dladdr1 as *const () as usize),
        _ => None,
    }
}

fn read(place: usize) -> usize {
    // SAFETY: each place here is a word that the linker has written.
    unsafe { ptr::with_exposed_provenance::<usize>(place).read_unaligned() }
}

/// Each write is a place in the object, and its new word.
fn write(object: &Object, mut writes: Vec<(usize, usize)>) -> Result<(), Refused> {
    const WRITE: i32 = 2;
    writes.retain(|&(place, word)| read(place) != word);
    writes.sort_unstable();
    for on_page in writes.chunk_by(|one, next| one.0 / PAGE == next.0 / PAGE) {
        let (first, last) = (on_page[0].0, on_page[on_page.len() - 1].0);
        let (start, protection) = (first - first % PAGE, object.protection_at(first).ok_or(Refused)?);
        let protect = |wanted| {
            // SAFETY: the page loses no right that it has had.
            protection & WRITE != 0
                || unsafe { sys::mprotect(ptr::with_exposed_provenance_mut(start), last + 8 - start, wanted) }
                    == 0
        };
        if !protect(protection | WRITE) {
            return Err(Refused);
        }
        for &(place, word) in on_page {
            // SAFETY: the page is writable, and the new word leads to the same function as the old one.
            unsafe { ptr::with_exposed_provenance_mut::<usize>(place).write_unaligned(word) };
        }
        protect(protection);
    }
    Ok(())
}
