//! What a call has asked a device to do.

use std::rc::Rc;

use smallvec::SmallVec;
use zetrace_format::schema::meaning::Meaning;

use super::kernels::Kernel;
use super::objects::{CallSite, Handles, Object};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Activity {
    Kernel,
    Copy,
    Fill,
    /// Such as a barrier.
    #[default]
    Other,
}

impl Activity {
    pub fn of(meaning: &Meaning) -> Self {
        match meaning {
            Meaning { launches: Some(_), .. } => Self::Kernel,
            Meaning { copies: Some(_), .. } => Self::Copy,
            Meaning { fills: Some(_), .. } => Self::Fill,
            _ => Self::Other,
        }
    }
}

/// A list that keeps its commands submits this each time that the list is executed.
pub(crate) struct Command {
    pub activity: Activity,
    pub kernel: Kernel,
    pub appended_by: CallSite,
    /// All that it needs until it has ended, but for its queue.
    pub uses: SmallVec<[Rc<Object>; 6]>,
    pub(super) waits: Handles,
    pub signal: Option<Rc<Object>>,
    pub reset: Option<Rc<Object>>,
    pub order: Fencing,
    /// Whether it runs code of the program's, which thereby learns that the earlier commands have ended.
    pub calls_back: bool,
}

/// How a command is ordered in a queue that does not order all.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fencing {
    pub follows_all: bool,
    pub holds_later: bool,
}

#[derive(Clone)]
pub(crate) struct Submission {
    /// Unique for one process and API.
    pub id: u64,
    pub command: Rc<Command>,
    pub queue: Rc<Object>,
    /// The append, or the call that executed its list.
    pub submitted_by: CallSite,
}

impl Submission {
    /// Whether it is a kernel, a copy or a fill.
    pub fn is_work(&self) -> bool {
        self.command.activity != Activity::Other
    }
}
