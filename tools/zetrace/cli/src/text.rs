//! How things are written for people.

use std::fmt::{self, Display, Formatter, Write as _};
use std::io::{self, Write as _};

use zetrace_format::{Call, Process, Trace, Value};

use crate::model::{Effect, Model};

/// Prints a line on standard error, which may well be closed.
pub(crate) fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "zetrace: {}", Printable(&message.to_string()));
}

/// Text in which nothing can steer a terminal or break a line.
pub(crate) struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\'' | '\\' => f.write_char(letter),
            _ => letter.escape_debug().fmt(f),
        })
    }
}

/// A short name for each process, with what tells it from the others.
pub(crate) fn labels(trace: &Trace) -> Vec<String> {
    let one_host = trace.processes.windows(2).all(|pair| pair[0].host == pair[1].host);
    let label = |process: &Process| {
        let host = if one_host { String::new() } else { format!("{}:", Printable(&process.host)) };
        let rank = process.rank.map(|rank| format!("rank{rank}:")).unwrap_or_default();
        format!("{host}{rank}{}", process.pid)
    };
    trace.processes.iter().map(label).collect()
}

/// Nanoseconds, in the unit that suits them.
pub(crate) struct Nanoseconds(pub u64);

impl Display for Nanoseconds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.0 {
            ..1_000 => return write!(f, "{} ns", self.0),
            1_000..1_000_000 => (1_000, "us"),
            1_000_000..1_000_000_000 => (1_000_000, "ms"),
            _ => (1_000_000_000, "s"),
        };
        write!(f, "{}.{:02} {unit}", self.0 / scale, self.0 % scale * 100 / scale)
    }
}

/// For a report that has no tables.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// Seconds since the trace began, as the log has them.
pub(crate) struct Elapsed(pub u64);

impl Display for Elapsed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = f.width().map_or(0, |width| width.saturating_sub(7));
        write!(f, "{:>width$}.{:06}", self.0 / 1_000_000_000, self.0 % 1_000_000_000 / 1_000)
    }
}

/// A number with its noun. `plural` is what the noun gains.
pub(crate) fn counted(count: u64, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// A value, much as C would initialise it.
pub(crate) struct Shown<'a>(pub &'a Value<'a>);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Style::Full.write(f, self.0)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Style<'a> {
    /// Addresses, and every member.
    Full,
    /// Names in place of addresses, and no right `stype` or null `pNext`.
    Brief(&'a Model, &'a Effect),
}

impl Style<'_> {
    pub fn write(self, f: &mut Formatter<'_>, value: &Value<'_>) -> fmt::Result {
        match value {
            Value::Address(0) => f.write_str("NULL"),
            Value::Address(address) => self.write_address(f, *address),
            Value::Unnamed(number) => write!(f, "{number:#x}"),
            Value::Unsigned(number) => write!(f, "{number}"),
            Value::Signed(number) => write!(f, "{number}"),
            Value::Float(number) => write!(f, "{number:?}"),
            Value::Name(name) => Printable(name).fmt(f),
            Value::Flags(set) if set.is_empty() => f.write_str("0"),
            Value::Flags(set) => join(f, ["", "|", ""], set, |f, flag| self.write(f, flag)),
            Value::Text(bytes) => join(f, ["\"", "", "\""], bytes.utf8_chunks(), |f, chunk| {
                write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())
            }),
            Value::Bytes(bytes) => join(f, ["<", "", ">"], *bytes, |f, byte| write!(f, "{byte:02x}")),
            Value::List(items) => join(f, ["[", ", ", "]"], items, |f, item| self.write(f, item)),
            Value::Struct(members) => join(
                f,
                ["{", ", ", "}"],
                members.iter().filter(|member| self.shows(member)),
                |f, (name, value)| {
                    write!(f, "{}=", Printable(name))?;
                    self.write(f, value)
                },
            ),
            Value::Cut(start) => self.write(f, start).and_then(|()| f.write_str("...")),
        }
    }

    fn shows(self, member: &(&str, Value<'_>)) -> bool {
        matches!(self, Self::Full) || *member != ("pNext", Value::Address(0))
    }

    /// An object's address is shown once, where the object is new.
    fn write_address(self, f: &mut Formatter<'_>, address: u64) -> fmt::Result {
        let Self::Brief(model, effect) = self else { return write!(f, "{address:#x}") };
        if let Some(object) = effect.made.iter().find(|object| object.address == address) {
            return write!(f, "{object}@{address:#x}");
        }
        let given = effect.used.iter().find(|object| object.address == address);
        let mut live =
            [model.objects.handle(address), model.objects.allocation(address)].into_iter().flatten();
        match given.or_else(|| live.find(|object| !object.is_released())) {
            Some(object) if object.address == address => write!(f, "{object}"),
            Some(object) => write!(f, "{object}+{}", address - object.address),
            None => write!(f, "{address:#x}"),
        }
    }

    /// Takes the `stype` out of a parameter's structs, if it is the right one.
    fn trim(self, call: &Call<'_>, param: &str, value: &mut Value<'_>) {
        let Self::Brief(Model { api, .. }, _) = self else { return };
        let mut structs = api.roles[call.function_index].structs.iter();
        if structs.any(|it| {
            call.function.params[it.param].name == param && it.wrong_stype(&api.schema, call).is_none()
        }) {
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

/// A call with its arguments. What it wrote through one follows an arrow.
pub(crate) struct Invocation<'a>(pub &'a Call<'a>, pub Style<'a>);

impl<'a> Invocation<'a> {
    pub fn plain(call: &'a Call<'a>) -> Self {
        Self(call, Style::Full)
    }
}

impl Display for Invocation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Self(call, style), mut outputs) = (self, self.0.outputs());
        Printable(call.name()).fmt(f)?;
        if call.function.traits.stands_in {
            return f.write_str("(...)");
        }
        let arguments = call.arguments().into_iter().filter(|argument| style.shows(argument));
        join(f, ["(", ", ", ")"], arguments, |f, (name, mut before)| {
            Printable(name).fmt(f)?;
            let after = outputs.iter_mut().find(|(written, _)| *written == name);
            if after.is_none() || !matches!(before, Value::Address(_)) {
                style.trim(call, name, &mut before);
                f.write_str("=")?;
                style.write(f, &before)?;
            }
            let Some((_, after)) = after else { return Ok(()) };
            style.trim(call, name, after);
            f.write_str("->")?;
            style.write(f, after)
        })
    }
}

fn join<T>(
    f: &mut Formatter<'_>,
    [open, between, close]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    mut show: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index > 0 { between } else { "" })?;
        show(f, item)?;
    }
    f.write_str(close)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_change_unit() {
        let shown = [999, 1_000, 12_345_678, 61_000_000_000].map(|time| Nanoseconds(time).to_string());
        assert_eq!(shown, ["999 ns", "1.00 us", "12.34 ms", "61.00 s"]);
    }
}
