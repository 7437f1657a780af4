//! Why a run has no record. Each one is counted, so that a gap never passes for idle time.

use zetrace_format::note::Note;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untimed {
    UnknownList,
    UnknownEvent,
    Changeable,
    Graph,
    SeveralKernels,
    NoProbe,
    Refused,
    Overlapped,
    Unfinished,
    Erased,
    Ambiguous,
    Implausible,
}

impl Untimed {
    pub fn report(self) {
        let reason = match self {
            Self::UnknownList => "the creation of its list was not seen",
            Self::UnknownEvent => "the driver does not say what kind of event it signals",
            Self::Changeable => "its list is mutable or can be cloned",
            Self::Graph => "it is a graph, or was appended while one was captured",
            Self::SeveralKernels => "it launches several kernels at once",
            Self::NoProbe => "too much work was in flight",
            Self::Refused => "the driver refused a call that timing needs",
            Self::Overlapped => "its list was executed again while it was running",
            Self::Unfinished => "it had not finished when its list, its context or the process ended",
            Self::Erased => "its event was reset before the timestamps could be saved",
            Self::Ambiguous => "the device's clock wrapped too often to place it",
            Self::Implausible => "its timestamps lie outside the time when it could have run",
        };
        crate::write_note(&Note::Untimed { reason, count: 1 });
    }
}

impl From<ze_tracing::ze_result_t> for Untimed {
    fn from(_: ze_tracing::ze_result_t) -> Self {
        Self::Refused
    }
}
