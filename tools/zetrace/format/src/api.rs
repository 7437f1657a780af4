//! The APIs that zetrace is built with: one for each layer in `generated/`.

use crate::schema::Schema;

/// An API that `--api` names.
#[derive(Debug)]
pub struct Api {
    /// As `--api` and its schema have it.
    pub name: &'static str,
    /// For people.
    pub title: &'static str,
    /// Of its schema.
    pub fingerprint: &'static str,
    /// How the names of the libraries that implement it start.
    pub libraries: &'static [&'static str],
    /// The text of its `layer.json`.
    pub layer: &'static str,
    json: &'static [u8],
    /// Its schema, as a file stores it.
    pub packed: &'static [u8],
}

/// Level Zero is the first.
pub static BUILT_IN: &[Api] = &include!(concat!(env!("OUT_DIR"), "/apis.rs"));

impl Api {
    /// The API of the files that name none.
    pub fn level_zero() -> &'static Self {
        &BUILT_IN[0]
    }

    /// By its short name.
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|api| api.name == name)
    }

    /// Parses its schema anew.
    pub fn schema(&self) -> Schema {
        Schema::parse(self.json, |_| None).expect("the build has written it")
    }
}

/// Parses a stored schema. One from before there were meanings borrows those of the built-in API of its name.
pub fn parse_schema(json: &[u8]) -> serde_json::Result<Schema> {
    Schema::parse(json, |name| Api::named(name).map(Api::schema))
}
