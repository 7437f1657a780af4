//! YAML text to trees that know their positions. The only module that names `serde_yaml`.
//!
//! `serde_yaml` reports no position for what it parsed. But it lends keys
//! straight out of the input, so a key's address is its position.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::diagnostic::{Diagnostic, Diagnostics, Origin, Source};

const DEEPEST: usize = 32;
/// With its aliases expanded, a document may be this many times its text.
const MOST_EXPANSION: usize = 32;

/// Read as written, so that an unquoted `1.10` or `0x10` is not taken for a number.
const VERBATIM: &[&str] =
    &["alias", "base", "class", "name", "ordinal", "prefix", "type", "value", "version"];
/// Prose and defaults, which no emitter needs.
const UNREAD: &[&str] = &["analogue", "details", "init"];

#[derive(Debug)]
pub(crate) enum Node {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Map),
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub value: Node,
    pub origin: Origin,
}

#[derive(Debug)]
pub(crate) struct Map {
    pub entries: Vec<Entry>,
    pub origin: Origin,
}

impl Map {
    /// Of a repeated key the last counts, as for upstream's reader: every release has one.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.key == key).filter(|entry| !matches!(entry.value, Node::Null))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    /// `None` also if the value is not text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.text().ok()
    }

    pub fn require(&self, key: &str) -> Result<&Entry, Diagnostic> {
        self.get(key).ok_or_else(|| {
            let error = Diagnostic::error(&self.origin, format_args!("missing field `{key}`"));
            match crate::diagnostic::nearest(key, self.entries.iter().map(|entry| &*entry.key)) {
                Some(near) if near != key && !VERBATIM.contains(&near) => {
                    error.help(format_args!("is `{near}` meant to be `{key}`?"))
                }
                _ => error,
            }
        })
    }
}

impl Entry {
    pub fn error(&self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(&self.origin, message)
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Node::Text(text) => Ok(text.trim()),
            _ => Err(self.error(format_args!("`{}` must be text", self.key))),
        }
    }

    /// A list of mappings.
    pub fn maps(&self) -> Result<Vec<&Map>, Diagnostic> {
        let wrong =
            || self.error(format_args!("`{}` must be a list of mappings, each starting with `- `", self.key));
        let Node::List(list) = &self.value else { return Err(wrong()) };
        list.iter().map(|node| if let Node::Map(map) = node { Ok(map) } else { Err(wrong()) }).collect()
    }
}

/// A file's documents. Each is parsed alone, so that one fault does not hide the next.
/// `unreadable` gets the names in those that are not valid YAML.
pub(super) fn documents(
    source: &Arc<Source>,
    diagnostics: &mut Diagnostics,
    unreadable: &mut Vec<String>,
) -> Vec<Map> {
    let mut maps = Vec::new();
    for range in split(&source.text) {
        match document(source, range.clone()) {
            Ok(map) => maps.extend(map),
            Err(mut error) => {
                let name = source.text[range].lines().find_map(|line| line.strip_prefix("name:"));
                if let Some(name) = name {
                    let name = name.trim().trim_matches(['"', '\'']);
                    unreadable.push(name.to_owned());
                    error = error.within(format_args!("`{name}`"));
                }
                diagnostics.push(error);
            }
        }
    }
    maps
}

/// A marker at the start of a line ends a document wherever it stands.
pub(crate) fn split(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut offset, mut has_content) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive(['\n', '\r']) {
        let marker =
            line.strip_prefix("---").filter(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if marker.is_some() {
            if has_content {
                ranges.push(start..offset);
            }
            (start, has_content) = (offset, false);
        }
        let content = marker.unwrap_or(line).trim();
        has_content |= !(content.is_empty() || content.starts_with(['#', '%']) || content == "...");
        offset += line.len();
    }
    if has_content {
        ranges.push(start..offset);
    }
    ranges
}

pub(crate) fn document(source: &Arc<Source>, range: Range<usize>) -> Result<Option<Map>, Diagnostic> {
    check_brackets(source, range.clone())?;
    let text = &source.text[range.clone()];
    let budget = Cell::new(text.len() * MOST_EXPANSION);
    let reader = Reader { source, start: range.start, budget: &budget, depth: 0, verbatim: false };
    match reader.deserialize(serde_yaml::Deserializer::from_str(text)) {
        Ok(Node::Map(map)) => Ok(Some(map)),
        Ok(Node::Null) => Ok(None),
        Ok(_) => Err(Diagnostic::error(
            &Origin::at(source, range.start),
            "a document must be a mapping with a `type`",
        )),
        Err(error) => Err(syntax_error(source, range.start, &error)),
    }
}

