//! Lowers functions.

use super::Lowering;
use super::document::{Document, Kind};
use super::section::Author;
use crate::diagnostic::Diagnostic;
use crate::front::yaml::{Map, Node};
use crate::model::{Function, Signature};
use crate::syntax::{Ident, Notes, Value};

/// A function, and what decides its slot.
pub(super) struct Lowered {
    pub function: Function,
    /// The name without its class.
    pub short_name: Ident,
    pub ordinal: i64,
}

impl Lowering<'_> {
    pub(super) fn functions(&mut self, documents: &[&Document]) -> Vec<Lowered> {
        let mut functions = Vec::new();
        for document in documents.iter().filter(|document| document.kind == Kind::Function) {
            // No layer is told of a call that only the loader answers.
            if self.take(document, document.flag("loader_only")) == Some(true) {
                continue;
            }
            let function = self.function(document);
            functions.extend(self.take(document, function));
        }
        functions
    }

    fn function(&mut self, document: &Document) -> Result<Lowered, Diagnostic> {
        let params = self.fields(document, "params")?;
        let short_name: Ident = document.required("name")?;
        let class: Option<Ident> = match document.author {
            Author::Upstream => Some(document.required("class")?),
            Author::User => document.optional("class")?,
        };
        let name = format!("{}{short_name}", class.as_deref().unwrap_or_default());
        let name = name.parse().map_err(|cause| Diagnostic::error(&document.map.origin, cause))?;
        let mut signature = Signature::new(self.config.result.get_ref().clone(), params);
        (signature.symbol, signature.is_variadic) =
            (document.optional("symbol")?, document.flag("variadic")?);
        // As a list, `returns` only names result codes.
        if let Some(Node::Map(returns)) = document.map.get("returns").map(|entry| &entry.value) {
            signature.returns = document.parse(returns.require("type")?)?;
            signature.failure = failure(document, returns)?;
            if document.author == Author::User {
                signature.result = Notes::parse(document.description(returns)?);
            }
        }
        let function = document.item_named(name, signature)?;
        Ok(Lowered { function, short_name, ordinal: document.ordinal(100)? })
    }
}

/// The value under `failure`, or the first of a list there.
fn failure(document: &Document, returns: &Map) -> Result<Option<Value>, Diagnostic> {
    let Some(entry) = returns.get("failure") else { return Ok(None) };
    let text = match &entry.value {
        Node::List(values) => match values.first() {
            Some(Node::Text(first)) => first,
            None => return Ok(None),
            Some(_) if document.author == Author::Upstream => return Ok(None),
            Some(_) => return Err(entry.error("`failure` must be a number or an enumerator")),
        },
        _ => entry.text()?,
    };
    document.tags.substitute(text).parse().map(Some).map_err(|cause| entry.error(cause))
}
