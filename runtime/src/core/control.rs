//! The tracer API as C sees it: null checks in front of the registry.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::error::Error;
use super::function::Function;
use super::hazard::Answer;
use super::process::registry;
use super::registry::InFlight;
use super::site::{Change, Phase, Site, TracerId, UserData};
use super::{guard, thread};
use crate::os::memory::read_word;
use crate::os::{RawFn, erase, restore};

/// Null or a `fn()`.
static REMOVAL_LISTENER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has `listener` called whenever a tracer has lost all its callbacks.
pub(crate) fn listen_for_removals(listener: fn()) {
    // Relaxed, no partner: the registry's lock orders this before the removal of any later callback.
    REMOVAL_LISTENER.store(listener as *mut (), Relaxed);
}

fn announce_removal() {
    // Relaxed: see `listen_for_removals`.
    // SAFETY: only a `fn()` is ever stored.
    if let Some(listener) = unsafe { restore::<fn()>(REMOVAL_LISTENER.load(Relaxed)) } {
        listener();
    }
}

/// Reads the C enumerator: 0 for a prologue, 1 for an epilogue.
pub fn phase(value: u32) -> Result<Phase, Error> {
    match value {
        0 => Ok(Phase::Prologue),
        1 => Ok(Phase::Epilogue),
        _ => Err(Error::InvalidArgument),
    }
}

/// `user_data` is `None` for a null descriptor.
///
/// # Safety
/// `handle` is null or writable.
pub unsafe fn create(user_data: Option<*mut c_void>, handle: *mut *mut c_void) -> Result<(), Error> {
    // SAFETY: the caller's contract.
    let (user_data, handle) = user_data.zip(unsafe { handle.as_mut() }).ok_or(Error::NullPointer)?;
    *handle = registry()?.create(UserData(user_data), None).handle();
    Ok(())
}

/// As [`create`], inside a driver. A loader may follow any of a driver's handles to the driver's tables, so the
/// tracer's handle leads to a copy of the start of its owner. The copy stays, since a handle is never reused.
///
/// # Safety
/// `handle` is null or writable.
pub unsafe fn create_in(
    owner: *mut c_void,
    user_data: Option<*mut c_void>,
    handle: *mut *mut c_void,
) -> Result<(), Error> {
    // SAFETY: the caller's contract.
    let (user_data, handle) = user_data.zip(unsafe { handle.as_mut() }).ok_or(Error::NullPointer)?;
    let word = |place| read_word(owner.addr().wrapping_add(place * size_of::<usize>())).unwrap_or(0);
    let copy = TracerId::from_handle(Box::into_raw(Box::new(std::array::from_fn::<_, 8, _>(word))).cast());
    *handle = registry()?.create(UserData(user_data), Some(copy)).handle();
    Ok(())
}

pub fn destroy(tracer: *mut c_void) -> Result<(), Error> {
    // First, since the thread's state needs what this prepares.
    let Ok(registry) = registry() else { return Ok(()) };
    let in_flight = if guard::is_inside_call() { InFlight::Refuse } else { InFlight::Wait };
    registry.destroy(TracerId::from_handle(tracer), in_flight)?;
    announce_removal();
    Ok(())
}

pub fn set_enabled(tracer: *mut c_void, enabled: bool) -> Result<(), Error> {
    match registry() {
        Err(_) if !enabled => Ok(()),
        registry => registry?.set_enabled(TracerId::from_handle(tracer), enabled),
    }
}

pub fn reset(tracer: *mut c_void) -> Result<(), Error> {
    registry()?.reset(TracerId::from_handle(tracer))?;
    announce_removal();
    Ok(())
}

/// Sets one callback, or clears it.
///
/// # Safety
/// `callback` has the callback type of the site's function.
#[inline(never)]
pub unsafe fn register(
    tracer: *mut c_void,
    site: &'static Site,
    when: u32,
    callback: Option<RawFn>,
) -> Result<(), Error> {
    registry()?.set_callbacks(TracerId::from_handle(tracer), phase(when)?, &[Change::new(site, callback)])
}

/// [`register`] for a setter, which knows its function, its callback's type and how to make a result code.
///
/// # Safety
/// `C` is the callback type of `F`.
#[inline(always)]
pub unsafe fn register_for<F: Function, C: Copy, R>(
    tracer: *mut c_void,
    when: u32,
    callback: Option<C>,
    status: impl FnOnce(Result<(), Error>) -> R,
) -> R {
    /// All setters share one copy, and only jump to it.
    #[inline(never)]
    unsafe fn shared<R>(
        tracer: *mut c_void,
        when: u32,
        callback: Option<RawFn>,
        site: &'static Site,
        status: impl FnOnce(Result<(), Error>) -> R,
    ) -> R {
        // SAFETY: the callback has the type of the site's function.
        status(unsafe { register(tracer, site, when, callback) })
    }
    // SAFETY: the caller vouches for the callback's type.
    unsafe { shared(tracer, when, callback.map(|callback| erase(callback)), F::site(), status) }
}

/// Sets one phase from a table of callbacks. `sites` has `None` for a function that is not traced.
///
/// # Safety
/// `table` is null or holds one optional callback for each of `sites`, of that function's type.
#[inline(never)]
pub unsafe fn register_table<T, const N: usize>(
    tracer: *mut c_void,
    phase: Phase,
    table: *const T,
    sites: [Option<&'static Site>; N],
) -> Result<(), Error> {
    const { assert!(size_of::<T>() == size_of::<[Option<RawFn>; N]>()) };
    if tracer.is_null() {
        return Err(Error::InvalidHandle);
    }
    // SAFETY: the caller's contract.
    let table = unsafe { table.cast::<[Option<RawFn>; N]>().as_ref() }.ok_or(Error::NullPointer)?;
    let changes: Vec<_> =
        sites.iter().zip(table).filter_map(|(&site, &callback)| Some(Change::new(site?, callback))).collect();
    registry()?.set_callbacks(TracerId::from_handle(tracer), phase, &changes)
}

/// From a prologue: has its call return these bytes, and never reach the driver.
///
/// # Safety
/// `result` is null or has `size` bytes, which are a result that the function's contract allows.
pub unsafe fn answer(result: *const c_void, size: usize) -> Result<(), Error> {
    let mut answer = Answer::default();
    if size > size_of_val(&answer) {
        return Err(Error::InvalidArgument);
    }
    if size > 0 {
        let result = ptr::NonNull::new(result.cast_mut()).ok_or(Error::NullPointer)?;
        // SAFETY: both have these bytes.
        unsafe { answer.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(result.as_ptr().cast(), size) };
    }
    thread::slot().ok_or(Error::InvalidArgument)?.set_answer(answer)
}

/// Writes `value`, unless the caller passed null.
///
/// # Safety
/// `out` is null or writable.
pub unsafe fn report<T>(out: *mut T, value: T) -> Result<(), Error> {
    if out.is_null() {
        return Err(Error::NullPointer);
    }
    // SAFETY: the caller's contract.
    unsafe { out.write(value) };
    Ok(())
}

/// `text` as a C array, cut to leave room for its terminator.
pub fn c_array<const N: usize>(text: &str) -> [c_char; N] {
    let mut array = [0; N];
    for (place, byte) in array.iter_mut().take(N.saturating_sub(1)).zip(text.bytes()) {
        *place = byte as c_char;
    }
    array
}
