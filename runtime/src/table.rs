//! Putting wrappers into a caller's table of function pointers.

use std::sync::atomic::Ordering::Release;

use crate::error::Error;
use crate::function::{Function, RawFn, erase};
use crate::site::Site;

/// An API version as callers pass it: the major number in the upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub const fn new(major: u16, minor: u16) -> Self {
        Self((major as u32) << 16 | minor as u32)
    }
}

/// What goes into one slot of a table.
pub struct Slot {
    index: usize,
    function: RawFn,
    /// Where the slot's old content is kept, if `function` is a wrapper.
    site: Option<&'static Site>,
    since: Version,
    except: &'static [Version],
}

impl Slot {
    /// A wrapper, which forwards to what the slot held.
    pub fn wrap<F: Function>(index: usize, wrapper: F::Pointer) -> Self {
        // SAFETY: `Function` vouches that this is a function pointer.
        Self { site: Some(F::site()), ..unsafe { Self::provide(index, wrapper) } }
    }

    /// A function that replaces what the slot held.
    ///
    /// # Safety
    /// `P` is a function pointer type.
    pub unsafe fn provide<P: Copy>(index: usize, function: P) -> Self {
        // SAFETY: the caller's contract.
        Self { index, function: unsafe { erase(function) }, site: None, since: Version(0), except: &[] }
    }

    /// Older callers' tables end before this slot.
    pub fn since(self, major: u16, minor: u16) -> Self {
        Self { since: Version::new(major, minor), ..self }
    }

    /// Callers that ask for these versions disagree on what is here, if anything.
    pub fn except(self, except: &'static [Version]) -> Self {
        Self { except, ..self }
    }
}

/// Writes the slots that a caller of version `asked` has. Slots are only ever
/// appended, so any minor version is served.
///
/// # Safety
/// `table` is null or a table of version `asked`, and `slots` describes it.
pub unsafe fn fill<T>(own: Version, asked: Version, table: *mut T, slots: &[Slot]) -> Result<(), Error> {
    if table.is_null() {
        return Err(Error::NullPointer);
    }
    if asked.0 >> 16 != own.0 >> 16 {
        return Err(Error::UnsupportedVersion);
    }
    for slot in slots.iter().filter(|slot| slot.since <= asked && !slot.except.contains(&asked)) {
        let ours = slot.function as *mut ();
        // SAFETY: a table of this version has this slot. It is read only
        // for a wrapper, since loaders pass other tables uninitialised.
        unsafe {
            let place = table.cast::<*mut ()>().add(slot.index);
            // A wrapper that became its own next function would call itself for ever.
            if let Some(site) = slot.site
                && place.read() != ours
            {
                // Release, for the Acquire in `dispatch::next`.
                site.next.store(place.read(), Release);
            }
            place.write(ours);
        }
    }
    Ok(())
}
