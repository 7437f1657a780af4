//! Puts the hooks between the layers and the driver, in the loader's tables and behind look-ups by name.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;

use ze_tracing::rt::lookup::{self, Around};
use ze_tracing::rt::table::Place;
use ze_tracing::rt::{self, Api, Function, Handler, Library, RawFn, Visitor};
use ze_tracing::*;
use zetrace_level_zero::LOADER;

use super::{Timing, hooks};
use crate::heap;
use crate::scope::{Inside, Scope};

/// Makes the program's call, with these arguments.
pub type Driver<'a, F> = &'a mut dyn FnMut(F) -> ze_result_t;

/// What timing does around a function.
pub trait Hook<F> {
    /// # Safety
    /// The arguments are the program's. After a success, the pointers to outputs are valid.
    unsafe fn around(call: F, timing: &Timing, driver: Driver<'_, F>) -> ze_result_t;
}

struct Hooked {
    name: &'static CStr,
    /// What goes into the function's slot.
    entry: RawFn,
    /// Gives what a look-up returns in place of the driver's address.
    wrap: unsafe fn(*mut c_void) -> *mut c_void,
}

/// By `Function::INDEX`.
#[derive(Default)]
pub struct Hooks(Vec<Option<Hooked>>);

/// Filled before the program starts, and only if timing was asked for.
static HOOKS: OnceLock<Hooks> = OnceLock::new();

pub fn prepare() {
    let mut all = Hooks::default();
    hooks::register(&mut all);
    _ = HOOKS.set(all);
}

/// False unless timing was asked for.
pub fn is_unknown_append(name: &CStr) -> bool {
    HOOKS.get().is_some_and(|all| hooks::is_unknown_append(all, name))
}

impl Hooks {
    pub fn add<F: Function<Output = ze_result_t>, H: Hook<F>>(&mut self) {
        self.0.resize_with(self.0.len().max(F::INDEX + 1), || None);
        // SAFETY: an entry is a function pointer.
        let entry = unsafe { rt::erase(F::entry::<Interposed<H>>()) };
        self.0[F::INDEX] = Some(Hooked { name: F::NAME, entry, wrap: lookup::wrapper::<F, Interposed<H>> });
    }

    pub fn named(&self, name: &CStr) -> Option<unsafe fn(*mut c_void) -> *mut c_void> {
        self.0.iter().flatten().find(|hooked| hooked.name == name).map(|hooked| hooked.wrap)
    }
}

struct Interposed<H>(PhantomData<H>);

impl<F: Function<Output = ze_result_t>, H: Hook<F>> Handler<F> for Interposed<H> {
    unsafe fn handle(call: F) -> ze_result_t {
        let Some(next) = zetrace_level_zero::address::<F>() else { return F::UNSUPPORTED };
        // SAFETY: the program vouches for the arguments.
        unsafe { <Self as Around<F>>::call(next, call) }
    }
}

impl<F: Function<Output = ze_result_t>, H: Hook<F>> Around<F> for Interposed<H> {
    #[inline(never)]
    unsafe fn call(next: F::Pointer, call: F) -> ze_result_t {
        // SAFETY: the program vouches for the arguments, and a hook changes only the event to signal.
        unsafe {
            let Some(_inside) = Inside::enter() else { return call.forward(next) };
            let mut scope = Scope::enter();
            if heap::prepare().is_err() {
                // What this call makes stays unknown, and work on it is counted as not timed.
                return scope.outside(|| call.forward(next));
            }
            H::around(call, Timing::get(), &mut |call| scope.outside(|| call.forward(next)))
        }
    }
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
            && let Some(wrap) = HOOKS.get().and_then(|hooks| hooks.named(CStr::from_ptr(name)))
        {
            *address = wrap(*address);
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
    crate::loader::arrived();
    let Some(hooks) = HOOKS.get() else { return };
    // Work may still be collected at exit, when the program has closed the loader.
    Library::keep_if_loaded(LOADER);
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
        let hook = match self.hooks.0.get(index) {
            Some(Some(hooked)) => Some(hooked.entry as *mut ()),
            _ if index == zeDriverGetExtensionFunctionAddress::INDEX => Some(look_up as *mut ()),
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
