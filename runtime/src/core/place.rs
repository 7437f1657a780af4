//! Where a function stands in a table, and which callers' tables have it.

use std::ffi::CStr;

/// An API version as callers pass it: the major number in the upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub const fn new(major: u16, minor: u16) -> Self {
        Self((major as u32) << 16 | minor as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    /// The function through which a loader has the table filled.
    pub getter: &'static CStr,
    pub index: usize,
    since: Version,
    except: &'static [Version],
}

impl Place {
    pub const fn new(getter: &'static CStr, index: usize) -> Self {
        Self { getter, index, since: Version(0), except: &[] }
    }

    /// Older callers' tables end before this slot.
    pub const fn since(self, major: u16, minor: u16) -> Self {
        Self { since: Version::new(major, minor), ..self }
    }

    /// Callers that ask for these versions disagree on what is here, if anything.
    pub const fn except(self, except: &'static [Version]) -> Self {
        Self { except, ..self }
    }

    /// Whether such a caller may have the function, in a place that is not sure.
    pub fn is_doubtful(&self, asked: Version) -> bool {
        self.except.contains(&asked)
    }

    /// Whether the table of a caller that asks for this version is sure to have the function here.
    #[inline]
    pub fn is_in(&self, asked: Version) -> bool {
        self.since <= asked && !self.except.contains(&asked)
    }
}
