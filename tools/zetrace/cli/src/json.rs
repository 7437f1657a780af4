//! How values are written in JSON.

use serde::{Serialize, Serializer};
use zetrace_format::{Value, decode};

use crate::text::Shown;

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
