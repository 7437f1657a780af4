//! Builds text piece by piece. For a log's millions of lines, `write!` would take most of the time.

use std::fmt::{self, Display, Formatter, Write as _};
use std::io::Write;

/// Text in which nothing can steer a terminal or break a line.
pub(crate) struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if is_plain(self.0) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\'' | '\\' => f.write_char(letter),
            _ => letter.escape_debug().fmt(f),
        })
    }
}

/// Whether the text is ASCII without control characters.
#[inline]
pub(crate) fn is_plain(text: &str) -> bool {
    has_only(text, |byte| matches!(byte, b' '..=b'~'))
}

/// Tests eight bytes at a time, and with no early exit among those, so that the compiler uses vector instructions.
#[inline(always)]
pub(crate) fn has_only(text: &str, is_allowed: impl Fn(u8) -> bool) -> bool {
    let check = |block: &[u8; 8]| block.iter().fold(true, |all, &byte| all & is_allowed(byte));
    match text.as_bytes().last_chunk() {
        Some(last) => check(last) && text.as_bytes().as_chunks().0.iter().all(check),
        None => text.bytes().all(&is_allowed),
    }
}

/// For a `Display` that shares its code with such text.
pub(crate) fn display(
    f: &mut Formatter<'_>,
    append: impl FnOnce(&mut Vec<u8>) -> &mut Vec<u8>,
) -> fmt::Result {
    f.write_str(&text_of(append))
}

pub(crate) fn text_of(append: impl FnOnce(&mut Vec<u8>) -> &mut Vec<u8>) -> String {
    String::from_utf8_lossy(append(&mut Vec::new())).into_owned()
}

#[inline(always)]
pub(crate) fn join<'o, T>(
    out: &'o mut Vec<u8>,
    [open, between, close]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    mut append: impl FnMut(&mut Vec<u8>, T) -> &mut Vec<u8>,
) -> &'o mut Vec<u8> {
    out.text(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.text(between);
        }
        append(out, item);
    }
    out.text(close)
}

pub(crate) trait Append {
    fn text(&mut self, text: &str) -> &mut Self;
    /// For text that comes from a trace.
    fn printable(&mut self, text: &str) -> &mut Self;
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self;
    /// The last `N` decimal digits, and no more than nine.
    fn digits<const N: usize>(&mut self, number: u64) -> &mut Self;
    /// With `0x`.
    fn hex(&mut self, number: u64) -> &mut Self;
    /// Two digits for each.
    fn hex_bytes(&mut self, bytes: &[u8]) -> &mut Self;
    /// The slow way, for anything else.
    fn shown(&mut self, value: impl Display) -> &mut Self;
}

impl Append for Vec<u8> {
    #[inline(always)]
    fn text(&mut self, text: &str) -> &mut Self {
        self.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    fn printable(&mut self, text: &str) -> &mut Self {
        if is_plain(text) { self.text(text) } else { self.shown(Printable(text)) }
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn digits<const N: usize>(&mut self, number: u64) -> &mut Self {
        let (mut number, mut digits) = ((number % 10u64.pow(N as u32)) as u32, [0; N]);
        for digit in digits.iter_mut().rev() {
            (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
        }
        self.extend_from_slice(&digits);
        self
    }

    fn hex(&mut self, number: u64) -> &mut Self {
        let count = (number | 1).ilog2() / 4 + 1;
        let (first, end) = (number << (64 - 4 * count), self.text("0x").len() + count as usize);
        self.hex_bytes(&first.to_be_bytes()).truncate(end);
        self
    }

    #[inline(always)]
    fn hex_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        self.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
        self
    }

    #[inline(never)]
    fn shown(&mut self, value: impl Display) -> &mut Self {
        // A vector takes all that it is given.
        _ = write!(self, "{value}");
        self
    }
}

#[cfg(test)]
mod tests {
    use super::{Append, is_plain};

    #[test]
    fn an_odd_byte_is_found_in_any_place() {
        for length in 1..40 {
            assert!(is_plain(&"a".repeat(length)));
            for place in 0..length {
                assert!(!is_plain(&format!("{}\x1b{}", "a".repeat(place), "a".repeat(length - place - 1))));
            }
        }
    }

    #[test]
    fn numbers_are_as_the_standard_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(3);
        for number in (0..1000).map(|_| random.u64(..) >> random.u32(..64)).chain([0, u64::MAX]) {
            let mut text = Vec::new();
            text.hex(number).text(" ").digits::<6>(number);
            assert_eq!(text, format!("{number:#x} {:06}", number % 1_000_000).as_bytes());
        }
    }
}
