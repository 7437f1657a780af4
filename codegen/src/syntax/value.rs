//! The values that stand in a spec or a manifest.

use std::fmt;
use std::str::FromStr;

use super::{Ident, integer};

/// The value of one C string literal, or of several in a row. `None` if that is no UTF-8 without a NUL.
pub(crate) fn string(literal: &str) -> Option<String> {
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?;
    let mut bytes = Vec::new();
    while let Some((plain, special)) = rest.find(['\\', '"']).map(|at| rest.split_at(at)) {
        bytes.extend(plain.bytes());
        rest = &special[1..];
        if special.starts_with('\\') {
            bytes.push(escape(&mut rest)?);
        } else if let Some(next_literal) = rest.trim_start().strip_prefix('"') {
            rest = next_literal;
        } else {
            bytes.push(b'"');
        }
    }
    bytes.extend(rest.bytes());
    if bytes.contains(&0) { None } else { String::from_utf8(bytes).ok() }
}

/// The reverse of [`string`].
pub(crate) fn c_string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b" _-.".contains(&byte) {
            literal.push(byte.into());
        } else {
            literal += &format!("\\{byte:03o}");
        }
    }
    literal + "\""
}

/// Takes what follows a backslash.
fn escape(rest: &mut &str) -> Option<u8> {
    let (digits, radix, most) = match rest.strip_prefix('x') {
        Some(hex) => (hex, 16, usize::MAX),
        None => (*rest, 8, 3),
    };
    let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    if count > 0 {
        *rest = &digits[count..];
        return u8::from_str_radix(&digits[..count], radix).ok();
    }
    let place = "abfnrtv\\'\"?".find(rest.chars().next()?)?;
    *rest = &rest[1..];
    Some(b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[place])
}

/// What a function returns in some case: a number, or an enumerator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Number(i128),
    Name(Ident),
}

impl FromStr for Value {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text {
            "nullptr" | "NULL" | "false" => Self::Number(0),
            "true" => Self::Number(1),
            _ => match integer(text) {
                Some(number) => Self::Number(number),
                None => Self::Name(text.parse()?),
            },
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
