//! The spec's small languages. Each type here can only hold what is safe to
//! write into Rust or C, which is how spec text is kept from becoming code.

mod ctype;
mod expression;
mod ident;
mod notes;
mod placing;
mod value;
mod version;

pub(crate) use ctype::{AnswerType, Base, CType, DataModel, Primitive};
pub(crate) use expression::{Macros, evaluate, integer};
pub(crate) use ident::{FileName, Ident, is_name_character};
#[cfg(feature = "cli")]
pub(crate) use notes::Range;
pub(crate) use notes::{Contents, Count, Direction, Notes, OnlyNotes};
pub(crate) use placing::{Bits, Placing, Spelling};
pub(crate) use value::{Value, c_string, string};
pub use version::Version;

/// Stores a type in locks and manifests as its text, through `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::syntax::Parse(std::marker::PhantomData))
            }
        }
    )*};
}

pub(crate) use serde_as_text;

serde_as_text!(AnswerType, CType, FileName, Ident, OnlyNotes, Spelling, Value, Version);

/// Parses inside the visitor, so that the format's reader knows where a fault is.
pub(crate) struct Parse<T>(pub std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err = String>> serde::de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("text in quotes")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}
