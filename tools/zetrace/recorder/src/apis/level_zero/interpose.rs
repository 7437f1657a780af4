//! Puts the hooks between the layers and the driver, in the loader's tables and behind look-ups by name.

use std::ffi::{CStr, c_char, c_void};

use once_cell::race::OnceBox;
use ze_tracing::rt::table::Place;
use ze_tracing::rt::{Api, Function, Library, Visitor};
use ze_tracing::*;
use zetrace_level_zero::LOADER;

use super::tables::Hooks;
use super::{device, loader, naming, stream};
use crate::os::heap;
use crate::os::scope::Scope;
use crate::timing;

static HOOKS: OnceBox<Hooks> = OnceBox::new();

fn choose_hooks() -> Box<Hooks> {
    let mut all = Box::default();
    naming::register(&mut all);
    if timing::is_wanted() {
        device::register(&mut all);
    }
    all
}

unsafe extern "C-unwind" fn look_up(
    driver: ze_driver_handle_t,
    name: *const c_char,
    address: *mut *mut c_void,
) -> ze_result_t {
    let Some(next) = zetrace_level_zero::address::<zeDriverGetExtensionFunctionAddress>() else {
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    };
    // SAFETY: the program vouches for the arguments. After a success the driver has read
    // the name, and has written the address of the function of that name.
    unsafe {
        let result = next(driver, name, address);
        if result == ZE_RESULT_SUCCESS
            && !name.is_null()
            && let Some(address) = address.as_mut().filter(|address| !address.is_null())
            && let Some(hooked) = HOOKS.get().and_then(|hooks| hooks.named(CStr::from_ptr(name)))
        {
            *address = (hooked.wrap)(*address);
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
    let _scope = Scope::enter();
    if stream().is_none() || heap::prepare().is_err() {
        return;
    }
    loader::arrived();
    let hooks = HOOKS.get_or_init(choose_hooks);
    if timing::is_wanted() {
        // Work may still be collected at exit, when the program has closed the loader.
        Library::keep_if_loaded(LOADER);
    }
    // SAFETY: the caller passes a C string.
    let getter = unsafe { CStr::from_ptr(getter) };
    ze_tracing::Api::visit(&mut TableFiller {
        hooks,
        getter,
        version: Version(version),
        slots: table.cast(),
    });
}

struct TableFiller<'a> {
    hooks: &'a Hooks,
    getter: &'a CStr,
    version: Version,
    slots: *mut *mut (),
}

impl TableFiller<'_> {
    /// Keeps the driver's function for our own calls, and puts our hook, if there is one, in its place.
    #[inline(never)]
    fn take(&self, index: usize, place: Option<Place>) {
        let Some(place) = place.filter(|place| place.getter == self.getter && place.is_in(self.version))
        else {
            return;
        };
        let hook = match self.hooks.at(index) {
            Some(hooked) => Some(hooked.entry as *mut ()),
            _ if index == zeDriverGetExtensionFunctionAddress::INDEX && timing::is_wanted() => {
                Some(look_up as *mut ())
            }
            _ => None,
        };
        // SAFETY: a table of this version has this function in this slot, or else null or our hook.
        unsafe {
            let slot = self.slots.add(place.index);
            if Some(*slot) != hook {
                zetrace_level_zero::bind(index, *slot);
            }
            if let Some(hook) = hook
                && !(*slot).is_null()
            {
                *slot = hook;
            }
        }
    }
}

impl Visitor for TableFiller<'_> {
    fn visit<F: Function>(&mut self) {
        self.take(F::INDEX, F::PLACE);
    }
}
