//! A call that no wrapper of ours stands around: someone else reports its beginning, and later its end.
//!
//! An exception may keep the end from ever being reported, and unwinds no frame of ours. So between the two reports the
//! call is *parked*. Its own thread drops it on finding that the stack no longer has it, and a destroy on another thread
//! waits for it only so long.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::call::{self, BATCH, Instance};
use super::hazard::Protected;
use super::process::REGISTRY;
use super::site::{Site, Subscriber};
use super::thread::{self, Entered, Lease};
use crate::os::stack::{Holder, holder_of};

/// The function that reports one kind of call: zero until its first report, and then where its code starts.
/// Relaxed, no partner: every thread would store the same.
pub(crate) struct Reporter(AtomicUsize);

impl Reporter {
    const UNKNOWN: usize = 1;

    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// `frame` lies in its frame.
    #[inline(always)]
    fn identify(&self, frame: usize) -> usize {
        if self.0.load(Relaxed) == 0 {
            let start =
                if let Holder::Function { code, .. } = holder_of(frame) { code } else { Self::UNKNOWN };
            self.0.store(start, Relaxed);
        }
        self.0.load(Relaxed)
    }
}

/// What a call holds from its beginning to its end. The fields drop in this order.
struct Open {
    /// An address in the reporter's frame, which both reports have.
    frame: usize,
    reporter: usize,
    few_instances: [Instance; BATCH],
    /// In place of those, for more tracers than they serve.
    many_instances: Vec<Instance>,
    list: Option<Protected<'static>>,
    lease: Lease,
    _entered: Entered,
}

thread_local! {
    /// The guard allows one traced call on a thread. No destructor, so calls from destructors find it.
    /// The call stays in this place, since moving it would take as long as all the rest.
    static OPEN: UnsafeCell<ManuallyDrop<Option<Open>>> = const { UnsafeCell::new(ManuallyDrop::new(None)) };
}

/// The thread's open call while that is not parked. It closes the call when it is dropped, as by an exception.
struct Running(*mut Option<Open>);

impl Running {
    /// The thread's parked call, if it is the one that is meant.
    #[inline(always)]
    fn unpark(is_meant: impl FnOnce(&Open) -> bool) -> Option<Self> {
        let place = OPEN.with(|open| open.get().cast::<Option<Open>>());
        // SAFETY: the value is this thread's, and only a `Running` changes it.
        let open =
            unsafe { &*place }.as_ref().filter(|open| open.lease.slot.is_parked() && is_meant(open))?;
        open.lease.slot.unpark();
        Some(Self(place))
    }

    #[inline(always)]
    fn open(&self) -> &Open {
        // SAFETY: both places that make a `Running` have an open call, and only its drop closes that.
        unsafe { (*self.0).as_ref().unwrap_unchecked() }
    }

    #[inline(always)]
    fn park(self) {
        ManuallyDrop::new(self).open().lease.slot.park();
    }
}

impl Drop for Running {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the place is this thread's, and no callback is still running.
        if let Some(Open { many_instances, list, lease, _entered, .. }) = unsafe { &mut *self.0 }.take() {
            drop((many_instances, list, lease, _entered));
        }
    }
}

impl Open {
    #[inline(always)]
    fn tracers(&self) -> impl Iterator<Item = (&Subscriber, &Instance)> {
        let list = self.list.as_ref().map_or(&[][..], |list| list.as_slice());
        list.iter().zip(if list.len() <= BATCH { &self.few_instances[..] } else { &self.many_instances })
    }

    /// `next` is the frame of a call that begins now.
    #[cold]
    fn is_left(&self, next: Option<usize>) -> bool {
        let holder = if self.reporter == Reporter::UNKNOWN { Holder::Unknown } else { holder_of(self.frame) };
        match holder {
            Holder::Function { code, .. } => code != self.reporter || next.map(holder_of) == Some(holder),
            Holder::Nothing => true,
            // A call that is nested lies further down the stack.
            Holder::Unknown => next.is_some_and(|next| next >= self.frame),
        }
    }
}

/// Drops this thread's parked call, without its epilogues, if the stack no longer has it.
pub(crate) fn drop_if_left() {
    if thread::has_parked_call() {
        Running::unpark(|open| open.is_left(None));
    }
}

/// Runs the prologues. `frame` is an address in the frame of `reporter`.
///
/// # Safety
/// The site's callbacks are those of a function that takes `params` and returns `R`.
#[inline(always)]
pub(crate) unsafe fn begin<R>(site: &Site, reporter: &Reporter, frame: usize, params: *mut c_void) {
    let Some(_entered) = Entered::outermost().or_else(|| enter_after_exception(frame)) else { return };
    let lease = _entered.lease(&REGISTRY.slots);
    // SAFETY: the guard makes this the slot's only user.
    let list = unsafe { lease.slot.protect(site) };
    let count = list.as_ref().map_or(0, |list| list.as_slice().len());
    let many_instances = if count > BATCH { vec![Instance::default(); count] } else { Vec::new() };
    let (reporter, few_instances) = (reporter.identify(frame), call::instances());
    let place = OPEN.with(|open| open.get().cast::<Option<Open>>());
    // SAFETY: the caller vouches for the callbacks. The guard shows that the thread has no other open call.
    unsafe {
        place.write(Some(Open { frame, reporter, few_instances, many_instances, list, lease, _entered }));
        let running = Running(place);
        call::begin::<R>(running.open().tracers(), params);
        running.park();
    }
}

#[cold]
fn enter_after_exception(frame: usize) -> Option<Entered> {
    Running::unpark(|open| open.is_left(Some(frame)));
    Entered::outermost()
}

/// Runs the epilogues, if the call with this frame has run the prologues.
///
/// # Safety
/// As for [`begin`].
#[inline(always)]
pub(crate) unsafe fn end<R: Copy>(frame: usize, params: *mut c_void, result: R) {
    if let Some(running) = Running::unpark(|open| open.frame == frame) {
        // SAFETY: the caller's contract.
        unsafe {
            call::end(running.open().tracers().filter(|(tracer, _)| !tracer.is_revoked()), params, result)
        };
    }
}
