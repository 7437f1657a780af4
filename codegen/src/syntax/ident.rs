//! Names that are safe to write anywhere.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

const LONGEST: usize = 200;

/// A C identifier.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ident(String);

impl Ident {
    /// A name that the generator put together from other identifiers.
    pub fn derived(name: String) -> Self {
        debug_assert!(is_identifier(&name), "{name}");
        Self(name)
    }
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_character)
}

impl FromStr for Ident {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !is_identifier(text) {
            Err(format!(
                "`{text}` is not an identifier: use ASCII letters, digits and `_`, and no digit first"
            ))
        } else if text.len() > LONGEST {
            Err(format!("a name is longer than the limit of {LONGEST} characters"))
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl Deref for Ident {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Ident {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The name of a crate, library, header, tag or the like: it needs no quoting in Rust, C, TOML or a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileName(String);

impl FromStr for FileName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-./+".contains(c);
        match text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(plain) {
            true => Ok(Self(text.to_owned())),
            false => {
                Err(format!("`{text}` must start with a letter or digit, and hold only those and `_-./+`"))
            }
        }
    }
}

impl Deref for FileName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
