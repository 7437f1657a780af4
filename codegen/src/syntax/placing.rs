//! What a description states where C's usual rules do not hold: a member's place, and a type's spelling.

use std::fmt;
use std::str::FromStr;

use super::is_name_character;

/// Where a member lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placing {
    pub offset: u32,
    pub bits: Option<Bits>,
}

/// Those of a bit-field, counted from the lowest of the byte at its offset: `3..8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    pub first: u8,
    pub count: u8,
}

impl Bits {
    pub fn bytes(self) -> u8 {
        (self.first + self.count).div_ceil(8)
    }
}

impl FromStr for Bits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (first, end) = text.split_once("..")?;
            let (first, end): (u8, u8) = (first.parse().ok()?, end.parse().ok()?);
            Some(Self { first, count: end.checked_sub(first)? })
                .filter(|it| first < 8 && (1..=64).contains(&it.count))
        };
        parse().ok_or_else(|| {
            format!("`{text}` is no range such as `3..8`, of up to 64 bits that start below 8")
        })
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.first, self.first + self.count)
    }
}

/// What `__typeof__` takes to give a type: `struct stat`, or `int (const char *, ...)`. It cannot end those brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spelling(String);

impl FromStr for Spelling {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut open = Vec::new();
        let is_sound = text.chars().all(|c| match c {
            '(' | '[' => {
                open.push(if c == '(' { ')' } else { ']' });
                true
            }
            ')' | ']' => open.pop() == Some(c),
            _ => is_name_character(c) || " *,.".contains(c),
        });
        if is_sound && open.is_empty() && !text.is_empty() {
            Ok(Self(text.into()))
        } else {
            Err(format!("`{text}` is no C type of names, stars and brackets"))
        }
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
