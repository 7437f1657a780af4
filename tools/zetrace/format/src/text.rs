//! Bytes that are usually text.

use std::borrow::Cow;

/// The bytes as text, with `\xNN` for each that is not UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let escaped = || {
        bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect()
    };
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(escaped()), Cow::Borrowed)
}
