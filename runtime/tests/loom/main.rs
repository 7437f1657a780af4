//! The registry's protocol under loom: the files that ship, on loom's atomics.

#![allow(dead_code, reason = "the models use a part of the runtime")]

#[path = "../../src/core/error.rs"]
mod error;
#[path = "../../src/core/hazard.rs"]
mod hazard;
#[path = "../../src/attach/level_zero/hook.rs"]
mod hook;
#[path = "../../src/os/raw.rs"]
mod os;
#[path = "../../src/core/registry.rs"]
mod registry;
#[path = "../../src/core/site.rs"]
mod site;

/// Where the attachment looks for the others.
mod core {
    pub(crate) use crate::{error, registry, site, sync};
}

mod hooks;
mod sync;
mod watch;

use std::cell::Cell;
use std::ptr;

use loom::cell::UnsafeCell;
use loom::thread;

use error::Error;
use hazard::{Frame, HazardSlot, Manner};
use registry::{InFlight, Registry};
use site::{Change, Phase, Site, Subscribers, TracerId, UserData};

/// One registry and one function.
#[derive(Clone, Copy)]
struct World {
    registry: &'static Registry,
    site: &'static Site,
}

/// A tool's own data. Loom fails the model if two uses of it race.
type ToolData = UnsafeCell<u32>;

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl World {
    fn new() -> Self {
        Self { registry: leak(Registry::new()), site: leak(Site::new()) }
    }

    fn enabled_tracer(self) -> (TracerId, &'static ToolData) {
        extern "C-unwind" fn callback() {}
        let data = leak(ToolData::new(0));
        data.with_mut(|_| ());
        let tracer = self.registry.create(UserData(ptr::from_ref(data).cast_mut().cast()), None);
        self.registry
            .set_callbacks(tracer, Phase::Prologue, &[Change::new(self.site, Some(callback))])
            .unwrap();
        self.registry.set_enabled(tracer, true).unwrap();
        (tracer, data)
    }

    /// Stands for a traced call, whose callbacks read their tools' data. Gives their number.
    fn call(self, slot: &HazardSlot) -> usize {
        let list = self.begin(slot, sync::NO_FRAME).1.map_or(&[][..], Subscribers::as_slice);
        for subscriber in list {
            // SAFETY: it is a leaked `ToolData`.
            unsafe { &*subscriber.prologue.data.0.cast::<ToolData>() }.with(|_| ());
        }
        slot.end();
        list.len()
    }

    /// Gives the call's turn, and its list.
    fn begin(self, slot: &HazardSlot, address: usize) -> (usize, Option<&'static Subscribers>) {
        let turn = slot.next_turn();
        // SAFETY: each model thread claims its own slot, and uses the list during the turn.
        unsafe {
            slot.begin(turn, Frame { address, code: 0 });
            (turn, slot.protect(self.site).map(|list| list.as_ref()))
        }
    }

    /// What a tool does at its end: it frees its data as soon as destroy has succeeded.
    fn finish(self, (tracer, data): (TracerId, &ToolData), in_flight: InFlight) -> Result<(), Error> {
        self.registry.set_enabled(tracer, false)?;
        self.registry.destroy(tracer, in_flight).map(|()| data.with_mut(|_| ()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Call,
    Registry,
}

/// Whether some execution frees a list that a call is holding.
fn frees_a_list_in_use(weakened: Option<Side>) -> bool {
    thread_local!(static CAUGHT: Cell<bool> = const { Cell::new(false) });
    CAUGHT.set(false);
    loom::model(move || {
        let world = World::new();
        let (tracer, _) = world.enabled_tracer();
        watch::start(world.site.peek().unwrap().addr().get());
        let caller = thread::spawn(move || {
            if weakened == Some(Side::Call) {
                sync::weaken_fences();
            }
            if let (_, Some(list)) = world.begin(world.registry.slots.claim(), sync::NO_FRAME) {
                thread::yield_now();
                CAUGHT.set(CAUGHT.get() || watch::is_freed(ptr::from_ref(list).addr()));
            }
        });
        if weakened == Some(Side::Registry) {
            sync::weaken_fences();
        }
        world.registry.set_enabled(tracer, false).unwrap();
        caller.join().unwrap();
    });
    CAUGHT.get()
}

#[test]
fn a_list_in_use_is_never_freed() {
    assert!(!frees_a_list_in_use(None));
}

#[test]
fn the_model_fails_when_either_fence_is_weakened() {
    assert!(frees_a_list_in_use(Some(Side::Call)));
    assert!(frees_a_list_in_use(Some(Side::Registry)));
}

#[test]
fn callbacks_run_after_the_enable_and_before_the_destroy_returns() {
    loom::model(|| {
        let world = World::new();
        let slot = world.registry.slots.claim();
        let caller = thread::spawn(move || [world.call(slot), world.call(slot)]);
        world.finish(world.enabled_tracer(), InFlight::Wait).unwrap();
        caller.join().unwrap();
    });
}

#[test]
fn a_destroy_that_cannot_wait_succeeds_only_with_no_call_in_flight() {
    loom::model(|| {
        let world = World::new();
        let tool = world.enabled_tracer();
        let caller = thread::spawn(move || world.call(world.registry.slots.claim()));
        let early = world.finish(tool, InFlight::Refuse);
        caller.join().unwrap();
        if early.is_err() {
            assert_eq!((early, world.finish(tool, InFlight::Refuse)), (Err(Error::InUse), Ok(())));
        }
    });
}

#[test]
fn a_tracer_that_stays_enabled_misses_no_call() {
    loom::model(|| {
        let world = World::new();
        world.enabled_tracer();
        let leaving = world.enabled_tracer();
        let caller = thread::spawn(move || world.call(world.registry.slots.claim()));
        world.finish(leaving, InFlight::Wait).unwrap();
        assert!(caller.join().unwrap() >= 1);
    });
}

#[test]
fn a_destroy_sees_a_slot_in_a_block_that_was_just_added() {
    loom::model(|| {
        let world = World::new();
        let tool = world.enabled_tracer();
        world.registry.slots.claim();
        let caller = thread::spawn(move || {
            let slot = world.registry.slots.claim();
            world.call(slot);
            // SAFETY: this thread is done with it.
            unsafe { slot.release() };
        });
        world.finish(tool, InFlight::Wait).unwrap();
        caller.join().unwrap();
    });
}

#[test]
fn a_destroy_outlasts_a_parked_call_and_no_epilogue_outlasts_the_destroy() {
    loom::model(|| {
        let world = World::new();
        let (tool, slot) = (world.enabled_tracer(), world.registry.slots.claim());
        let list = world.begin(slot, sync::NO_FRAME).1.unwrap();
        slot.set_manner(Manner::Parked);
        let destroyer = thread::spawn(move || world.finish(tool, InFlight::Wait).unwrap());
        slot.set_manner(Manner::Reported);
        if !list.as_slice()[0].is_revoked() {
            tool.1.with(|_| ());
        }
        slot.end();
        destroyer.join().unwrap();

        // This call never comes back.
        let tool = world.enabled_tracer();
        world.begin(slot, sync::NO_FRAME);
        slot.set_manner(Manner::Parked);
        world.finish(tool, InFlight::Wait).unwrap();
    });
}

#[test]
fn a_destroy_outlasts_a_call_that_was_left_and_no_epilogue_outlasts_the_destroy() {
    for comes_back in [false, true] {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(move || {
            let world = World::new();
            let (tool, slot) = (world.enabled_tracer(), world.registry.slots.claim());
            let frame = leak(loom::sync::Mutex::new(()));
            let (turn, _) = world.begin(slot, ptr::from_ref(frame).expose_provenance());
            let destroyer = thread::spawn(move || world.finish(tool, InFlight::Wait).unwrap());
            if comes_back {
                let _inside = frame.lock();
                if slot.has_turn(turn) {
                    tool.1.with(|_| ());
                    slot.end();
                } else {
                    slot.disown(turn);
                }
            }
            destroyer.join().unwrap();
        });
    }
}

#[test]
fn two_threads_never_get_the_same_slot() {
    loom::model(|| {
        let slots = &World::new().registry.slots;
        slots.claim();
        let other = thread::spawn(|| slots.claim());
        assert!(!ptr::eq(slots.claim(), other.join().unwrap()));
    });
}

#[test]
fn an_answer_is_its_own_calls_whatever_becomes_of_its_tracer_and_its_slot() {
    loom::model(|| {
        let world = World::new();
        let tool = world.enabled_tracer();
        let answering = thread::spawn(move || {
            let slot = world.registry.slots.claim();
            let (turn, list) = world.begin(slot, sync::NO_FRAME);
            if let Some(list) = list {
                assert_eq!((slot.set_answer([7; 8]), slot.set_answer([8; 8])), (Ok(()), Err(Error::InUse)));
                assert_eq!(slot.answer(turn, 8), Some([7; 8]));
                // SAFETY: it is a leaked `ToolData`, which the epilogue of an answered call still uses.
                unsafe { &*list.as_slice()[0].epilogue.data.0.cast::<ToolData>() }.with(|_| ());
            }
            slot.end();
            assert_eq!(slot.set_answer([9; 8]), Err(Error::InvalidArgument));
            // SAFETY: this thread is done with it.
            unsafe { slot.release() };
        });
        world.finish(tool, InFlight::Wait).unwrap();
        let slot = world.registry.slots.claim();
        assert_eq!(slot.answer(world.begin(slot, sync::NO_FRAME).0, 8), None);
        answering.join().unwrap();
    });
}
