//! Why a call did not succeed.

use ze_tracing::*;

pub type Answer<T = ()> = Result<T, Refusal>;

#[derive(Clone, Copy)]
pub enum Refusal {
    /// An answer that a correct program may get.
    Status(ze_result_t),
    /// The caller broke this rule of the spec, which the journal notes.
    Violation(ze_result_t, &'static str),
}

impl Refusal {
    pub const NOT_READY: Self = Self::Status(ZE_RESULT_NOT_READY);
    pub const NULL_POINTER: Self = Self::Violation(ZE_RESULT_ERROR_INVALID_NULL_POINTER, "a null pointer");

    pub const fn argument(rule: &'static str) -> Self {
        Self::Violation(ZE_RESULT_ERROR_INVALID_ARGUMENT, rule)
    }

    pub const fn in_use(rule: &'static str) -> Self {
        Self::Violation(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, rule)
    }

    pub const fn size(rule: &'static str) -> Self {
        Self::Violation(ZE_RESULT_ERROR_INVALID_SIZE, rule)
    }

    pub fn unless(self, allowed: bool) -> Answer {
        if allowed { Ok(()) } else { Err(self) }
    }
}
