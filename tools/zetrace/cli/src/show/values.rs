//! How values and calls are written for people.

use std::fmt::{self, Display, Formatter};

use zetrace_format::{Call, Value};

use super::append::{Append, display, has_only, join};

/// A value, much as C would initialise it.
pub(crate) struct Shown<'a>(pub &'a Value<'a>);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        display(f, |out| Style::Full.append_value(out, self.0))
    }
}

/// A call with its arguments, in full.
pub(crate) struct Invocation<'a>(pub &'a Call<'a>);

impl Display for Invocation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        display(f, |out| Style::Full.append_call(out, self.0))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Style<'a> {
    /// Addresses, and every member.
    Full,
    /// Names in place of addresses, and no right `stype` or null `pNext`.
    Brief(&'a dyn Naming),
}

/// What only a reader that follows the calls knows.
pub(crate) trait Naming {
    fn append_address<'o>(&self, out: &'o mut Vec<u8>, address: u64) -> &'o mut Vec<u8>;
    fn has_right_stype(&self, call: &Call<'_>, param: usize) -> bool;
}

impl Style<'_> {
    /// What the call wrote through an argument follows an arrow.
    pub fn append_call<'o>(self, out: &'o mut Vec<u8>, call: &Call<'_>) -> &'o mut Vec<u8> {
        out.printable(call.name());
        if call.function.traits.stands_in {
            return out.text("(...)");
        }
        let (mut places, mut is_first) = (0.., true);
        out.text("(");
        call.for_each_argument(
            #[inline(always)]
            |name, mut before| {
                let place = places.next().unwrap_or_default();
                if !self.shows(name, &before) {
                    return;
                }
                if !std::mem::take(&mut is_first) {
                    out.text(", ");
                }
                out.printable(name);
                let after = call.written(place);
                match before {
                    Value::Address(_) if after.is_some() => {}
                    Value::Address(address) => _ = self.append_address(out.text("="), address),
                    Value::Unsigned(number) => _ = out.text("=").number(number),
                    _ => {
                        self.trim(call, place, &mut before);
                        self.append_value(out.text("="), &before);
                    }
                }
                if let Some(mut after) = after {
                    self.trim(call, place, &mut after);
                    self.append_value(out.text("->"), &after);
                }
            },
        );
        if call.function.traits.is_variadic {
            out.text(if is_first { "..." } else { ", ..." });
        }
        out.text(")")
    }

    pub fn append_value<'o>(self, out: &'o mut Vec<u8>, value: &Value<'_>) -> &'o mut Vec<u8> {
        match value {
            Value::Address(address) => self.append_address(out, *address),
            Value::Unnamed(number) => out.hex(*number),
            Value::Unsigned(number) => out.number(*number),
            Value::Signed(number) => out.number(*number),
            Value::Float(number) => out.shown(format_args!("{number:?}")),
            Value::Name(name) => out.printable(name),
            Value::Flags(set) if set.is_empty() => out.text("0"),
            Value::Flags(set) => join(out, ["", "|", ""], set, |out, flag| self.append_value(out, flag)),
            Value::Text(bytes) => join(out, ["\"", "", "\""], bytes.utf8_chunks(), |out, chunk| {
                let needs_no_escape =
                    |byte| matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'\'' | b'\\');
                if chunk.invalid().is_empty() && has_only(chunk.valid(), needs_no_escape) {
                    return out.text(chunk.valid());
                }
                out.shown(chunk.valid().escape_debug()).shown(chunk.invalid().escape_ascii())
            }),
            Value::Bytes(bytes) => out.text("<").hex_bytes(bytes).text(">"),
            Value::List(items) => {
                join(out, ["[", ", ", "]"], items, |out, item| self.append_value(out, item))
            }
            Value::Struct(members) => {
                let shown = members.iter().filter(|(name, value)| self.shows(name, value));
                join(out, ["{", ", ", "}"], shown, |out, (name, value)| {
                    self.append_value(out.printable(name).text("="), value)
                })
            }
            Value::Cut(start) => self.append_value(out, start).text("..."),
        }
    }

    #[inline]
    fn shows(self, name: &str, value: &Value<'_>) -> bool {
        matches!(self, Self::Full) || !matches!(value, Value::Address(0)) || name != "pNext"
    }

    fn append_address(self, out: &mut Vec<u8>, address: u64) -> &mut Vec<u8> {
        if address == 0 {
            return out.text("NULL");
        }
        match self {
            Self::Full => out.hex(address),
            Self::Brief(naming) => naming.append_address(out, address),
        }
    }

    /// Takes the `stype` out of a parameter's structs, if it is the right one.
    #[inline]
    fn trim(self, call: &Call<'_>, param: usize, value: &mut Value<'_>) {
        if matches!(value, Value::List(_) | Value::Struct(_))
            && matches!(self, Self::Brief(naming) if naming.has_right_stype(call, param))
        {
            let items =
                if let Value::List(items) = value { &mut items[..] } else { std::slice::from_mut(value) };
            for item in items {
                if let Value::Struct(members) = item {
                    members.retain(|(name, _)| *name != "stype");
                }
            }
        }
    }
}
