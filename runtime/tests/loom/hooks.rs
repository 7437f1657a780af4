//! What a driver is told about an extension function, while several threads change its callbacks.

use std::ptr;

use loom::thread;

use crate::hook::{Hook, IfBusy, Phases};
use crate::leak;
use crate::registry::Registry;
use crate::site::{Change, Phase, TracerId, UserData};
use crate::sync::Mutex;

#[derive(Clone, Copy)]
struct World {
    registry: &'static Registry,
    hook: &'static Hook,
    driver: &'static Mutex<Phases>,
}

impl World {
    fn new() -> Self {
        Self {
            registry: leak(Registry::new()),
            hook: leak(Hook::new()),
            driver: leak(Mutex::new(Phases::Neither)),
        }
    }

    fn tracer(self) -> TracerId {
        self.registry.create(UserData(ptr::null_mut()), None)
    }

    fn update(self, if_busy: IfBusy) {
        let tell_driver = |phases| {
            *self.driver.lock() = phases;
            Ok(())
        };
        self.hook.update(self.registry, if_busy, tell_driver).unwrap();
    }

    fn register(self, tracer: TracerId, phase: Phase) {
        extern "C-unwind" fn callback() {}
        self.registry.set_callbacks(tracer, phase, &[Change::new(&self.hook.site, Some(callback))]).unwrap();
        self.update(IfBusy::Wait);
    }

    fn reset(self, tracer: TracerId) {
        self.registry.reset(tracer).unwrap();
        self.update(IfBusy::Delegate);
    }

    fn told(self) -> Phases {
        *self.driver.lock()
    }
}

#[test]
fn a_registration_is_in_force_when_it_returns_and_stays_so() {
    loom::model(|| {
        let world = World::new();
        let (leaving, coming) = (world.tracer(), world.tracer());
        world.register(leaving, Phase::Prologue);
        let remover = thread::spawn(move || world.reset(leaving));
        world.register(coming, Phase::Prologue);
        assert_eq!(world.told(), Phases::Prologue);
        remover.join().unwrap();
        assert_eq!(world.told(), Phases::Prologue);
    });
}

#[test]
fn a_removal_that_is_left_to_another_thread_arrives() {
    loom::model(|| {
        let world = World::new();
        let (leaving, coming) = (world.tracer(), world.tracer());
        world.register(leaving, Phase::Epilogue);
        let remover = thread::spawn(move || world.reset(leaving));
        world.register(coming, Phase::Prologue);
        remover.join().unwrap();
        assert_eq!(world.told(), Phases::Prologue);
    });
}

#[test]
fn the_driver_ends_with_the_last_change_of_a_series() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let world = World::new();
        let tracer = world.tracer();
        let first = thread::spawn(move || world.register(tracer, Phase::Prologue));
        world.register(tracer, Phase::Epilogue);
        world.reset(tracer);
        world.register(tracer, Phase::Prologue);
        first.join().unwrap();
        assert_eq!(world.told(), Phases::Prologue);
    });
}
