//! Finds what lowering would pass over in a user's YAML. Upstream's typos are tolerated, and never come here.
//!
//! What would silently give a wrong layer is an error. The rest is a warning.

mod keys;
mod notes;

use super::document::{Document, Kind};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::front::yaml::{Entry, Map, Node};
use crate::syntax::CType;

/// `result` is the type that a function returns unless it says otherwise.
pub(super) fn lint(document: &Document, result: &CType, diagnostics: &mut Diagnostics) {
    let mut lint = Lint { document, diagnostics };
    let Some(known) = keys::of_document(document.kind) else { return };
    lint.keys(document.map, known);
    match document.kind {
        Kind::Function | Kind::Callback => lint.fields("params"),
        Kind::Struct | Kind::Union => lint.fields("members"),
        Kind::Enum => lint.entries("etors", keys::ENUMERATOR),
        Kind::Table => lint.slots(),
        _ => {}
    }
    if let (Kind::Function, Some(returns)) = (document.kind, document.map.get("returns")) {
        lint.returns(returns, result);
    }
}

struct Lint<'a> {
    document: &'a Document<'a>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Lint<'a> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic.within(self.document));
    }

    /// Lowering reports a list that is missing or of the wrong shape.
    fn list(&self, key: &str) -> Vec<&'a Map> {
        self.document.list(key).unwrap_or_default()
    }

    fn entries(&mut self, key: &str, known: keys::Keys) {
        for map in self.list(key) {
            self.keys(map, known);
        }
    }

    fn fields(&mut self, key: &str) {
        self.entries(key, keys::FIELD);
        for map in self.list(key) {
            self.description(map);
        }
    }

    fn description(&mut self, map: &Map) {
        if let (Some(entry), Ok(text)) = (map.get("desc"), self.document.description(map)) {
            self.notes(entry, &self.document.tags.substitute(text));
        }
    }

    fn slots(&mut self) {
        self.entries("slots", keys::SLOT);
        for slot in self.list("slots") {
            if let (Some(_), Some(function)) = (slot.get("reserved"), slot.get("function")) {
                let error = function.error("a slot is either `reserved` or has a `function`");
                self.report(error.help("start each slot with `- `"));
            }
        }
    }

    /// Upstream lists result codes under `returns`. Only a mapping gives a type.
    fn returns(&mut self, entry: &Entry, result: &CType) {
        let items = match &entry.value {
            Node::Map(map) => {
                self.description(map);
                return self.keys(map, keys::RETURNS);
            }
            Node::List(items) => &items[..],
            scalar => std::slice::from_ref(scalar),
        };
        for item in items {
            let text = match item {
                Node::Text(text) => text,
                Node::Map(map) => map.text("type").unwrap_or_default(),
                _ => continue,
            };
            let Ok(ty) = self.document.tags.substitute(text).parse::<CType>() else { continue };
            let is_code =
                ty.pointers == 0 && ty.name().is_some_and(|name| !name.contains(char::is_lowercase));
            if !is_code && ty != *result && !is_same_primitive(&ty, result) {
                let error = entry
                    .error(format_args!("`returns` must be a mapping, or the function returns `{result}`"));
                self.report(error.help(format_args!("write `returns: {{ type: {text} }}`")));
            }
        }
    }
}

/// As `int` and `int32_t` are.
fn is_same_primitive(one: &CType, other: &CType) -> bool {
    one.range().is_some() && one.range() == other.range()
}
