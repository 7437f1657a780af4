//! What a trace holds besides calls: work that ran on a device, and remarks about it.
//!
//! Notes are stored in postcard's encoding, which numbers variants in order.
//! Leave these types alone: a new kind of note is a new kind of record, which older readers skip.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A record that is not a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note<'a> {
    /// One run of a command on a device.
    Work(#[serde(borrow)] Work<'a>),
    /// Runs that could not be measured, up to version 2 of the format. Since then, each is a remark.
    Untimed {
        /// Completes "not timed: ...".
        reason: &'a str,
        /// How many runs.
        count: u64,
    },
    /// Something that the user must be told, such as an unknown metric group.
    Message(&'a str),
}

/// One run of a kernel, copy or fill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work<'a> {
    /// What ran.
    #[serde(borrow)]
    pub command: Command<'a>,
    /// Where it ran.
    pub queue: Queue,
    /// Nanoseconds of the host's `CLOCK_MONOTONIC_RAW`.
    pub start: u64,
    /// On the same clock.
    pub end: u64,
    /// `None` if the call that appended it was not recorded.
    pub appended_by: Option<CallId>,
    /// The metric group's values over this run.
    pub counters: Vec<Counter<'a>>,
}

/// What a device was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command<'a> {
    /// A kernel launch.
    Kernel {
        /// As the driver gave it: mangled, and not always UTF-8.
        name: &'a [u8],
        /// `None` for an indirect launch.
        groups: Option<[u32; 3]>,
    },
    /// A copy.
    Copy {
        /// The source.
        from: Memory,
        /// The destination.
        to: Memory,
        /// `None` if the call does not tell, as for a whole image.
        bytes: Option<u64>,
    },
    /// A fill.
    Fill {
        /// The destination.
        to: Memory,
        /// How much was filled.
        bytes: u64,
    },
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Memory {
    /// Not allocated through the driver.
    System,
    /// A host allocation.
    Host,
    /// A device allocation.
    Device,
    /// A shared allocation.
    Shared,
    /// An image.
    Image,
}

/// What executes commands, by its handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Queue {
    /// A command queue.
    Queue(u64),
    /// An immediate command list.
    Immediate(u64),
}

/// Names one recorded call of a process: no thread starts two in the same nanosecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallId {
    /// The kernel's id of the calling thread.
    pub thread: u32,
    /// The function's place in the schema.
    pub function: u16,
    /// When the call began, on the clock of [`Work::start`].
    pub start: u64,
}

/// The value of one metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counter<'a> {
    /// The metric's name.
    pub name: &'a str,
    /// Its unit, which may be empty.
    pub unit: &'a str,
    /// What was measured.
    pub value: Number,
}

/// A metric's value. Booleans are the integers 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Number {
    /// A count.
    Integer(u64),
    /// A ratio or a rate.
    Float(f64),
}

impl Work<'_> {
    /// In nanoseconds.
    pub fn duration(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl Number {
    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(count) => count as f64,
            Self::Float(ratio) => ratio,
        }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::System => "system",
            Self::Host => "host",
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Image => "image",
        })
    }
}

impl Queue {
    /// That of its handle.
    pub fn address(self) -> u64 {
        let (Self::Queue(address) | Self::Immediate(address)) = self;
        address
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(handle) => write!(f, "queue {handle:#x}"),
            Self::Immediate(handle) => write!(f, "immediate list {handle:#x}"),
        }
    }
}