/// The scanner takes quadratic time in open brackets, and only reports depth once it is through.
fn check_brackets(source: &Arc<Source>, range: Range<usize>) -> Result<(), Diagnostic> {
    // Well above `DEEPEST`, since prose may leave some brackets open.
    const MOST_OPEN: usize = 256;
    let (mut open, mut quote) = (0usize, None);
    for (offset, byte) in source.text[range.clone()].bytes().enumerate() {
        match (quote, byte) {
            (Some(b'#'), b'\n') => quote = None,
            (Some(end), _) if byte == end && end != b'#' => quote = None,
            (None, b'"' | b'\'' | b'#') if open > 0 => quote = Some(byte),
            (None, b'[' | b'{') => open += 1,
            (None, b']' | b'}') => open = open.saturating_sub(1),
            _ => {}
        }
        if open > MOST_OPEN {
            return Err(Diagnostic::error(&Origin::at(source, range.start + offset), too_deep()));
        }
    }
    Ok(())
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {DEEPEST} levels")
}

fn syntax_error(source: &Arc<Source>, start: usize, error: &serde_yaml::Error) -> Diagnostic {
    let offset = source.text.floor_char_boundary(start + error.location().map_or(0, |at| at.index()));
    // The parser's line numbers count from the document, not the file.
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    let diagnostic = Diagnostic::error(&Origin::at(source, offset), format_args!("invalid YAML: {cause}"));
    match source.text[..offset].rsplit('\n').next() {
        Some(line) if line.contains("desc: [") => diagnostic.help(QUOTE_NOTES),
        _ => diagnostic,
    }
}

pub(crate) const QUOTE_NOTES: &str =
    "YAML reads `[` as the start of a list, so put the text in quotes: desc: \"[in] ...\"";

#[derive(Clone, Copy)]
struct Reader<'a> {
    source: &'a Arc<Source>,
    start: usize,
    budget: &'a Cell<usize>,
    depth: usize,
    verbatim: bool,
}

impl Reader<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let exhausted = || {
            E::custom(format_args!("aliases expand past the limit of {MOST_EXPANSION} times the document"))
        };
        self.budget.set(self.budget.get().checked_sub(bytes + 1).ok_or_else(exhausted)?);
        Ok(())
    }

    fn descend<E: de::Error>(self) -> Result<Self, E> {
        self.spend(0)?;
        if self.depth == DEEPEST {
            Err(E::custom(too_deep()))
        } else {
            Ok(Self { depth: self.depth + 1, ..self })
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        if self.verbatim { deserializer.deserialize_str(self) } else { deserializer.deserialize_any(self) }
    }
}

macro_rules! visit_as_text {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Node, E> {
            self.visit_str(&value.to_string())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.verbatim { "text" } else { "text, a list or a mapping" })
    }

    visit_as_text!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.spend(text.len()).map(|()| Node::Text(text.to_owned()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.spend(0).map(|()| Node::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let inner = self.descend()?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(inner)? {
            list.push(item);
        }
        Ok(Node::List(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Node, A::Error> {
        let inner = self.descend()?;
        let (mut entries, mut merged) = (Vec::<Entry>::new(), Vec::new());
        while let Some(key) = pairs.next_key::<&str>()? {
            self.spend(key.len())?;
            if UNREAD.contains(&key) {
                pairs.next_value::<IgnoredAny>()?;
                continue;
            }
            let origin = Origin::at(self.source, key.as_ptr().addr() - self.source.text.as_ptr().addr());
            match pairs.next_value_seed(Self { verbatim: VERBATIM.contains(&key), ..inner })? {
                Node::Map(defaults) if key == "<<" => merged = defaults.entries,
                _ if key == "<<" => return Err(de::Error::custom("`<<` must be one mapping")),
                value => entries.push(Entry { key: key.to_owned(), value, origin }),
            }
        }
        let origin =
            entries.first().map_or_else(|| Origin::at(self.source, self.start), |first| first.origin.clone());
        let own: HashSet<&str> = entries.iter().map(|entry| &*entry.key).collect();
        merged.retain(|default| !own.contains(&*default.key));
        merged.append(&mut entries);
        Ok(Node::Map(Map { entries: merged, origin }))
    }
}

pub(crate) fn from_text<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T, Diagnostic> {
    check_brackets(source, 0..source.text.len())?;
    serde_yaml::from_str(&source.text).map_err(|error| syntax_error(source, 0, &error))
}

pub(crate) fn to_text(value: &impl Serialize) -> String {
    serde_yaml::to_string(value).expect("the model is plain data")
}
