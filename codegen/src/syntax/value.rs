//! Constant expressions, as far as the spec uses them.

use std::fmt;
use std::str::FromStr;

use super::{Ident, Version};

/// Decimal, hex, `~`, `-`, `<NS>_BIT(n)` and `<NS>_MAKE_VERSION(a, b)`, in any parentheses.
pub(crate) fn integer(text: &str) -> Option<i128> {
    const LONGEST: usize = 100;
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST)?;
    if let Some(rest) = text.strip_prefix('~') {
        let ones =
            if rest.to_ascii_uppercase().contains('L') { u64::MAX.into() } else { i128::from(u32::MAX) };
        return Some(integer(rest)? ^ ones);
    }
    if let Some(rest) = text.strip_prefix('-') {
        return Some(-integer(rest)?);
    }
    if let Some((name, arguments)) = text.strip_suffix(')').and_then(|call| call.split_once('(')) {
        let small = |text| u16::try_from(integer(text)?).ok();
        return match name.trim() {
            "" => integer(arguments),
            name if name.ends_with("_BIT") => Some(1u64.checked_shl(small(arguments)?.into())?.into()),
            name if name.ends_with("_MAKE_VERSION") => {
                let (major, minor) = arguments.split_once(',')?;
                Some(Version { major: small(major)?, minor: small(minor)? }.packed().into())
            }
            _ => None,
        };
    }
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
    let (digits, radix) = match digits.strip_prefix("0x") {
        Some(hex) => (hex, 16),
        None if digits.starts_with('0') => (&*digits, 8),
        None => (&*digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(i128::from)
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
            "UINT32_MAX" => Self::Number(u32::MAX.into()),
            "UINT64_MAX" => Self::Number(u64::MAX.into()),
            _ => integer(text)
                .map_or_else(|| text.parse().map(Self::Name), |number| Ok(Self::Number(number)))?,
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

#[cfg(test)]
mod tests {
    use super::integer;

    #[test]
    fn integers_have_their_c_values() {
        for (text, value) in [
            ("7", 7),
            ("0", 0),
            ("010", 8),
            ("0x7800000A", 0x7800_000a),
            ("-30", -30),
            ("ZE_BIT(31)", 1 << 31),
            ("ZE_MAKE_VERSION( 1, 10 )", 0x1_000a),
            ("(~(0ULL))", u64::MAX.into()),
            ("~0u", u32::MAX.into()),
        ] {
            assert_eq!(integer(text), Some(value), "{text}");
        }
        for text in ["", "1.5", "ZE_BIT(64)", "1 + 1", "exit(1)"] {
            assert_eq!(integer(text), None, "{text}");
        }
    }
}
