//! What the runtime keeps for each traced function.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use super::sync::{AtomicBool, AtomicPtr, constructor, repeat};
use crate::os::RawFn;

/// How many different addresses of one looked-up function get a wrapper.
pub(crate) const LOOKUP_LANES: usize = 4;

/// The state of one function. Calls only read it.
pub struct Site {
    /// Null while no enabled tracer has a callback here. Written under the registry's lock.
    pub(crate) subscribers: AtomicPtr<Subscribers>,
    /// The addresses that look-ups by name returned. Each is set once, unless its library is closed.
    pub(crate) lanes: [AtomicPtr<()>; LOOKUP_LANES],
    /// The `Recorder` that wants the calls, or null.
    pub(crate) recorder: AtomicPtr<()>,
    /// The next function, once a recorder has had it taken out of its `Next`.
    pub(crate) diverted: AtomicPtr<()>,
}

impl Site {
    constructor! {
        /// No subscriber.
        #[allow(clippy::new_without_default, reason = "a site is only ever a static")]
        pub fn new() -> Self {
            Self {
                subscribers: AtomicPtr::new(ptr::null_mut()),
                lanes: repeat![AtomicPtr::new(ptr::null_mut())],
                recorder: AtomicPtr::new(ptr::null_mut()),
                diverted: AtomicPtr::new(ptr::null_mut()),
            }
        }
    }

    /// The current list's address, which only `HazardSlot::protect` makes safe to follow.
    #[inline(always)]
    pub(crate) fn peek(&self) -> Option<NonNull<Subscribers>> {
        // Relaxed, no partner: a guess that `HazardSlot::protect` checks again.
        NonNull::new(self.subscribers.load(Relaxed))
    }
}

/// The next function down, as found in the first table that got the function's wrapper.
pub struct Next {
    /// Null if there is none, or if it is [diverted](Site::diverted).
    pub(crate) address: std::sync::atomic::AtomicPtr<()>,
    /// Whether there has been such a table. Relaxed, no partner: it only picks that table.
    pub(crate) is_taken: std::sync::atomic::AtomicBool,
}

/// A tracer's handle: never reused, and never followed as a pointer by us.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TracerId(usize);

impl TracerId {
    /// Far from the small integers and the addresses that a made-up handle tends to be. The registry's
    /// address is part of the number, so that another copy of the runtime refuses this handle.
    pub(crate) fn new(registry_address: usize, serial: usize) -> Self {
        let registry = (registry_address >> 12) & 0xffff;
        Self((0x7ace << (usize::BITS - 16) | registry << (usize::BITS - 32)) + serial)
    }

    /// Any value will do: the registry tells whether it names a tracer.
    pub fn from_handle(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    /// The value that C sees.
    pub fn handle(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// Before or after the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before.
    Prologue,
    /// After.
    Epilogue,
}

/// One tracer's callbacks for one function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Callbacks {
    pub prologue: Option<RawFn>,
    pub epilogue: Option<RawFn>,
    /// By phase: what a callback gets in place of its tracer's user data.
    pub own_data: [Option<UserData>; 2],
}

/// What one phase of a function is to run, and with what in place of the tracer's user data.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    pub site: &'static Site,
    pub callback: Option<RawFn>,
    pub own_data: Option<UserData>,
}

impl Change {
    pub fn new(site: &'static Site, callback: Option<RawFn>) -> Self {
        Self { site, callback, own_data: None }
    }
}

/// A tool's pointer, handed back to its callbacks.
#[derive(Clone, Copy)]
pub(crate) struct UserData(pub *mut c_void);

// SAFETY: the runtime never follows the pointer.
unsafe impl Send for UserData {}

/// A copy of all that a call needs from a tracer, so that a call never touches the tracer.
pub(crate) struct Subscriber {
    pub prologue: Bound,
    pub epilogue: Bound,
    pub tracer: TracerId,
    /// Relaxed: the fences in `HazardSlot::set_manner` and `State::revoke` order its uses.
    revoked: AtomicBool,
}

#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub callback: Option<RawFn>,
    pub data: UserData,
}

impl Subscriber {
    pub fn new(tracer: TracerId, callbacks: Callbacks, user_data: UserData) -> Self {
        let bind = |callback, phase: Phase| Bound {
            callback,
            data: callbacks.own_data[phase as usize].unwrap_or(user_data),
        };
        let (prologue, epilogue) =
            (bind(callbacks.prologue, Phase::Prologue), bind(callbacks.epilogue, Phase::Epilogue));
        Self { prologue, epilogue, tracer, revoked: AtomicBool::new(false) }
    }

    /// Its tracer is gone, though a parked call still holds its list.
    pub fn revoke(&self) {
        self.revoked.store(true, Relaxed);
    }

    #[inline(always)]
    pub fn is_revoked(&self) -> bool {
        self.revoked.load(Relaxed)
    }
}

impl Clone for Subscriber {
    fn clone(&self) -> Self {
        Self { revoked: AtomicBool::new(false), ..*self }
    }
}

/// A function's subscribers, in the order in which they were enabled. Never changed once published.
pub(crate) enum Subscribers {
    /// Held inline, which saves the commonest case a load.
    One(Subscriber),
    Many(Box<[Subscriber]>),
}

impl Subscribers {
    pub fn new(list: Vec<Subscriber>) -> Option<Box<Self>> {
        match &list[..] {
            [] => None,
            [only] => Some(Box::new(Self::One(only.clone()))),
            _ => Some(Box::new(Self::Many(list.into()))),
        }
    }

    #[inline]
    pub fn as_slice(&self) -> &[Subscriber] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(list) => list,
        }
    }
}
