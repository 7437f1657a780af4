//! Putting wrappers into a caller's table of function pointers.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::error::Error;
use super::function::Function;
use super::layer::Layer;
pub use super::place::{Place, Version};
pub use super::site::Next;
use crate::os::{RawFn, erase};

/// The next functions of a whole API. They lie apart from the sites and start a page, so that filling the tables touches few pages.
#[repr(align(4096))]
pub struct AllNext<const FUNCTIONS: usize>(pub [Next; FUNCTIONS]);

impl<const FUNCTIONS: usize> AllNext<FUNCTIONS> {
    #[allow(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(
            [const { Next { address: AtomicPtr::new(ptr::null_mut()), is_taken: AtomicBool::new(false) } };
                FUNCTIONS],
        )
    }
}

/// What goes into one slot of a table.
pub struct Slot {
    place: Place,
    function: RawFn,
    /// If `function` is a wrapper: its `Function::INDEX`, and where the slot's old content is kept.
    next: Option<(usize, &'static Next)>,
}

impl Slot {
    /// A wrapper, which forwards to what the slot held.
    #[inline]
    pub fn wrap<F: Function>(index: usize, wrapper: F::Pointer) -> Self {
        // SAFETY: `Function` vouches that this is a function pointer.
        Self { next: Some((F::INDEX, F::next())), ..unsafe { Self::provide(index, wrapper) } }
    }

    /// A function that replaces what the slot held.
    ///
    /// # Safety
    /// `P` is a function pointer type.
    #[inline]
    pub unsafe fn provide<P: Copy>(index: usize, function: P) -> Self {
        // SAFETY: the caller's contract.
        Self { place: Place::new(c"", index), function: unsafe { erase(function) }, next: None }
    }

    /// See [`Place::since`].
    #[inline]
    pub fn since(self, major: u16, minor: u16) -> Self {
        Self { place: self.place.since(major, minor), ..self }
    }

    /// See [`Place::except`].
    #[inline]
    pub fn except(self, except: &'static [Version]) -> Self {
        Self { place: self.place.except(except), ..self }
    }
}

/// A caller's table, while it is being filled.
pub struct Table {
    slots: *mut *mut (),
    asked: Version,
    layer: Option<&'static Layer>,
}

impl Table {
    /// Writes the slot, if the caller's version has it.
    ///
    /// # Safety
    /// `slot` describes a slot of this table.
    #[inline(always)]
    pub unsafe fn put(&self, slot: Slot) {
        if !slot.place.is_in(self.asked) {
            return;
        }
        let ours = slot.function as *mut ();
        // SAFETY: a table of this version has this slot. It is read only
        // for a wrapper, since loaders pass other tables uninitialised.
        unsafe {
            let place = self.slots.add(slot.place.index);
            if let Some((index, next)) = slot.next {
                if next.is_taken.swap(true, Relaxed) {
                    return self.put_again(place, index, next, ours);
                }
                // Release, for the Acquire in `dispatch::direct`.
                next.address.store(place.read(), Release);
            }
            place.write(ours);
        }
    }

    /// The wrapper is in some table already, and must go on leading to that table's function.
    ///
    /// # Safety
    /// `place` is a slot for the function of this index, whose wrapper is `ours`.
    #[cold]
    #[inline(never)]
    unsafe fn put_again(&self, place: *mut *mut (), index: usize, next: &Next, ours: *mut ()) {
        // SAFETY: the caller's contract.
        unsafe {
            // Relaxed, no partner: the address is only compared.
            let (held, first) = (place.read(), next.address.load(Relaxed));
            if held == ours || held == first && !held.is_null() {
                place.write(ours);
            } else if let Some(layer) = self.layer {
                place.write(layer.wrap_other(index, next, held).unwrap_or(ours));
            }
        }
    }
}

/// Has `put_slots` fill the table of a caller of version `asked`. Slots are only ever
/// appended, so any minor version is served. Without a layer, only one table's function gets a wrapper.
///
/// # Safety
/// `table` is null or a table of version `asked`.
#[inline(always)]
pub unsafe fn fill<T>(
    own: Version,
    asked: Version,
    table: *mut T,
    layer: Option<&'static Layer>,
    put_slots: impl FnOnce(&Table),
) -> Result<(), Error> {
    admit(own, asked, table)?;
    put_slots(&Table { slots: table.cast(), asked, layer });
    Ok(())
}

#[inline(always)]
pub fn admit<T>(own: Version, asked: Version, table: *mut T) -> Result<(), Error> {
    if table.is_null() {
        return Err(Error::NullPointer);
    }
    if asked.0 >> 16 != own.0 >> 16 { Err(Error::UnsupportedVersion) } else { Ok(()) }
}

/// Exports what a loader asks for, and a subset has no work for: getters that leave their table as it is, and setters that refuse.
#[doc(hidden)]
#[macro_export]
macro_rules! idle_exports {
    ($status:path, $code:ty, $version:path; getters: [$($getter:ident,)*] setters: [$($setter:ident,)*]) => {
        $(
            #[unsafe(no_mangle)]
            pub extern "C" fn $getter(version: u32, table: *mut ::std::ffi::c_void) -> $code {
                $status($crate::table::admit($crate::table::Version($version), $crate::table::Version(version), table))
            }
        )*
        $(
            #[unsafe(no_mangle)]
            pub extern "C" fn $setter() -> $code {
                $status(Err($crate::Error::Unsupported))
            }
        )*
    };
}
