//! Why a run has no record, with the driver's own answer where it has refused.

use zetrace_format::untimed::Reason;
use zetrace_level_zero::Failure;

use crate::apis::level_zero::stream;
use crate::timing::work::count_untimed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untimed {
    Because(Reason),
    Refused(Failure),
}

impl Untimed {
    pub fn report(self) {
        match self {
            Self::Because(reason) => count_untimed(stream(), reason, ""),
            Self::Refused(failure) => count_untimed(stream(), Reason::Refused, &describe(failure)),
        }
    }
}

impl From<Reason> for Untimed {
    fn from(reason: Reason) -> Self {
        Self::Because(reason)
    }
}

impl From<Failure> for Untimed {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

/// The function and its result, by name.
pub fn describe(failure: Failure) -> String {
    failure.describe(super::schema())
}
