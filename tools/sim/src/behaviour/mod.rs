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
mod graph;
mod ipc;
mod list;
mod metrics;
mod module;
mod queue;
mod virtual_memory;

use std::any::Any;
use std::sync::LazyLock;

use ze_tracing::rt::Function;
use ze_tracing::{ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, ZE_RESULT_SUCCESS, ze_result_t};

use crate::journal;
use crate::refusal::{Answer, Refusal};
use crate::settings::SETTINGS;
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

/// Gives one behaviour to functions whose arguments have the same names.
macro_rules! alike {
    ($all:ident: $($function:ident),+ => |$call:ident| $body:expr) => {$({
        unsafe fn behaviour($call: $function) -> Answer {
            $body
        }
        $all.on(behaviour);
    })+};
}
use alike;

static BEHAVIOURS: LazyLock<Behaviours> = LazyLock::new(|| {
    let mut all = Behaviours::default();
    let topics = [
        append::register,
        context::register,
        device::register,
        driver::register,
        event::register,
        extension::register,
        graph::register,
        ipc::register,
        list::register,
        metrics::register,
        module::register,
        queue::register,
        virtual_memory::register,
    ];
    topics.iter().for_each(|register| register(&mut all));
    all
});

/// Runs the function's behaviour, if it has one.
///
/// # Safety
/// The arguments keep the function's contract.
pub unsafe fn perform<F: Function>(call: F) -> Option<F::Output> {
    let result = if SETTINGS.failing_function.as_deref() == Some(F::NAME.to_bytes()) {
        ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
    } else {
        let behaviour = BEHAVIOURS.0.get(F::INDEX)?.as_ref()?.downcast_ref::<Behaviour<F>>()?;
        conclude(&F::NAME.to_string_lossy(), behaviour(call))
    };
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
