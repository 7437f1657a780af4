//! C's integer constant expressions, with C's types: `~0` is -1, and `-1U` is 4294967295.

use std::collections::HashMap;

use super::{Primitive, Version, is_name_character};

/// After macros are expanded. It also ends a macro that leads back to itself.
const MOST_TOKENS: usize = 400;

/// The text that each known name stands for.
pub(crate) type Macros = HashMap<String, String>;

/// Of `<stdint.h>` and `<limits.h>`.
const STANDARD: &[(&str, &str)] = &[
    ("INT32_MAX", "0x7fffffff"),
    ("INT32_MIN", "(-0x7fffffff - 1)"),
    ("INT64_MAX", "0x7fffffffffffffff"),
    ("INT64_MIN", "(-0x7fffffffffffffff - 1)"),
    ("INT_MAX", "INT32_MAX"),
    ("INT_MIN", "INT32_MIN"),
    ("SIZE_MAX", "UINT64_MAX"),
    ("UINT16_MAX", "0xffff"),
    ("UINT32_MAX", "0xffffffff"),
    ("UINT64_MAX", "0xffffffffffffffff"),
    ("UINT8_MAX", "0xff"),
    ("UINT_MAX", "UINT32_MAX"),
];

/// From the loosest to the tightest.
const BINARY: &[&[&str]] = &[&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// An expression that names no macro.
pub(crate) fn integer(text: &str) -> Option<i128> {
    evaluate(text, &Macros::new())
}

/// Also knows `<NS>_BIT(n)` and `<NS>_MAKE_VERSION(a, b)`. `None` if the value is no integer, or undefined.
pub(crate) fn evaluate(text: &str, macros: &Macros) -> Option<i128> {
    let (mut tokens, mut budget) = (Vec::new(), MOST_TOKENS);
    expand(text, macros, &mut tokens, &mut budget)?;
    let mut parser = Parser(&tokens);
    let result = parser.binary(0)?;
    if parser.0.is_empty() { Some(result.value) } else { None }
}

fn expand<'a>(
    text: &'a str,
    macros: &'a Macros,
    tokens: &mut Vec<&'a str>,
    budget: &mut usize,
) -> Option<()> {
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' => 3,
            '<' | '>' => 2,
            _ if is_name_character(first) => rest.find(|c| !is_name_character(c)).unwrap_or(rest.len()),
            _ => 1,
        };
        let (token, after) = rest.split_at_checked(length)?;
        *budget = budget.checked_sub(1)?;
        let standard = STANDARD.iter().find(|(name, _)| *name == token).map(|(_, text)| *text);
        match macros.get(token).map(String::as_str).or(standard) {
            Some(replacement) => expand(replacement, macros, tokens, budget)?,
            None => tokens.push(token),
        }
        rest = after.trim_start();
    }
    Some(())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    /// What gcc gives a decimal number that is too large for `long`.
    Wide,
}

impl Rank {
    fn bits(self) -> u32 {
        match self {
            Self::Int | Self::Unsigned => 32,
            Self::Long | Self::UnsignedLong => 64,
            Self::Wide => 66,
        }
    }

    fn is_signed(self) -> bool {
        !matches!(self, Self::Unsigned | Self::UnsignedLong)
    }

    fn wrap(self, value: i128) -> Number {
        Number { value: truncate(value, self.bits(), self.is_signed()), rank: self }
    }

    /// The first of `ranks` that holds the value.
    fn first_for(value: i128, ranks: impl IntoIterator<Item = Self>) -> Option<Number> {
        ranks.into_iter().map(|rank| rank.wrap(value)).find(|number| number.value == value)
    }
}

fn truncate(value: i128, bits: u32, is_signed: bool) -> i128 {
    let unused = 128 - bits;
    if is_signed { (value << unused) >> unused } else { value & ((1 << bits) - 1) }
}

#[derive(Clone, Copy)]
struct Number {
    value: i128,
    rank: Rank,
}

