//! The tracers' life cycle, and the publishing and retiring of subscriber lists.
//!
//! ```text
//! create -> disabled <-> enabled        callbacks change only while disabled
//!              |
//!           destroy: waits until no retired list names the tracer
//! ```

use std::collections::{BTreeMap, LinkedList};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::error::Error;
use super::hazard::{HazardSlots, Parked};
use super::site::{Callbacks, Change, Phase, Site, Subscriber, Subscribers, TracerId, UserData};
use super::sync::{AtomicBool, Mutex, MutexGuard, PATIENCE, constructor, heavy_fence, pause};

/// What a destroy does about the tracer's calls in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InFlight {
    Wait,
    /// For a thread that is inside a call itself: it could be waiting for
    /// itself, or for a thread that is waiting for it.
    Refuse,
}

struct TracerState {
    user_data: UserData,
    enabled: bool,
    /// Keyed by the site's address.
    callbacks: BTreeMap<usize, (&'static Site, Callbacks)>,
    /// What its callbacks' own data lies in.
    kept: Vec<Box<dyn Send>>,
}

/// An unpublished list, which calls in flight may still be reading.
struct Retired(NonNull<Subscribers>);

// SAFETY: the list is immutable, and this is its only owner.
unsafe impl Send for Retired {}

impl Retired {
    fn subscribers(&self) -> &[Subscriber] {
        // SAFETY: only `State::reclaim` frees the list, and it drops this owner with it.
        unsafe { self.0.as_ref() }.as_slice()
    }
}

pub(crate) struct State {
    tracers: BTreeMap<TracerId, TracerState>,
    created: usize,
    enabled: usize,
    /// Unlike an empty `Vec`, an empty list is all zeroes, which keeps the registry out of the library's file.
    retired: LinkedList<Retired>,
    /// Whether a list was retired since the last heavy fence, which interrupts every running thread.
    needs_fence: bool,
}

impl State {
    fn tracer(&mut self, id: TracerId) -> Result<&mut TracerState, Error> {
        self.tracers.get_mut(&id).ok_or(Error::InvalidHandle)
    }

    fn disabled(&mut self, id: TracerId, otherwise: Error) -> Result<&mut TracerState, Error> {
        let tracer = self.tracer(id)?;
        if tracer.enabled { Err(otherwise) } else { Ok(tracer) }
    }

    /// Publishes an edited copy of the site's list, and retires the old one.
    fn edit_list(&mut self, site: &Site, edit: impl FnOnce(&mut Vec<Subscriber>)) {
        let old = site.peek().map(Retired);
        let mut list = old.as_ref().map_or(Vec::new(), |old| old.subscribers().to_vec());
        edit(&mut list);
        let new = Subscribers::new(list).map_or(ptr::null_mut(), Box::into_raw);
        // Release, for the Acquire in `HazardSlot::try_protect`.
        site.subscribers.store(new, Release);
        self.needs_fence |= old.is_some();
        self.retired.extend(old);
    }

    /// Frees the retired lists that no call is using.
    fn reclaim(&mut self, slots: &HazardSlots) {
        if self.retired.is_empty() {
            return;
        }
        if std::mem::take(&mut self.needs_fence) {
            // Partner: the fence in `HazardSlot::try_protect`.
            heavy_fence();
        }
        let announced = slots.announced(Parked::Count);
        for unused in self.retired.extract_if(|list| !announced.contains(&list.0)) {
            // SAFETY: it came from a box, was unpublished before the slots were read, and is in none.
            drop(unsafe { Box::from_raw(unused.0.as_ptr()) });
        }
    }

    fn in_flight(&mut self, id: TracerId, slots: &HazardSlots) -> bool {
        self.reclaim(slots);
        self.retired.iter().flat_map(Retired::subscribers).any(|subscriber| subscriber.tracer == id)
    }

    /// Takes the tracer's epilogues from parked calls, and says whether any other call is still in flight.
    /// Now and then it looks whether those have been left.
    fn revoke(&self, id: TracerId, slots: &HazardSlots, attempt: u32) -> bool {
        let mut lists = Vec::new();
        for list in &self.retired {
            if let Some(subscriber) = list.subscribers().iter().find(|subscriber| subscriber.tracer == id) {
                subscriber.revoke();
                lists.push(list.0);
            }
        }
        if attempt == PATIENCE {
            // Partner: the fence in `HazardSlot::set_manner`.
            heavy_fence();
        }
        let is_in_flight = slots.announced(Parked::Skip).iter().any(|list| lists.contains(list));
        if attempt.is_multiple_of(PATIENCE.div_ceil(10)) {
            slots.give_up_on_left_calls(&lists);
        }
        is_in_flight
    }
}

/// Keeps the flag that every call reads off the lines that the lock's users write.
#[repr(align(128))]
struct AnyEnabled(AtomicBool);

pub(crate) struct Registry {
    any_enabled: AnyEnabled,
    pub slots: HazardSlots,
    state: Mutex<State>,
}

impl Registry {
    constructor! {
        pub fn new() -> Self {
            let state = State { tracers: BTreeMap::new(), created: 0, enabled: 0, retired: LinkedList::new(), needs_fence: false };
            Self {
                any_enabled: AnyEnabled(AtomicBool::new(false)),
                slots: HazardSlots::new(),
                state: Mutex::new(state),
            }
        }
    }

