//! What a trace lacks, and why.

use std::{fmt, io};

/// Something that happened and has no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// What kind of thing.
    pub what: Lost,
    /// How many, if that is known.
    pub count: Option<u64>,
    /// Why.
    pub cause: Cause,
}

/// The kinds of thing that can be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Lost {
    /// Calls or notes.
    Records = 0,
    /// Calls.
    Calls = 1,
    /// Records of work on a device, and messages.
    Notes = 2,
    /// The times of commands on a device.
    DeviceWork = 3,
    /// The results and durations of calls whose beginnings are recorded.
    Returns = 4,
    /// ITT's ranges and marks.
    Marks = 5,
    /// Programs that were started.
    Processes = 6,
}

/// Why something was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The system refused to make or grow the file, with this `errno`.
    System(u16),
    /// The trace had reached `--max-size`.
    MaxSize,
    /// What was left of the disk was kept for the program.
    DiskReserve,
    /// The record was too large.
    TooLarge,
    /// The loader took a tracing layer that is not ours.
    ForeignLayer,
    /// The loader left our validation layer out.
    NoValidationSlot,
    /// The program's OpenCL loader takes no layers.
    LayersIgnored,
    /// The call was nested too deeply, or a signal handler made it while the recorder was at work.
    Nested,
    /// The file was cut, or its file system had no room to write a page again.
    Unwritable,
    /// A call returned on another thread, or after too many later ones had begun.
    Moved,
    /// Another tool has the place of ours.
    OtherTool,
    /// A program was started without zetrace's variables.
    ClearedEnvironment,
    /// The program opened a library with `dlmopen`.
    OwnNamespace,
    /// The process ended before the work was collected.
    ProcessEnded,
    /// The file is damaged, cut or unreadable.
    Damage,
    /// The trace does not say.
    Unknown,
}

impl Cause {
    /// Codes below this are values of `errno`.
    const FIRST_OWN_CODE: u32 = 1 << 16;
    /// In the order of their codes.
    const STORED: [Self; 12] = [
        Self::MaxSize,
        Self::DiskReserve,
        Self::TooLarge,
        Self::ForeignLayer,
        Self::NoValidationSlot,
        Self::LayersIgnored,
        Self::Nested,
        Self::Unwritable,
        Self::Moved,
        Self::OtherTool,
        Self::ClearedEnvironment,
        Self::OwnNamespace,
    ];

    /// As files store it.
    pub fn code(self) -> u32 {
        if let Self::System(errno) = self {
            return errno.into();
        }
        let place = Self::STORED.iter().position(|&stored| stored == self);
        place.map_or(0, |place| Self::FIRST_OWN_CODE + place as u32)
    }

    /// The reverse of [`Self::code`].
    pub fn from_code(code: u32) -> Self {
        match code.checked_sub(Self::FIRST_OWN_CODE) {
            Some(place) => Self::STORED.get(place as usize).copied().unwrap_or(Self::Unknown),
            None if code == 0 => Self::Unknown,
            None => Self::System(code as u16),
        }
    }

    /// A word for programs to compare.
    pub fn name(self) -> &'static str {
        match self {
            Self::System(_) => "system",
            Self::MaxSize => "max-size",
            Self::DiskReserve => "disk-reserve",
            Self::TooLarge => "too-large",
            Self::ForeignLayer => "foreign-layer",
            Self::NoValidationSlot => "no-validation-slot",
            Self::LayersIgnored => "layers-ignored",
            Self::Nested => "nested",
            Self::Unwritable => "unwritable",
            Self::Moved => "moved",
            Self::OtherTool => "other-tool",
            Self::ClearedEnvironment => "cleared-environment",
            Self::OwnNamespace => "own-namespace",
            Self::ProcessEnded => "process-ended",
            Self::Damage => "damage",
            Self::Unknown => "unknown",
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        error.raw_os_error().map_or(Self::Unknown, |errno| Self::System(errno as u16))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::System(errno) => {
                return write!(
                    f,
                    "the file could not be written: {}",
                    io::Error::from_raw_os_error(errno.into())
                );
            }
            Self::MaxSize => "the trace had reached --max-size",
            Self::DiskReserve => {
                "the disk was nearly full, and the rest of its space was left to the program"
            }
            Self::TooLarge => "a note may take 2 MiB at most, and the arguments of a call 4 KiB",
            Self::ForeignLayer => "the loader took another tracing layer",
            Self::NoValidationSlot => {
                "the loader left out our validation layer, which sees zet and zes calls and device work"
            }
            Self::LayersIgnored => {
                "the program's libOpenCL ignores layers, as CUDA's does. Put the folder of ocl-icd or of \
                 Khronos's loader first in LD_LIBRARY_PATH, or that library in LD_PRELOAD"
            }
            Self::Nested => {
                "calls were nested more than 64 deep, or a signal handler interrupted the recorder"
            }
            Self::Unwritable => "the file was cut while it was written, or its file system or quota was full",
            Self::Moved => "a fiber moved to another thread during a call, or one thread had more than 1,024 calls in progress",
            Self::OtherTool => "another tool has taken zetrace's place, through XPTI_FRAMEWORK_DISPATCHER or INTEL_LIBITTNOTIFY64",
            Self::ClearedEnvironment => "a program was started without zetrace's variables in its environment, or is setuid",
            Self::OwnNamespace => "the program used dlmopen, and what it opens there calls no layer of ours",
            Self::ProcessEnded => "the process ended before reading the device's times",
            Self::Damage => "the file is damaged",
            Self::Unknown => "the file could not grow, and does not say why",
        })
    }
}

