//! Random sequences of tracer operations, compared with a plain reference.

mod common;

use std::cell::RefCell;
use std::ffi::c_void;

use common::{Callback, call, create, double, install, register};
use layergen_runtime::{Error, Phase, control};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const FUNCTIONS: [extern "C-unwind" fn(u32) -> u32; 2] = [call::<0>, call::<1>];
const CALLBACKS: [Callback; 2] = [callback::<0>, callback::<1>];
const PHASES: [Phase; 2] = [Phase::Prologue, Phase::Epilogue];
const TRACERS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Create,
    Register { function: usize, phase: usize, callback: Option<usize> },
    Reset,
    SetEnabled(bool),
    Destroy,
}

/// Which tracer's which callback ran, and the result that it was given.
type Seen = (usize, usize, u32);

thread_local!(static SEEN: RefCell<Vec<Seen>> = const { RefCell::new(Vec::new()) });

extern "C-unwind" fn callback<const N: usize>(
    _: *mut *mut u32,
    r: u32,
    user: *mut c_void,
    _: *mut *mut c_void,
) {
    SEEN.with_borrow_mut(|seen| seen.push((user.addr(), N, r)));
}

#[derive(Default)]
struct Reference {
    /// For each tracer that exists: its callback by function and phase.
    tracers: [Option<[[Option<usize>; 2]; 2]>; TRACERS],
    enabled: Vec<usize>,
}

impl Reference {
    fn apply(&mut self, tracer: usize, operation: Operation) -> Result<(), Error> {
        let enabled = self.enabled.contains(&tracer);
        match (operation, &mut self.tracers[tracer]) {
            (Operation::Create, place) => *place = Some(Default::default()),
            (_, None) => return Err(Error::InvalidHandle),
            (Operation::SetEnabled(true), _) => self.enabled.extend((!enabled).then_some(tracer)),
            (Operation::SetEnabled(false), _) => self.enabled.retain(|&other| other != tracer),
            (Operation::Destroy, _) if enabled => return Err(Error::InUse),
            (Operation::Destroy, place) => *place = None,
            _ if enabled => return Err(Error::InvalidArgument),
            (Operation::Reset, Some(table)) => *table = Default::default(),
            (Operation::Register { function, phase, callback }, Some(table)) => {
                table[function][phase] = callback;
            }
        }
        Ok(())
    }

    fn call(&self, function: usize, result: u32) -> Vec<Seen> {
        let phase = |phase: usize, result| {
            let seen = move |&tracer: &usize| Some((tracer, self.tracers[tracer]?[function][phase]?, result));
            self.enabled.iter().filter_map(seen)
        };
        phase(0, 0).chain(phase(1, result)).collect()
    }
}

/// Handles start as null, and stay after a destroy, so that both kinds of bad handle get used.
#[derive(Default)]
struct Runtime([*mut c_void; TRACERS]);

impl Runtime {
    fn apply(&mut self, tracer: usize, operation: Operation) -> Result<(), Error> {
        let handle = self.0[tracer];
        match operation {
            Operation::Create => {
                self.0[tracer] = create(tracer);
                Ok(())
            }
            Operation::Register { function, phase, callback } => {
                register(handle, function, PHASES[phase], callback.map(|which| CALLBACKS[which]))
            }
            Operation::Reset => control::reset(handle),
            Operation::SetEnabled(enabled) => control::set_enabled(handle, enabled),
            Operation::Destroy => control::destroy(handle),
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        for handle in self.0 {
            _ = control::set_enabled(handle, false).and_then(|()| control::destroy(handle));
        }
    }
}

fn operation() -> impl Strategy<Value = Operation> {
    let register = (0..2usize, 0..2usize, proptest::option::weighted(0.8, 0..2usize))
        .prop_map(|(function, phase, callback)| Operation::Register { function, phase, callback });
    prop_oneof![
        3 => Just(Operation::Create),
        8 => register,
        1 => Just(Operation::Reset),
        6 => any::<bool>().prop_map(Operation::SetEnabled),
        1 => Just(Operation::Destroy),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0x7ace),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn results_and_callbacks_match_the_reference(steps in prop::collection::vec((0..TRACERS, operation()), 0..150)) {
        install::<0>(double);
        install::<1>(double);
        let (mut runtime, mut reference) = (Runtime::default(), Reference::default());
        for (tracer, operation) in steps {
            if matches!(operation, Operation::Create) && reference.tracers[tracer].is_some() {
                continue;
            }
            prop_assert_eq!(runtime.apply(tracer, operation), reference.apply(tracer, operation));
            for (function, call) in FUNCTIONS.into_iter().enumerate() {
                prop_assert_eq!((call(4), SEEN.take()), (8, reference.call(function, 8)));
            }
        }
    }
}