    #[inline(always)]
    pub fn any_enabled(&self) -> bool {
        // Relaxed, no partner: a call that races with an enable may go either way.
        self.any_enabled.0.load(Relaxed)
    }

    /// For assembly that makes the test of [`Self::any_enabled`].
    pub fn any_enabled_byte(&self) -> *mut u8 {
        ptr::from_ref(&self.any_enabled.0).cast_mut().cast()
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// For the only thread that is left. If another has died with the lock, the state may be half changed.
    /// Then this stops all tracing for good, and says so.
    pub fn stop_if_abandoned(&self) -> bool {
        let is_abandoned = self.state.is_locked();
        if is_abandoned {
            // Relaxed, no partner: there is no other thread.
            self.any_enabled.0.store(false, Relaxed);
        }
        is_abandoned
    }

    /// `handle` is one that no tracer has had.
    pub fn create(&self, user_data: UserData, handle: Option<TracerId>) -> TracerId {
        let mut state = self.lock();
        let id = handle.unwrap_or(TracerId::new(ptr::from_ref(self).addr(), state.created));
        state.created += 1;
        state.tracers.insert(
            id,
            TracerState { user_data, enabled: false, callbacks: BTreeMap::new(), kept: Vec::new() },
        );
        id
    }

    /// Sets or clears callbacks, all or none.
    pub fn set_callbacks(&self, id: TracerId, phase: Phase, changes: &[Change]) -> Result<(), Error> {
        let mut state = self.lock();
        let tracer = state.disabled(id, Error::InvalidArgument)?;
        for &Change { site, callback, own_data } in changes {
            let key = ptr::from_ref(site).addr();
            let (_, callbacks) = tracer.callbacks.entry(key).or_insert((site, Callbacks::default()));
            callbacks.own_data[phase as usize] = own_data;
            match phase {
                Phase::Prologue => callbacks.prologue = callback,
                Phase::Epilogue => callbacks.epilogue = callback,
            }
            if callbacks.prologue.or(callbacks.epilogue).is_none() {
                tracer.callbacks.remove(&key);
            }
        }
        Ok(())
    }

    /// Keeps what `make` makes of the tracer's user data, until the tracer has been destroyed.
    pub fn keep<T: Send + 'static>(
        &self,
        id: TracerId,
        make: impl FnOnce(UserData) -> T,
    ) -> Result<(), Error> {
        let mut state = self.lock();
        let tracer = state.disabled(id, Error::InvalidArgument)?;
        tracer.kept.push(Box::new(make(tracer.user_data)));
        Ok(())
    }

    pub fn reset(&self, id: TracerId) -> Result<(), Error> {
        self.lock().disabled(id, Error::InvalidArgument)?.callbacks.clear();
        Ok(())
    }

    /// What each tracer, enabled or not, has registered at the site.
    pub fn callbacks_at(&self, site: &Site) -> Vec<Callbacks> {
        let key = ptr::from_ref(site).addr();
        self.lock().tracers.values().filter_map(|tracer| Some(tracer.callbacks.get(&key)?.1)).collect()
    }

    /// Never waits: a call in flight finishes with the list that it began with.
    pub fn set_enabled(&self, id: TracerId, enabled: bool) -> Result<(), Error> {
        let mut state = self.lock();
        let tracer = state.tracer(id)?;
        if std::mem::replace(&mut tracer.enabled, enabled) == enabled {
            return Ok(());
        }
        let user_data = tracer.user_data;
        for (site, callbacks) in tracer.callbacks.values().copied().collect::<Vec<_>>() {
            state.edit_list(site, |list| match enabled {
                true => list.push(Subscriber::new(id, callbacks, user_data)),
                false => list.retain(|subscriber| subscriber.tracer != id),
            });
        }
        state.enabled = if enabled { state.enabled + 1 } else { state.enabled - 1 };
        // Relaxed, no partner: see `any_enabled`.
        self.any_enabled.0.store(state.enabled > 0, Relaxed);
        state.reclaim(&self.slots);
        Ok(())
    }

    /// Once this has succeeded, none of the tracer's callbacks is running or will run.
    pub fn destroy(&self, id: TracerId, in_flight: InFlight) -> Result<(), Error> {
        let mut state = self.lock();
        state.disabled(id, Error::InUse)?;
        if in_flight == InFlight::Refuse && state.in_flight(id, &self.slots) {
            return Err(Error::InUse);
        }
        let _until_calls_end = state.tracers.remove(&id);
        let mut attempt = 0u32;
        while state.in_flight(id, &self.slots)
            && (attempt < PATIENCE || state.revoke(id, &self.slots, attempt))
        {
            // Other tracers go on while this one waits.
            drop(state);
            pause(attempt);
            attempt = attempt.saturating_add(1);
            state = self.lock();
        }
        Ok(())
    }
}
