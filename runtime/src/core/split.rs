//! A call that no wrapper of ours stands around: someone else reports its beginning, and later its end.
//!
//! An exception may keep the end from ever being reported, and unwinds no frame of ours. So between the two reports the
//! call is *parked*. Its own thread dismisses it on finding that the stack no longer has it, and a destroy on another thread
//! waits for it only so long.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::call::{self, BATCH, Instance};
use super::guard::{self, Entered};
use super::hazard::{Frame, Manner};
use super::process::REGISTRY;
use super::site::{Site, Subscriber};
use super::thread::Lease;
use crate::os::aside;
use crate::os::stack::{Holder, holder_of};
use crate::os::threads::{are_others_killed, identity};

/// The function that reports one kind of call: zero until its first report, and then where its code starts.
/// Relaxed, no partner: every thread would store the same.
pub(crate) struct Reporter(AtomicUsize);

impl Reporter {
    const UNKNOWN: usize = 1;

    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// `address` lies in its frame.
    #[inline(always)]
    fn frame(&self, address: usize) -> Frame {
        if self.0.load(Relaxed) == 0 {
            self.identify(address);
        }
        let code = self.0.load(Relaxed);
        Frame { address, code: if code == Self::UNKNOWN { 0 } else { code } }
    }

    #[cold]
    fn identify(&self, address: usize) {
        let holder = aside(|_| holder_of(address));
        self.0.store(if let Holder::Function { code, .. } = holder { code } else { Self::UNKNOWN }, Relaxed);
    }
}

/// A call while it runs callbacks. Dropping it ends the call, as an exception does. The fields drop in this order.
struct Running {
    entered: Entered,
    _lease: Lease,
}

impl Drop for Running {
    #[inline(always)]
    fn drop(&mut self) {
        if self.entered.has_turn() {
            self.entered.slot.set_manner(Manner::Wrapped);
        }
    }
}

/// What a call holds from its beginning to its end.
struct Open {
    /// An address in the reporter's frame, which both reports have.
    frame: usize,
    parked: Option<ManuallyDrop<Running>>,
    list: *const [Subscriber],
    few_instances: [Instance; BATCH],
    /// In place of those, for more tracers than they serve. Those of a call that never ends are not freed.
    many_instances: *mut [Instance],
}

thread_local! {
    /// The guard allows one traced call on a thread. No destructor, so calls from destructors find it.
    /// The call stays in this place, since moving it would take as long as all the rest.
    static OPEN: UnsafeCell<Open> = const {
        UnsafeCell::new(Open {
            frame: 0,
            parked: None,
            list: &[],
            few_instances: [const { Instance::new(ptr::null_mut()) }; _],
            many_instances: ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
        })
    };
}

/// # Safety
/// The open call has its turn.
#[inline(always)]
unsafe fn tracers<'a>(open: *const Open) -> impl Iterator<Item = (&'a Subscriber, &'a Instance)> {
    // SAFETY: the turn keeps the list, and no other call changes these places meanwhile.
    unsafe {
        let list = &*(*open).list;
        list.iter().zip(if list.len() <= BATCH {
            &(&(*open).few_instances)[..]
        } else {
            &*(*open).many_instances
        })
    }
}

/// Runs the prologues. `frame` is an address in the frame of `reporter`.
///
/// # Safety
/// The site's callbacks are those of a function that takes `params` and returns `R`.
#[inline(always)]
pub(crate) unsafe fn begin<R>(site: &Site, reporter: &Reporter, frame: usize, params: *mut c_void) {
    let _lease = Lease::new(&REGISTRY.slots);
    let (slot, open) = (_lease.slot, OPEN.with(UnsafeCell::get));
    // An exit may have stopped all tracing, and left the lists as they were.
    if guard::is_nested(slot, site, frame) || are_others_killed() && !REGISTRY.any_enabled() {
        return;
    }
    let place = reporter.frame(frame);
    slot.set_manner(Manner::Reported);
    // SAFETY: the slot is this thread's, and idle, so no other call uses `OPEN`. The caller vouches for the callbacks.
    unsafe {
        let running = Running { entered: Entered::at(slot, identity(), place), _lease };
        let list = running.entered.protect(site).map_or(&[][..], |list| list.as_ref().as_slice());
        ((*open).parked, (*open).list, (*open).few_instances) = (None, list, call::instances());
        if list.len() > BATCH {
            (*open).many_instances = Box::into_raw(vec![Instance::default(); list.len()].into());
        }
        call::begin::<R>(&running.entered, tracers(open), params);
        if running.entered.has_turn() {
            ((*open).frame, (*open).parked) = (frame, Some(ManuallyDrop::new(running)));
            slot.set_manner(Manner::Parked);
        }
    }
}

/// Runs the epilogues, if the call with this frame has run the prologues.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
pub(crate) unsafe fn end<R: Copy>(frame: usize, params: *mut c_void, result: R) {
    let open = OPEN.with(UnsafeCell::get);
    // SAFETY: `OPEN` is this thread's, and the turn shows that it has this call. The caller vouches for the callbacks.
    unsafe {
        if (*open).frame != frame {
            return;
        }
        let Some(running) = (*open).parked.take().map(ManuallyDrop::into_inner) else { return };
        if !running.entered.has_turn() {
            return;
        }
        running.entered.slot.set_manner(Manner::Reported);
        let (count, many_instances) = ((*open).list.len(), (*open).many_instances);
        // The turn is asked for first, since it keeps the list.
        let wanted = tracers(open).filter(|(tracer, _)| running.entered.has_turn() && !tracer.is_revoked());
        call::end(&running.entered, wanted, params, result);
        if count > BATCH {
            drop(Box::from_raw(many_instances));
        }
    }
}
