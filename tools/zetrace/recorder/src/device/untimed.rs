//! Why a run has no record. Each one is counted, so that a gap never passes for idle time.

use std::borrow::Cow;

use zetrace_format::note::Note;
use zetrace_level_zero::Failure;

use crate::stream::LEVEL_ZERO;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untimed {
    UnknownList,
    UnknownEvent,
    UnknownAppend,
    UnsuitedEvent,
    Changeable,
    Graph,
    SeveralKernels,
    NoProbe,
    NoMemory,
    Refused(Failure),
    Overlapped,
    Unfinished,
    EventReused,
    NoTimestamps,
    Ambiguous,
    Implausible,
}

impl Untimed {
    pub fn report(self) {
        LEVEL_ZERO.write_note(&Note::Untimed { reason: &self.reason(), count: 1 });
    }

    /// Programs read these in JSON and CSV, so they stay as they are.
    fn reason(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::UnknownList => "the creation of its list was not seen",
            Self::UnknownEvent => "the driver does not say what kind of event it signals",
            Self::UnknownAppend => "timing does not know the function that appended it",
            Self::UnsuitedEvent => "its event was not made for its list",
            Self::Changeable => "its list is mutable or can be cloned",
            Self::Graph => "it is a graph, or was appended while one was captured",
            Self::SeveralKernels => "it launches several kernels at once",
            Self::NoProbe => "too much work was in flight",
            Self::NoMemory => "the process was out of memory",
            Self::Refused(failure) => {
                return format!("the driver refused a call that timing needs: {}", describe(failure)).into();
            }
            Self::Overlapped => "its list was executed again while it was running",
            Self::Unfinished => "it had not finished when its list, its context or the process ended",
            Self::EventReused => {
                "its event was reset, signalled again or destroyed before its timestamps could be read"
            }
            Self::NoTimestamps => "the driver said that it had ended, but gave no timestamps",
            Self::Ambiguous => "the device's clock wrapped too often to place it",
            Self::Implausible => "its timestamps lie outside the time when it could have run",
        })
    }
}

impl From<Failure> for Untimed {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

/// The function and its result, by name.
pub fn describe(failure: Failure) -> String {
    LEVEL_ZERO.plans().map(|plans| failure.describe(&plans.schema)).unwrap_or_default()
}
