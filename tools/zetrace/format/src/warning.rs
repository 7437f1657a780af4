//! What a reader must tell its user about a trace.

use std::fs::File;
use std::path::PathBuf;
use std::{fmt, io};

use crate::layout::{LossSlot, VERSION};
use crate::loss::{Cause, Loss, LossKey, Lost};
use crate::storage::read_pod;

/// Why a part of a trace is missing.
#[derive(Debug)]
pub struct Warning {
    /// The file that it is about.
    pub path: PathBuf,
    /// The process that it is about.
    pub whose: Whose,
    pub(crate) problem: Problem,
}

/// As much as is known of a process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Whose {
    /// The name of its host.
    pub host: Option<String>,
    /// Its rank.
    pub rank: Option<u32>,
    /// Its id on that host.
    pub pid: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("is cut short of its header")]
    Headless,
    #[error("is not a trace")]
    Foreign,
    #[error("has format version {0}, and this zetrace reads up to version {VERSION}")]
    Newer(u32),
    #[error("its schema is damaged, and there is no other copy")]
    NoSchema,
    #[error("its schema is damaged; using another copy")]
    BorrowedSchema,
    #[error("its account of how it was made is damaged")]
    NoOrigin,
    #[error("is cut: {found} of {expected} bytes are there")]
    Cut { found: u64, expected: u64 },
    #[error("is damaged near byte {0}; records there are left out")]
    Damaged(u64),
    #[error("has records that only a later zetrace can show")]
    LaterRecords,
    #[error("{0}")]
    Lost(Loss),
}

impl Warning {
    /// What the trace lacks because of this, if anything.
    pub fn loss(&self) -> Option<Loss> {
        match self.problem {
            Problem::Lost(loss) => Some(loss),
            Problem::BorrowedSchema | Problem::NoOrigin | Problem::LaterRecords => None,
            _ => Some(Loss::new(Lost::Records, None, Cause::Damage)),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.problem)
    }
}

/// The losses that a file's first page counts, with the process that each names. `dropped` is the header's.
pub(crate) fn read_losses(file: &File, dropped: u64) -> Vec<(Option<u32>, Loss)> {
    let mut losses = Vec::new();
    // A file that is cut this short is reported as cut.
    if let Ok(slots) = read_pod::<[LossSlot; LossSlot::COUNT]>(file, LossSlot::OFFSET as u64) {
        for LossSlot { key, count } in slots {
            losses.extend(LossKey(key).loss(count).map(|loss| (LossKey(key).pid(), loss)));
        }
    }
    if dropped > 0 {
        losses.push((None, Loss::new(Lost::Records, Some(dropped), Cause::Unknown)));
    }
    losses
}
