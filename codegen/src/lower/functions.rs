//! Lowers functions.

use super::document::{Document, Kind};
use super::types::Lengths;
use super::{Lowering, Slotting};
use crate::diagnostic::Diagnostic;
use crate::load::yaml::{Map, Node};
use crate::model::{Function, Signature};
use crate::syntax::{Ident, Value};

/// A function, and what decides its slot.
pub(super) struct Lowered {
    pub function: Function,
    /// The name without its class.
    pub short_name: Ident,
    pub ordinal: i64,
}

impl Lowering<'_> {
    pub(super) fn functions(&mut self, documents: &[&Document], slotting: Slotting) -> Vec<Lowered> {
        let documents = documents.iter().filter(|document| document.kind == Kind::Function);
        let lower = |document: &&Document| {
            let function = self.function(document, slotting);
            self.take(document, function)
        };
        documents.filter_map(lower).collect()
    }

    fn function(&mut self, document: &Document, slotting: Slotting) -> Result<Lowered, Diagnostic> {
        let params = self.fields(document, "params", &Lengths::new())?;
        let short_name: Ident = document.required("name")?;
        // Upstream's functions all have a class. Only the user's own YAML names functions outright.
        let class: Option<Ident> = match slotting == Slotting::ByClass && self.description.namespace.is_none()
        {
            true => Some(document.required("class")?),
            false => document.optional("class")?,
        };
        let name = format!("{}{short_name}", class.as_deref().unwrap_or_default());
        let name = name.parse().map_err(|cause| Diagnostic::error(&document.map.origin, cause))?;
        // As a list, `returns` only names result codes.
        let (returns, failure) = match document.map.get("returns").map(|entry| &entry.value) {
            Some(Node::Map(returns)) => {
                (document.parse(returns.require("type")?)?, failure(document, returns)?)
            }
            _ => (self.description.result.get_ref().clone(), None),
        };
        let function = document.item_named(name, Signature { returns, failure, params })?;
        Ok(Lowered { function, short_name, ordinal: document.ordinal(100)? })
    }
}

/// The value under `failure`, or the first of a list there.
fn failure(document: &Document, returns: &Map) -> Result<Option<Value>, Diagnostic> {
    let Some(entry) = returns.get("failure") else { return Ok(None) };
    let text = match &entry.value {
        Node::List(values) => match values.first() {
            Some(Node::Text(first)) => first,
            _ => return Ok(None),
        },
        _ => entry.text()?,
    };
    document.tags.substitute(text).parse().map(Some).map_err(|cause| entry.error(cause))
}
