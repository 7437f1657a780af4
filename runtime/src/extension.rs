//! Callbacks on a driver's own extension functions.
//!
//! No wrapper of ours stands in front of these. The driver takes one prologue
//! and one epilogue for each name, and we fan those out to the tracers.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use crate::control::phase;
use crate::dispatch::{Callback, enter, next};
use crate::error::Error;
use crate::function::{Function, RawFn, restore};
use crate::hazard::Protected;
use crate::process::{hooks, registry};
use crate::registry::TracerId;
use crate::site::{Site, UserData};
use crate::thread::{Entered, Lease};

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
struct Hook {
    site: Site,
    name: CString,
}

/// A hook, and how to reach its driver.
#[derive(Clone, Copy)]
struct Binding {
    hook: &'static Hook,
    driver: UserData,
    install: Install,
    /// What the driver was last told.
    installed: Wanted,
}

/// The phases for which some tracer has a callback.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Neither,
    Prologue,
    Epilogue,
    Both,
}

pub(crate) struct Hooks(Vec<Binding>);

impl Hooks {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The place of the binding, which is added if it is new.
    fn bind(&mut self, driver: *mut c_void, name: &CStr, install: Install) -> usize {
        let known = self.0.iter().position(|known| known.driver.0 == driver && *known.hook.name == *name);
        let index = known.unwrap_or_else(|| {
            let hook = Box::leak(Box::new(Hook { site: Site::new(), name: name.into() }));
            self.0.push(Binding { hook, driver: UserData(driver), install, installed: Wanted::Neither });
            self.0.len() - 1
        });
        // The driver may have been loaded again, at another address.
        self.0[index].install = install;
        index
    }
}

/// Asks the driver for its hook, through the look-up function `F`.
///
/// # Safety
/// `query` makes valid arguments for `F` from the place that is to get the address.
pub unsafe fn find_hook<F: Function>(query: impl FnOnce(*mut *mut c_void) -> F) -> *mut c_void {
    let mut address = ptr::null_mut();
    if let Some(look_up) = next::<F>() {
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
    registry().set_callbacks(tracer, phase, &[])?;
    // SAFETY: the caller's contract.
    let (name, install) = unsafe { (CStr::from_ptr(name), restore(find_hook().cast())) };
    let index = hooks().bind(driver, name, install.ok_or(Error::Unsupported)?);
    let hook = hooks().0[index].hook;
    let site = &hook.site;
    registry().set_callbacks(tracer, phase, &[(site, callback)])?;
    update_driver(index).inspect_err(|_| _ = registry().set_callbacks(tracer, phase, &[(site, None)]))
}

/// Tells the drivers about callbacks that went away.
pub(crate) fn update_drivers() {
    let count = hooks().0.len();
    for index in 0..count {
        // A driver that keeps calling finds no subscriber, which is harmless.
        _ = update_driver(index);
    }
}

/// The driver is called outside our locks, so two threads may overtake each
/// other. Whoever called it last sees afterwards that it must call again.
fn update_driver(index: usize) -> Result<(), Error> {
    let Binding { hook, driver, install, installed } = hooks().0[index];
    let mut told = installed;
    loop {
        let wanted = hook.wanted();
        if wanted == told {
            return Ok(());
        }
        let (prologue, epilogue): (Option<Callback<Status>>, Option<Callback<Status>>) = match wanted {
            Wanted::Neither => (None, None),
            Wanted::Prologue => (Some(whole_call), None),
            Wanted::Epilogue => (None, Some(whole_call)),
            Wanted::Both => (Some(begin), Some(end)),
        };
        let context = prologue.or(epilogue).map_or(ptr::null(), |_| ptr::from_ref(hook));
        // SAFETY: this is the driver's hook, and all that it gets lives for ever.
        if unsafe { install(driver.0, hook.name.as_ptr(), prologue, epilogue, context.cast_mut().cast()) }
            != 0
        {
            return Err(Error::Unsupported);
        }
        told = wanted;
        hooks().0[index].installed = wanted;
    }
}

impl Hook {
    fn wanted(&self) -> Wanted {
        let all = registry().callbacks_at(&self.site);
        match (all.iter().any(|c| c.prologue.is_some()), all.iter().any(|c| c.epilogue.is_some())) {
            (false, false) => Wanted::Neither,
            (true, false) => Wanted::Prologue,
            (false, true) => Wanted::Epilogue,
            (true, true) => Wanted::Both,
        }
    }
}

/// For a driver that calls us once only, so that nothing can be held until later.
unsafe extern "C-unwind" fn whole_call(
    params: *mut c_void,
    result: Status,
    hook: *mut c_void,
    _: *mut *mut c_void,
) {
    // SAFETY: the context is a `Hook`, whose subscribers have the usual shape.
    unsafe { enter(&(*hook.cast::<Hook>()).site, params, &mut || result) };
}

/// What a call holds from `begin` to `end`. The fields drop in this order.
struct Frame {
    instances: Box<[*mut c_void]>,
    list: Protected<'static>,
    _lease: Lease,
    _entered: Entered,
}

unsafe extern "C-unwind" fn begin(
    params: *mut c_void,
    _: Status,
    hook: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: the context is a `Hook`, whose subscribers have the usual shape.
    // The driver keeps `instance` for `end`. The guard makes this the slot's only user.
    unsafe {
        *instance = ptr::null_mut();
        let Some(_entered) = Entered::outermost() else { return };
        let _lease = _entered.lease();
        let Some(list) = _lease.slot.protect(&(*hook.cast::<Hook>()).site) else { return };
        let instances = vec![ptr::null_mut(); list.as_slice().len()].into();
        let mut frame = Box::new(Frame { instances, list, _lease, _entered });
        for (subscriber, instance) in frame.list.as_slice().iter().zip(&mut frame.instances) {
            subscriber.prologue::<Status>(params, instance);
        }
        *instance = Box::into_raw(frame).cast();
    }
}

unsafe extern "C-unwind" fn end(
    params: *mut c_void,
    result: Status,
    _: *mut c_void,
    instance: *mut *mut c_void,
) {
    // SAFETY: `instance` is what `begin` left there on this thread: null or a boxed frame.
    unsafe {
        let frame = instance.replace(ptr::null_mut()).cast::<Frame>();
        if !frame.is_null() {
            let mut frame = Box::from_raw(frame);
            for (subscriber, instance) in frame.list.as_slice().iter().zip(&mut frame.instances) {
                subscriber.epilogue(params, result, instance);
            }
        }
    }
}
