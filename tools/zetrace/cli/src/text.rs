//! How things are written for people.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter, Write as _};
use std::io::{self, Write as _};

use zetrace_format::note::Command;
use zetrace_format::{Call, Process, Trace, Value, decode};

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

/// Names commands. Demangling is slow, so each kernel's name is remembered.
#[derive(Default)]
pub(crate) struct Names(std::collections::HashMap<Vec<u8>, String>);

impl Names {
    pub fn of(&mut self, command: Command<'_>) -> Cow<'_, str> {
        match command {
            Command::Kernel { name, .. } => {
                if !self.0.contains_key(name) {
                    self.0.insert(name.to_vec(), demangle(name).unwrap_or_else(|| decode(name).into_owned()));
                }
                Cow::Borrowed(&self.0[name])
            }
            Command::Copy { from, to, .. } => format!("copy {from} to {to}").into(),
            Command::Fill { to, .. } => format!("fill {to}").into(),
        }
    }
}

fn demangle(name: &[u8]) -> Option<String> {
    /// A short name can refer back to its own parts until it is gigabytes long.
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if self.0.len() > 1 << 16 { Err(fmt::Error) } else { self.0.write_str(text) }
        }
    }
    // Without the prefix, a kernel called `f` would be read as the type `float`.
    let symbol = cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with(b"_Z"))?).ok()?;
    let mut text = Bounded(String::new());
    symbol.structured_demangle(&mut text, &cpp_demangle::DemangleOptions::new()).ok()?;
    // SYCL names a kernel after the type that stands for it.
    Some(text.0.strip_prefix("typeinfo name for ").unwrap_or(&text.0).to_owned())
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

/// A value, much as C would initialise it.
pub(crate) struct Shown<'a>(pub &'a Value<'a>);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Address(0) => f.write_str("NULL"),
            Value::Address(number) | Value::Unnamed(number) => write!(f, "{number:#x}"),
            Value::Unsigned(number) => number.fmt(f),
            Value::Signed(number) => number.fmt(f),
            Value::Float(number) => write!(f, "{number:?}"),
            Value::Name(name) => Printable(name).fmt(f),
            Value::Flags(set) if set.is_empty() => f.write_str("0"),
            Value::Flags(set) => join(f, ["", "|", ""], set, |f, flag| Shown(flag).fmt(f)),
            Value::Text(bytes) => join(f, ["\"", "", "\""], bytes.utf8_chunks(), |f, chunk| {
                write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())
            }),
            Value::Bytes(bytes) => join(f, ["<", "", ">"], *bytes, |f, byte| write!(f, "{byte:02x}")),
            Value::List(items) => join(f, ["[", ", ", "]"], items, |f, item| Shown(item).fmt(f)),
            Value::Struct(members) => join(f, ["{", ", ", "}"], members, |f, (name, value)| {
                write!(f, "{}={}", Printable(name), Shown(value))
            }),
            Value::Cut(start) => write!(f, "{}...", Shown(start)),
        }
    }
}

/// A call with its arguments. What it wrote through one follows an arrow.
pub(crate) struct Invocation<'a>(pub &'a Call<'a>);

impl Display for Invocation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let outputs = self.0.outputs();
        Printable(self.0.name()).fmt(f)?;
        if self.0.function.traits.stands_in {
            return f.write_str("(...)");
        }
        join(f, ["(", ", ", ")"], self.0.arguments(), |f, (name, before)| {
            Printable(name).fmt(f)?;
            let after = outputs.iter().find(|(written, _)| *written == name);
            if after.is_none() || !matches!(before, Value::Address(_)) {
                write!(f, "={}", Shown(&before))?;
            }
            after.map_or(Ok(()), |(_, after)| write!(f, "->{}", Shown(after)))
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

    fn name(name: &[u8]) -> String {
        Names::default().of(Command::Kernel { name, groups: None }).into_owned()
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(name(b"_ZN4math5saxpyEPfi"), "math::saxpy(float*, int)");
        assert_eq!(name(b"_ZTSN4math3AddIfEE"), "math::Add<float>");
        assert_eq!(name(b"f"), "f");
        assert_eq!(name(b"_Z"), "_Z");
    }

    #[test]
    fn hostile_names_stay_text() {
        let hostile = name(b"a\"\\\n\x1b[2J\xff\xe2\x80\xae\xc3\xa9");
        assert_eq!(Printable(&hostile).to_string(), r#"a"\\n\u{1b}[2J\xff\u{202e}é"#);
    }

    #[test]
    fn spans_change_unit() {
        let shown = [999, 1_000, 12_345_678, 61_000_000_000].map(|time| Nanoseconds(time).to_string());
        assert_eq!(shown, ["999 ns", "1.00 us", "12.34 ms", "61.00 s"]);
    }
}
