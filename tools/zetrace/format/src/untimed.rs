//! Why a command has no time. Each one is counted, so that a gap never passes for an idle device.

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($variant:ident $code:literal $text:literal,)*) => {
        /// A trace stores the place of the variant, so add new ones at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $text] $variant,)*
        }

        impl Reason {
            /// A word for programs to compare.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)*
                }
            }

            /// Completes "not timed: ...". The words may change.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

reasons! {
    UnknownList "unknown-list" "the creation of its list was not seen",
    UnknownEvent "unknown-event" "the driver does not say what kind of event it signals",
    UnknownFunction "unknown-function" "timing does not know the function that appended it",
    UnsuitedEvent "unsuited-event" "its event was not made for its list",
    Changeable "changeable" "its list is mutable or can be cloned",
    Graph "graph" "it is a graph, or was appended while one was captured",
    CommandBuffer "command-buffer" "it is a command buffer",
    SeveralKernels "several-kernels" "it launches several kernels at once",
    NoProfiling "no-profiling" "its queue could not be given profiling",
    TooMany "too-many" "too much work was in flight",
    NoMemory "no-memory" "the process was out of memory",
    Refused "refused" "the driver refused a call that timing needs",
    Overlapped "overlapped" "its list was executed again while it was running",
    Unfinished "unfinished" "it had not finished when its list, its context or the process ended",
    Failed "failed" "it ended with an error",
    EventReused "event-reused" "its event was reset, signalled again or destroyed before its timestamps could be read",
    NoTimestamps "no-timestamps" "the driver said that it had ended, but gave no timestamps",
    Ambiguous "ambiguous" "the device's clock wrapped too often to place it",
    Implausible "implausible" "its timestamps lie outside the time when it could have run",
}
