//! Callbacks on a driver's own extension functions.
//!
//! No wrapper of ours stands in front of these. The driver takes one prologue
//! and one epilogue for each name, and we fan those out to the tracers.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::hook::{Hook, IfBusy, Phases};
use crate::core::call::Callback;
use crate::core::control::{self, phase};
use crate::core::dispatch::{direct, diverted};
use crate::core::error::Error;
use crate::core::function::Function;
use crate::core::process::registry;
use crate::core::site::{Change, TracerId};
use crate::core::split::{self, Reporter};
use crate::os::threads::{Once, around_fork};
use crate::os::{RawFn, restore};

/// The hook's result type, in which zero is success.
type Status = u32;

/// The driver's hook: `(hDriver, name, prologue, epilogue, context)`.
type Install = unsafe extern "C-unwind" fn(
    *mut c_void,
    *const c_char,
    Option<Callback<Status>>,
    Option<Callback<Status>>,
    *mut c_void,
) -> Status;

/// One function of one driver. Never freed: the driver may be about to call with it.
struct Binding {
    hook: Hook,
    reporter: Reporter,
    driver: *mut c_void,
    name: CString,
    /// The driver's `Install`, which moves when the driver is loaded again.
    /// Relaxed, no partner: it is only an address, and the hook's turn orders its uses.
    install: AtomicPtr<()>,
    older: *const Binding,
}

/// A list that only grows, so that neither a reader nor a forked child needs a lock.
static NEWEST: AtomicPtr<Binding> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    /// Set while a driver's hook runs, which may itself register a callback.
    static IS_INSTALLING: Cell<bool> = const { Cell::new(false) };
}

fn bindings_from(first: *const Binding) -> impl Iterator<Item = &'static Binding> {
    // SAFETY: a binding in the list is never freed or moved.
    unsafe { std::iter::successors(first.as_ref(), |binding| binding.older.as_ref()) }
}

fn bindings() -> impl Iterator<Item = &'static Binding> {
    // Acquire, for the exchange in `Binding::find_or_add`.
    bindings_from(NEWEST.load(Acquire))
}

impl Binding {
    fn find_or_add(driver: *mut c_void, name: &CStr, install: *mut ()) -> &'static Self {
        loop {
            // Acquire, for the exchange below.
            let newest = NEWEST.load(Acquire);
            if let Some(known) =
                bindings_from(newest).find(|known| known.driver == driver && *known.name == *name)
            {
                return known;
            }
            let (hook, name, install) = (Hook::new(), name.into(), AtomicPtr::new(install));
            let fresh = Box::into_raw(Box::new(Self {
                hook,
                reporter: Reporter::new(),
                driver,
                name,
                install,
                older: newest,
            }));
            // Release, for the loads of `NEWEST`.
            if NEWEST.compare_exchange(newest, fresh, AcqRel, Relaxed).is_err() {
                // SAFETY: `fresh` came from a box, and no other thread has seen it.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }

    fn update(&self, if_busy: IfBusy) -> Result<(), Error> {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                IS_INSTALLING.set(self.0);
            }
        }
        let was_installing = Restore(IS_INSTALLING.replace(true));
        // A thread that is inside a hook would be waiting for itself.
        let if_busy = if was_installing.0 { IfBusy::Delegate } else { if_busy };
        self.hook.update(registry()?, if_busy, |phases| self.tell_driver(phases))
    }

    fn tell_driver(&self, phases: Phases) -> Result<(), Error> {
        let (prologue, epilogue): (Option<Callback<Status>>, Option<Callback<Status>>) = match phases {
            Phases::Neither => (None, None),
            Phases::Prologue => (Some(whole_call), None),
            Phases::Epilogue => (None, Some(whole_call)),
            Phases::Both => (Some(begin), Some(end)),
        };
        let context = if phases == Phases::Neither { ptr::null() } else { ptr::from_ref(self) };
        // SAFETY: this is the driver's hook, and all that it gets lives for ever.
        let status = unsafe {
            let install: Install = restore(self.install.load(Relaxed)).ok_or(Error::Unsupported)?;
            install(self.driver, self.name.as_ptr(), prologue, epilogue, context.cast_mut().cast())
        };
        if status == 0 { Ok(()) } else { Err(Error::Unsupported) }
    }
}

