//! The functions that do more than succeed, one file a topic.
//!
//! # Safety
//! A behaviour that follows its call's pointers is an `unsafe fn`. Its contract is
//! that of the C function, and those pointers are the only ones that it follows.
#![allow(unsafe_op_in_unsafe_fn, reason = "one argument, above, covers them all")]

mod append;
mod arguments;
mod context;
mod device;
mod driver;
mod event;
mod extension;
mod list;
mod metrics;
mod module;
mod queue;

use std::any::Any;
use std::sync::LazyLock;

use ze_tracing::rt::Function;
use ze_tracing::{ZE_RESULT_SUCCESS, ze_result_t};

use crate::journal;
use crate::refusal::{Answer, Refusal};
pub use extension::Hook;

type Behaviour<F> = unsafe fn(F) -> Answer;

/// By `Function::INDEX`.
#[derive(Default)]
struct Behaviours(Vec<Option<Box<dyn Any + Send + Sync>>>);

impl Behaviours {
    fn on<F: Function<Output = ze_result_t>>(&mut self, behaviour: Behaviour<F>) -> &mut Self {
        self.0.resize_with(self.0.len().max(F::INDEX + 1), || None);
        self.0[F::INDEX] = Some(Box::new(behaviour));
        self
    }
}

static BEHAVIOURS: LazyLock<Behaviours> = LazyLock::new(|| {
    let mut all = Behaviours::default();
    let topics = [
        append::register,
        context::register,
        device::register,
        driver::register,
        event::register,
        extension::register,
        list::register,
        metrics::register,
        module::register,
        queue::register,
    ];
    topics.iter().for_each(|register| register(&mut all));
    all
});

/// Runs the function's behaviour, if it has one.
///
/// # Safety
/// The arguments keep the function's contract.
pub unsafe fn perform<F: Function>(call: F) -> Option<F::Output> {
    let behaviour = BEHAVIOURS.0.get(F::INDEX)?.as_ref()?.downcast_ref::<Behaviour<F>>()?;
    let result = conclude(&F::NAME.to_string_lossy(), behaviour(call));
    (&result as &dyn Any).downcast_ref().copied()
}

fn conclude(function: &str, answer: Answer) -> ze_result_t {
    match answer {
        Ok(()) => ZE_RESULT_SUCCESS,
        Err(Refusal::Status(result)) => result,
        Err(Refusal::Violation(result, rule)) => {
            journal::violation(function, rule);
            result
        }
    }
}
