//! Stands in the place of another of the loader's layers, and sends the tables that only pass
//! through there on to the tracing layer. The layer that was displaced can be chained behind this one.
//!
//! A preloaded tool takes part by exporting either of these:
//! - `layergen_interpose(getter, version, table)` sees each table before any layer does.
//! - `layergen_chained_layer()` gives the handle of a library to chain, or null.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};

use crate::core::error::Error;
use crate::os::Library;

/// A result code, in which zero is success.
pub type Code = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The loader takes this table to the tracing layer itself.
    Past,
    Traced,
}

pub struct SideSlot {
    /// The tracing layer's SONAME.
    pub layer: &'static str,
    /// The variable that may hold the path of a library to chain.
    pub chain: &'static str,
    pub code: fn(Result<(), Error>) -> Code,
}

thread_local! {
    /// Set during a call into the chained library, which may be this very one.
    static IS_CHAINING: Cell<bool> = const { Cell::new(false) };
}

impl SideSlot {
    /// # Safety
    /// `table` is null, or the one that the function named `getter` fills for a caller of that version.
    pub unsafe fn fill(&self, getter: &CStr, route: Route, version: u32, table: *mut c_void) -> Code {
        type Getter = unsafe extern "C" fn(u32, *mut c_void) -> Code;
        type Interposer = unsafe extern "C" fn(*const c_char, u32, *mut c_void);
        if table.is_null() {
            return (self.code)(Err(Error::NullPointer));
        }
        if IS_CHAINING.get() {
            return 0;
        }
        // A library that lacks the getter has nothing to add.
        // SAFETY: a getter of this name takes this table.
        let through = |library: Library| unsafe {
            library.function::<Getter>(getter).map_or(0, |fill| fill(version, table))
        };
        // SAFETY: a function of this name has this type, and the caller vouches for the table.
        unsafe {
            if let Some(interpose) = Library::global::<Interposer>(c"layergen_interpose") {
                interpose(getter.as_ptr(), version, table);
            }
        }
        let code = self.with_chained(through).unwrap_or(0);
        if code != 0 || route == Route::Past {
            return code;
        }
        self.tracing_layer().map_or(0, through)
    }

    /// Passes on a call that the loader means for the displaced layer, such as the one that hands over its logger.
    ///
    /// # Safety
    /// The function of this name takes this pointer, and returns a code or nothing.
    pub unsafe fn pass_on(&self, name: &CStr, argument: *mut c_void) -> Code {
        type Function = unsafe extern "C" fn(*mut c_void) -> Code;
        let unsupported = (self.code)(Err(Error::Unsupported));
        // SAFETY: the caller vouches for the function. If it returns nothing, the loader ignores the code.
        let call = |library: Library| unsafe {
            library.function::<Function>(name).map_or(unsupported, |function| function(argument))
        };
        if IS_CHAINING.get() { unsupported } else { self.with_chained(call).unwrap_or(unsupported) }
    }

    /// `None` if no library is to be chained.
    fn with_chained(&self, call: impl FnOnce(Library) -> Code) -> Option<Code> {
        type Ask = extern "C" fn() -> Option<Library>;
        let library = match std::env::var_os(self.chain) {
            // SAFETY: the user asked for this library.
            Some(path) if !path.is_empty() => unsafe { Library::open_exactly(path) },
            // SAFETY: a function of this name has this type.
            _ => Some(unsafe { Library::global::<Ask>(c"layergen_chained_layer") }?()?),
        };
        IS_CHAINING.set(true);
        let code = library.map_or((self.code)(Err(Error::Unsupported)), call);
        IS_CHAINING.set(false);
        Some(code)
    }

    /// The one that is loaded or on the search path, as the loader would find it, or else ours.
    fn tracing_layer(&self) -> Option<Library> {
        // SAFETY: a library of this name is a tracing layer, which the loader opens anyway.
        unsafe {
            Library::open(self.layer)
                .or_else(|| Library::open(Library::own_folder()?.join("..").join(self.layer)))
        }
    }
}

/// Exports a side slot's getters, and the functions that it passes on.
#[doc(hidden)]
#[macro_export]
macro_rules! side_slot_exports {
    ($slot:ident; getters: [$($getter:ident $getter_name:literal $route:ident,)*] passed_on: [$($other:ident $other_name:literal,)*]) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $getter(version: u32, table: *mut ::std::ffi::c_void) -> u32 {
                // SAFETY: the loader passes the table that goes with this name.
                unsafe { $slot.fill($getter_name, $crate::attach::level_zero::side_slot::Route::$route, version, table) }
            }
        )*
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $other(argument: *mut ::std::ffi::c_void) -> u32 {
                // SAFETY: the manifest lists only functions of this shape.
                unsafe { $slot.pass_on($other_name, argument) }
            }
        )*
    };
}