impl Lost {
    /// A word for programs to compare.
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Calls => "calls",
            Self::Notes => "notes",
            Self::DeviceWork => "device-work",
            Self::Returns => "returns",
            Self::Marks => "marks",
            Self::Processes => "processes",
        }
    }
}

impl Loss {
    /// `count` is `None` if nothing could count.
    pub fn new(what: Lost, count: Option<u64>, cause: Cause) -> Self {
        Self { what, count, cause }
    }

    /// Whether a call may be among what was lost.
    pub fn may_be_calls(&self) -> bool {
        matches!(self.what, Lost::Calls | Lost::Records | Lost::Returns)
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (one, many) = match self.what {
            Lost::Records => ("record", "records"),
            Lost::Calls => ("call", "calls"),
            Lost::Notes => ("note", "notes"),
            Lost::DeviceWork => ("device command", "device commands"),
            Lost::Returns => ("call's return", "calls' returns"),
            Lost::Marks => ("mark", "marks"),
            Lost::Processes => ("process", "the calls of whole processes"),
        };
        match self.count {
            Some(1) => write!(f, "1 {one} was lost: {}", self.cause),
            Some(count) => write!(f, "{count} {many} were lost: {}", self.cause),
            // What runs out of our sight may make no calls.
            None if matches!(self.cause, Cause::ClearedEnvironment | Cause::OwnNamespace) => {
                write!(f, "{many} may have been lost: {}", self.cause)
            }
            None => write!(f, "{many} were lost: {}", self.cause),
        }
    }
}

/// Says what a [`LossSlot`](crate::layout::LossSlot) counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LossKey(pub u64);

impl LossKey {
    /// `pid` is zero in a process's own file, and for "some process".
    pub fn new(pid: u32, what: Lost, cause: Cause) -> Self {
        Self(u64::from(pid) << 32 | (what as u64) << 24 | u64::from(cause.code()))
    }

    /// The process, if the key names one.
    pub fn pid(self) -> Option<u32> {
        Some((self.0 >> 32) as u32).filter(|&pid| pid != 0)
    }

    /// The loss of a slot with this key. `None` for a slot that has counted nothing yet.
    pub fn loss(self, count: u64) -> Option<Loss> {
        let what = match (self.0 >> 24) as u8 {
            1 => Lost::Calls,
            2 => Lost::Notes,
            3 => Lost::DeviceWork,
            4 => Lost::Returns,
            5 => Lost::Marks,
            6 => Lost::Processes,
            _ => Lost::Records,
        };
        let cause = Cause::from_code(self.0 as u32 & 0xff_ffff);
        let is_count = !matches!(
            cause,
            Cause::ForeignLayer
                | Cause::NoValidationSlot
                | Cause::LayersIgnored
                | Cause::OtherTool
                | Cause::ClearedEnvironment
                | Cause::OwnNamespace
        );
        if count == 0 { None } else { Some(Loss { what, count: is_count.then_some(count), cause }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers are those of docs/trace-format.md.
    #[test]
    fn keys_are_as_documented() {
        assert_eq!(LossKey::new(7, Lost::Calls, Cause::System(24)), LossKey(0x7_0100_0018));
        assert_eq!(LossKey::new(0, Lost::Notes, Cause::DiskReserve), LossKey(0x0201_0001));
        for cause in Cause::STORED {
            assert_eq!(LossKey::new(1, Lost::Calls, cause).loss(1).unwrap().cause, cause);
        }
        assert_eq!(LossKey(0x7f7f_7f7f).loss(5), Some(Loss::new(Lost::Records, Some(5), Cause::Unknown)));
    }
}
