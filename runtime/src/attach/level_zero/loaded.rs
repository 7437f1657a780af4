//! Attaches tracers to the layer that the loader has opened, through the layer's C interface.

use std::ffi::{CStr, c_void};
use std::ptr;

use crate::core::error::Error;
use crate::core::site::Phase;
use crate::os::Library;
use crate::os::RawFn;
use crate::tool::{Answerer, Host, Target};

/// A layer's table of tracer functions, as generated code describes it.
///
/// # Safety
/// A library named `SONAME` is a tracing layer, whose export `GETTER` fills this table. `Handle` is laid out as a pointer.
#[allow(clippy::type_complexity, reason = "these are C's function types")]
pub unsafe trait TracerTable: Copy + Default + Send + Sync + 'static {
    type Code: Copy + PartialEq;
    type Descriptor;
    type Handle;
    type Flag: From<bool>;

    const SONAME: &'static str;
    const GETTER: &'static CStr;
    /// The export that answers a call, which Intel's layer lacks.
    const ANSWER: &'static CStr;
    const API_VERSION: u32;

    fn code(outcome: Result<(), Error>) -> Self::Code;
    fn descriptor(user_data: *mut c_void) -> Self::Descriptor;
    fn handle(address: *mut c_void) -> Self::Handle;
    fn create(
        &self,
    ) -> Option<unsafe extern "C-unwind" fn(*const Self::Descriptor, *mut Self::Handle) -> Self::Code>;
    fn set_enabled(&self) -> Option<unsafe extern "C-unwind" fn(Self::Handle, Self::Flag) -> Self::Code>;
    fn destroy(&self) -> Option<unsafe extern "C-unwind" fn(Self::Handle) -> Self::Code>;
}

/// The process's layer, as a host for [`Builder::enable`](crate::tool::Builder::enable).
#[derive(Clone, Copy)]
pub struct Loaded<T> {
    library: Library,
    table: T,
}

impl<T: TracerTable> Loaded<T> {
    /// Finds the layer that is loaded, or else loads the one that the loader will then find.
    /// On Windows it only finds one that is loaded, as it is after `zeInit`.
    pub fn open() -> Result<Self, Error> {
        let mut table = T::default();
        // SAFETY: `TracerTable` vouches for the library, and for its getter's type.
        unsafe {
            let library = Library::open(T::SONAME).ok_or(Error::Unsupported)?;
            let getter: unsafe extern "C" fn(u32, *mut T) -> T::Code =
                library.function(T::GETTER).ok_or(Error::Unsupported)?;
            // Every layer of this major version serves its first minor one.
            Self::outcome(getter(T::API_VERSION & !0xffff, &raw mut table))?;
            Ok(Self { library, table })
        }
    }

    fn outcome(code: T::Code) -> Result<(), Error> {
        use Error::*;
        for outcome in [Ok(()), Err(InUse), Err(InvalidArgument), Err(InvalidHandle), Err(UnsupportedVersion)]
        {
            if T::code(outcome) == code {
                return outcome;
            }
        }
        Err(Unsupported)
    }
}

// SAFETY: this is the C tracer API, which promises what `Host` asks.
unsafe impl<T: TracerTable> Host for Loaded<T> {
    fn create(&self, user_data: *mut c_void) -> Result<*mut c_void, Error> {
        let create = self.table.create().ok_or(Error::Unsupported)?;
        let mut tracer = ptr::null_mut::<c_void>();
        // SAFETY: both pointers are valid, since a handle is laid out as a pointer.
        Self::outcome(unsafe { create(&T::descriptor(user_data), (&raw mut tracer).cast()) })?;
        Ok(tracer)
    }

    unsafe fn register(
        &self,
        tracer: *mut c_void,
        target: Target,
        phase: Phase,
        callback: RawFn,
    ) -> Result<(), Error> {
        let name = target.setter.ok_or(Error::Unsupported)?;
        // SAFETY: every setter has this shape, and the caller vouches for the tracer and the callback.
        unsafe {
            let setter: unsafe extern "C" fn(*mut c_void, u32, RawFn) -> T::Code =
                self.library.function(name).ok_or(Error::Unsupported)?;
            Self::outcome(setter(tracer, phase as u32, callback))
        }
    }

    unsafe fn set_enabled(&self, tracer: *mut c_void, enabled: bool) -> Result<(), Error> {
        let set_enabled = self.table.set_enabled().ok_or(Error::Unsupported)?;
        // SAFETY: the caller vouches for the tracer.
        Self::outcome(unsafe { set_enabled(T::handle(tracer), enabled.into()) })
    }

    unsafe fn destroy(&self, tracer: *mut c_void) -> Result<(), Error> {
        let destroy = self.table.destroy().ok_or(Error::Unsupported)?;
        // SAFETY: the caller vouches for the tracer.
        Self::outcome(unsafe { destroy(T::handle(tracer)) })
    }

    fn answerer(&self) -> Option<Answerer> {
        // SAFETY: a function of this name has this type, and the caller of `Builder::answer` vouches for the result.
        unsafe {
            let answer: unsafe extern "C" fn(*const c_void, usize) -> T::Code =
                self.library.function(T::ANSWER)?;
            Some(Box::new(move |result, size| _ = answer(result, size)))
        }
    }
}
