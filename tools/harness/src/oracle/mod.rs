//! Facts from upstream's C headers, and test code written from them alone.
//! Nothing here may use the generator, which is held to these facts.

mod c;
mod rust;

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::{pinned, root};

/// One release's ABI. Types are spelled as in C, such as `const void**` and `char[256]`.
#[derive(Deserialize)]
pub struct Oracle {
    /// The manifest's `lock-fingerprint` when this was measured.
    pin: String,
    /// Without table getters and callback setters.
    pub functions: BTreeMap<String, Signature>,
    /// Function pointer types, without those of table slots.
    pub callbacks: BTreeMap<String, Signature>,
    /// Structs and unions.
    pub structs: BTreeMap<String, Record>,
    /// Each enum's enumerators.
    pub enums: BTreeMap<String, Vec<(String, u32)>>,
    /// Handles, flag words and aliases.
    pub typedefs: BTreeMap<String, String>,
    /// By the name of the getter.
    pub tables: BTreeMap<String, Table>,
    /// From each of upstream's callback setters to its function.
    pub register_callbacks: BTreeMap<String, String>,
}

/// A function's type.
#[derive(Deserialize)]
pub struct Signature {
    ret: String,
    params: Vec<Param>,
}

#[derive(Deserialize)]
struct Param {
    r#type: String,
}

/// A struct's or a union's layout.
#[derive(Deserialize)]
pub struct Record {
    kind: String,
    size: usize,
    align: usize,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    r#type: String,
    offset: usize,
}

/// A table of function pointers.
#[derive(Deserialize)]
pub struct Table {
    r#struct: String,
    /// In the order of the struct's fields.
    pub slots: Vec<Slot>,
}

/// One place in a table.
#[derive(Deserialize)]
pub struct Slot {
    /// The field's name.
    pub name: String,
    /// The function that belongs there.
    pub function: String,
    since: Option<String>,
}

impl Slot {
    /// The first minor version whose table has this slot.
    pub fn since(&self) -> u32 {
        let minor = |since: &str| since.strip_prefix("1.")?.parse().ok();
        self.since.as_deref().map_or(Some(0), minor).expect("a version is 1.x")
    }
}

impl Oracle {
    /// The newest release whose headers were measured.
    pub fn pinned() -> Self {
        Self::read("level-zero")
    }

    /// An older release, such as `1.4.8`.
    pub fn of_release(release: &str) -> Self {
        Self::read(&format!("level-zero-{release}"))
    }

    /// Whether the spec is still the release that was measured. A newer one may have more of everything.
    pub fn is_current(&self) -> bool {
        pinned("lock-fingerprint").as_ref() == Some(&self.pin)
    }

    fn read(name: &str) -> Self {
        let file = &root().join(format!("tools/harness/fixtures/{name}.json"));
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
    }

    /// The tables whose functions are traced, which is all but the tracer API's own.
    pub fn traced_tables(&self) -> impl Iterator<Item = (&String, &Table)> {
        self.tables.iter().filter(|(getter, _)| !getter.starts_with("zel"))
    }

    /// The export that sets a callback for `function`: upstream's, or ours for `zet` and `zes`.
    pub fn setter(&self, function: &str) -> String {
        let upstream = self.register_callbacks.iter().find(|(_, target)| *target == function);
        upstream
            .map_or_else(|| format!("zelTracerZ{}RegisterCallback", &function[1..]), |(name, _)| name.clone())
    }

    /// Each slot's pointer type, with the slot.
    fn slot_types(&self) -> impl Iterator<Item = (&str, &Slot)> {
        self.tables.values().flat_map(|table| {
            self.structs[&table.r#struct].fields.iter().map(|field| field.r#type.as_str()).zip(&table.slots)
        })
    }
}

/// A C type taken apart.
struct Spelling<'text> {
    constant: bool,
    base: &'text str,
    pointers: usize,
    length: Option<&'text str>,
}

impl<'text> Spelling<'text> {
    fn of(text: &'text str) -> Self {
        let array = text.strip_suffix(']').and_then(|text| text.split_once('['));
        let element = array.map_or(text, |(element, _)| element);
        Self {
            constant: element.starts_with("const "),
            base: element.trim_start_matches("const ").trim_end_matches('*'),
            pointers: element.matches('*').count(),
            length: array.map(|(_, length)| length),
        }
    }
}