impl Number {
    fn literal(token: &str) -> Option<Self> {
        if let [b'\'', character, b'\''] = token.as_bytes() {
            return Some(Rank::Int.wrap((*character).into()));
        }
        let token = token.to_ascii_lowercase();
        let (digits, suffix) = token.split_at(token.trim_end_matches(['u', 'l']).len());
        let (digits, radix) = match digits.split_at_checked(2) {
            Some(("0x", hex)) => (hex, 16),
            Some(("0b", binary)) => (binary, 2),
            _ if digits.starts_with('0') => (digits, 8),
            _ => (digits, 10),
        };
        let mut ranks = vec![Rank::Int, Rank::Unsigned, Rank::Long, Rank::UnsignedLong, Rank::Wide];
        if suffix.contains('l') {
            ranks.retain(|rank| rank.bits() > 32);
        }
        if suffix.contains('u') {
            ranks.retain(|rank| !rank.is_signed());
        } else if radix == 10 {
            ranks.retain(|rank| rank.is_signed());
        }
        Rank::first_for(u64::from_str_radix(digits, radix).ok()?.into(), ranks)
    }

    fn apply(self, operator: &str, right: Self) -> Option<Self> {
        if let "<<" | ">>" = operator {
            let count = u32::try_from(right.value).ok().filter(|&count| count < self.rank.bits())?;
            return Some(self.rank.wrap(if operator == "<<" {
                self.value << count
            } else {
                self.value >> count
            }));
        }
        let rank = self.rank.max(right.rank);
        let (left, right) = (rank.wrap(self.value).value, rank.wrap(right.value).value);
        Some(rank.wrap(match operator {
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "+" => left + right,
            "-" => left - right,
            "*" => left.wrapping_mul(right),
            "/" => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        }))
    }
}

/// The tokens that are left.
struct Parser<'a>(&'a [&'a str]);

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.0.split_off_first().copied()
    }

    fn binary(&mut self, level: usize) -> Option<Number> {
        let mut left = self.unary()?;
        while let Some(&operator) = self.0.first()
            && let Some(tightness) = BINARY.iter().position(|operators| operators.contains(&operator))
            && tightness >= level
        {
            self.next();
            left = left.apply(operator, self.binary(tightness + 1)?)?;
        }
        Some(left)
    }

    fn until(&mut self, end: &str) -> Option<Number> {
        let number = self.binary(0)?;
        if self.next()? == end { Some(number) } else { None }
    }

    fn unary(&mut self) -> Option<Number> {
        match self.next()? {
            "+" => self.unary(),
            "-" => self.unary().map(|number| number.rank.wrap(-number.value)),
            "~" => self.unary().map(|number| number.rank.wrap(!number.value)),
            "(" => self.cast_or_group(),
            name if self.0.first() == Some(&"(") => self.call(name),
            token => Number::literal(token),
        }
    }

    fn cast_or_group(&mut self) -> Option<Number> {
        let close = self.0.iter().position(|&token| token == ")")?;
        let Some(Primitive::Integer { size, signed, .. }) = Primitive::spelled(&self.0[..close]) else {
            return self.until(")");
        };
        self.0 = &self.0[close + 1..];
        let rank = match (size, signed) {
            (8, true) => Rank::Long,
            (8, false) => Rank::UnsignedLong,
            (4, false) => Rank::Unsigned,
            _ => Rank::Int,
        };
        Some(rank.wrap(truncate(self.unary()?.value, 8 * u32::from(size), signed)))
    }

    /// The spec's two macros give bit patterns, which are never negative.
    fn call(&mut self, name: &str) -> Option<Number> {
        self.next();
        let value = if name.ends_with("_BIT") {
            1u64.checked_shl(self.until(")")?.value.try_into().ok()?)?
        } else if name.ends_with("_MAKE_VERSION") {
            let (major, minor) = (self.until(",")?.value, self.until(")")?.value);
            Version { major: major.try_into().ok()?, minor: minor.try_into().ok()? }.packed().into()
        } else {
            return None;
        };
        Rank::first_for(value.into(), [Rank::Int, Rank::Unsigned, Rank::UnsignedLong])
    }
}
