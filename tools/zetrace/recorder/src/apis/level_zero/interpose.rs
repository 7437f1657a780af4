//! Puts the hooks between the layers and the driver, in the loader's tables and behind look-ups by name.

use std::ffi::{CStr, c_char, c_void};

use once_cell::race::OnceBox;
use ze_tracing::rt::table::Place;
use ze_tracing::rt::{Api, Function, Library, Visitor};
use ze_tracing::*;
use zetrace_level_zero::LOADER;

use super::tables::Hooks;
use super::{device, gaps, loader, naming, probes, stream};
use crate::os::aside::aside;
use crate::os::heap;
use crate::timing;
use crate::timing::hook::{Hook, Next};

/// Later loaders make no call of its own through the layers.
const LAST_WITH_PROBES: Version = Version::new(1, 14);

static HOOKS: OnceBox<Hooks> = OnceBox::new();

fn choose_hooks(loaders: Version) -> Box<Hooks> {
    let mut all = Box::default();
    if loaders <= LAST_WITH_PROBES {
        probes::register(&mut all);
    }
    naming::register(&mut all);
    if timing::is_wanted() {
        device::register(&mut all);
        all.add::<zeDriverGetExtensionFunctionAddress, LookUp>();
    }
    all
}

struct LookUp;

impl Hook<zeDriverGetExtensionFunctionAddress> for LookUp {
    unsafe fn around(
        call: zeDriverGetExtensionFunctionAddress,
        next: Next<'_, zeDriverGetExtensionFunctionAddress>,
    ) -> ze_result_t {
        let result = next(call);
        // SAFETY: after a success the driver has read the name, and has written the address of the function of that name.
        unsafe {
            if result == ZE_RESULT_SUCCESS
                && !call.name.is_null()
                && let Some(address) = call.ppFunctionAddress.as_mut().filter(|address| !address.is_null())
                && let Some(wrap) = HOOKS.get().and_then(|hooks| hooks.named(CStr::from_ptr(call.name)))
            {
                *address = wrap(*address);
            }
        }
        result
    }
}

/// The library in the loader's validation slot calls this with each table, before any layer has changed it.
///
/// # Safety
/// `table` is the one that the function named `getter` fills, for a caller of that version.
#[unsafe(no_mangle)]
unsafe extern "C" fn layergen_interpose(getter: *const c_char, version: u32, table: *mut c_void) {
    aside(|| {
        if stream().is_none() || heap::prepare().is_err() {
            return;
        }
        loader::arrived();
        if timing::is_wanted() {
            // Work may still be collected at exit, when the program has closed the loader.
            Library::keep_if_loaded(LOADER);
        }
        // SAFETY: the caller passes a C string.
        let (getter, version) = (unsafe { CStr::from_ptr(getter) }, Version(version));
        let hooks = HOOKS.get_or_init(|| choose_hooks(version));
        ze_tracing::Api::visit(&mut TableFiller { hooks, getter, version, slots: table.cast() });
        gaps::loader_starts(version);
    });
}

struct TableFiller<'a> {
    hooks: &'a Hooks,
    getter: &'a CStr,
    version: Version,
    slots: *mut *mut c_void,
}

impl TableFiller<'_> {
    /// Keeps the driver's function for our own calls, and puts our hook, if there is one, in its place.
    #[inline(never)]
    fn take(&self, index: usize, place: Option<Place>) {
        let Some(place) = place.filter(|place| place.getter == self.getter && place.is_in(self.version))
        else {
            return;
        };
        // SAFETY: a table of this version has this function in this slot, or else null or our hook.
        unsafe {
            let slot = self.slots.add(place.index);
            let hooked = self.hooks.at(index).filter(|_| !(*slot).is_null()).map(|wrap| wrap(*slot));
            if hooked != Some(*slot) {
                zetrace_level_zero::bind(index, (*slot).cast());
            }
            *slot = hooked.unwrap_or(*slot);
        }
    }
}

impl Visitor for TableFiller<'_> {
    fn visit<F: Function>(&mut self) {
        self.take(F::INDEX, F::PLACE);
    }
}
