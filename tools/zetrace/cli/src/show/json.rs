//! How values are written in JSON.

use serde::{Serialize, Serializer};
use zetrace_format::{Value, decode};

use super::append::{Append, has_only};
use super::values::Shown;

pub(crate) struct Json<'a>(pub &'a Value<'a>);

/// Named values, as an object in their own order.
pub(crate) struct Object<'a>(pub &'a [(&'a str, Value<'a>)]);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Address(0) => serializer.serialize_none(),
            Value::Unsigned(number) | Value::Unnamed(number) => serializer.serialize_u64(*number),
            Value::Signed(number) => serializer.serialize_i64(*number),
            Value::Float(number) if number.is_finite() => serializer.serialize_f64(*number),
            Value::Address(_) | Value::Float(_) | Value::Bytes(_) => serializer.collect_str(&Shown(self.0)),
            Value::Name(name) => serializer.serialize_str(name),
            Value::Text(bytes) => serializer.serialize_str(&decode(bytes)),
            Value::Flags(items) | Value::List(items) => serializer.collect_seq(items.iter().map(Json)),
            Value::Struct(members) => Object(members).serialize(serializer),
            Value::Cut(start) => serializer.collect_map([("cut", Json(start))]),
        }
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, Json(value))))
    }
}

/// As [`Object`] is serialised, with a shorter way for the values that most calls have.
pub(crate) fn append_object(out: &mut Vec<u8>, members: &[(&str, Value<'_>)]) {
    out.text("{");
    for (index, (name, value)) in members.iter().enumerate() {
        append_string(if index > 0 { out.text(",") } else { out }, name);
        out.text(":");
        match value {
            Value::Address(address @ 1..) => _ = out.text("\"").hex(*address).text("\""),
            Value::Name(name) => append_string(out, name),
            Value::Struct(members) => append_object(out, members),
            _ => append_serialised(out, &Json(value)),
        }
    }
    out.text("}");
}

#[inline]
pub(crate) fn append_string(out: &mut Vec<u8>, text: &str) {
    if has_only(text, |byte| (byte >= b' ') & (byte != b'"') & (byte != b'\\')) {
        out.text("\"").text(text).text("\"");
    } else {
        append_serialised(out, text);
    }
}

fn append_serialised(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    // A vector takes all that it is given, and all keys are strings.
    _ = serde_json::to_writer(out, value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_gives_the_same_bytes() {
        let odd = "a\"b\\c\n\u{7f}\u{e9}";
        let inner =
            vec![(odd, Value::Name(odd)), ("null", Value::Address(0)), ("none", Value::Struct(Vec::new()))];
        let members =
            [("at", Value::Address(0xbeef)), ("in", Value::Struct(inner)), ("n", Value::Signed(-1))];
        let mut short = Vec::new();
        append_object(&mut short, &members);
        assert_eq!(String::from_utf8(short).unwrap(), serde_json::to_string(&Object(&members)).unwrap());
    }
}
