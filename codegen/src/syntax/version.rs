//! API versions, which are two integers and never a float: 1.10 comes after 1.9.

use std::fmt;
use std::str::FromStr;

/// An API version, such as `1.17`. Make one with `parse`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub(crate) major: u16,
    pub(crate) minor: u16,
}

impl Version {
    /// The version of whatever names none.
    pub(crate) const FIRST: Self = Self { major: 1, minor: 0 };

    /// The same, in an API that has not reached 1.0.
    pub(crate) const ZERO: Self = Self { major: 0, minor: 0 };

    /// The version of whatever names none, in an API of this version.
    pub(crate) fn beginning(self) -> Self {
        if self < Self::FIRST { Self::ZERO } else { Self::FIRST }
    }

    pub(crate) fn packed(self) -> u32 {
        u32::from(self.major) << 16 | u32::from(self.minor)
    }

    pub(crate) fn unpack(packed: u32) -> Self {
        Self { major: (packed >> 16) as u16, minor: packed as u16 }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(major, minor): (&str, &str)| {
            Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()? })
        };
        text.split_once('.')
            .and_then(parse)
            .ok_or_else(|| format!("bad version `{text}`: write MAJOR.MINOR, such as 1.10"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