/// Asks the driver for its hook, through the look-up function `F`.
///
/// # Safety
/// `query` makes valid arguments for `F` from the place that is to get the address.
pub unsafe fn find_hook<F: Function>(query: impl FnOnce(*mut *mut c_void) -> F) -> *mut c_void {
    let mut address = ptr::null_mut();
    if let Some(look_up) = direct::<F>().or_else(diverted::<F>) {
        // SAFETY: the caller's contract.
        unsafe { query(&raw mut address).forward(look_up) };
    }
    address
}

/// Sets or clears a tracer's callback on the driver's function of that name.
///
/// # Safety
/// `name` is null or a C string, `find_hook` gives null or the driver's hook,
/// and `callback` has the usual shape.
pub unsafe fn register(
    tracer: *mut c_void,
    driver: *mut c_void,
    name: *const c_char,
    when: u32,
    callback: Option<RawFn>,
    find_hook: impl FnOnce() -> *mut c_void,
) -> Result<(), Error> {
    if tracer.is_null() || driver.is_null() {
        return Err(Error::InvalidHandle);
    }
    if name.is_null() {
        return Err(Error::NullPointer);
    }
    let (tracer, phase) = (TracerId::from_handle(tracer), phase(when)?);
    // Changes nothing, but refuses an unknown or enabled tracer before the driver is asked.
    registry()?.set_callbacks(tracer, phase, &[])?;
    let install = find_hook().cast::<()>();
    if install.is_null() {
        return Err(Error::Unsupported);
    }
    prepare();
    // SAFETY: the caller vouches for the name.
    let binding = Binding::find_or_add(driver, unsafe { CStr::from_ptr(name) }, install);
    for other in bindings().filter(|other| other.driver == driver) {
        // A hook at a new address belongs to a driver that was loaded again, and has forgotten every function.
        if other.install.swap(install, Relaxed) != install {
            _ = other.update(IfBusy::Wait);
        }
    }
    let site = &binding.hook.site;
    registry()?.set_callbacks(tracer, phase, &[Change::new(site, callback)])?;
    let outcome = binding.update(IfBusy::Wait);
    if outcome.is_err() {
        _ = registry()?.set_callbacks(tracer, phase, &[Change::new(site, None)]);
    }
    outcome
}

fn prepare() {
    static ONCE: Once = Once::new();
    extern "C" fn listen() {
        control::listen_for_removals(after_removal);
        around_fork(None, None, Some(after_fork_in_child));
    }
    ONCE.call(listen);
}

fn after_removal() {
    for binding in bindings() {
        // A driver that keeps calling finds no subscriber, which is harmless.
        _ = binding.update(IfBusy::Delegate);
    }
}

extern "C" fn after_fork_in_child() {
    for binding in bindings() {
        binding.hook.abandon_update();
    }
}

/// For a driver that calls us once only, so that nothing can be held until later.
unsafe extern "C-unwind" fn whole_call(
    params: *mut c_void,
    result: Status,
    binding: *mut c_void,
    _: *mut *mut c_void,
) {
    static REPORTER: Reporter = Reporter::new();
    let frame = (&raw const result).addr();
    // SAFETY: the context is a `Binding`, whose subscribers have the usual shape.
    unsafe {
        split::begin::<Status>(&(*binding.cast::<Binding>()).hook.site, &REPORTER, frame, params);
        split::end(frame, params, result);
    }
}

/// `instance` lies in the driver's frame.
unsafe extern "C-unwind" fn begin(
    params: *mut c_void,
    _: Status,
    binding: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: the context is a `Binding`, whose subscribers have the usual shape. `instance` is ours to write.
    unsafe {
        let Binding { hook, reporter, .. } = &*binding.cast::<Binding>();
        *instance = instance.cast();
        split::begin::<Status>(&hook.site, reporter, instance.addr(), params);
    }
}

unsafe extern "C-unwind" fn end(
    params: *mut c_void,
    result: Status,
    _: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: `instance` has what `begin` left there, and the subscribers have the usual shape.
    unsafe { split::end((*instance).addr(), params, result) }
}
