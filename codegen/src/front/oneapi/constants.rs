//! Lowers macros.

use super::Lowering;
use super::document::{Document, Kind};
use crate::diagnostic::Diagnostic;
use crate::model::{Constant, Item};
use crate::syntax::integer;

impl Lowering<'_> {
    pub(super) fn constants(&mut self, documents: &[&Document]) {
        for document in documents.iter().filter(|document| document.kind == Kind::Macro) {
            if let Some(Some(constant)) = self.take(document, constant(document)) {
                self.api.constants.push(constant);
            }
        }
    }
}

/// Macros with parameters or conditions, and those that are no constant, are the C headers' own business.
fn constant(document: &Document) -> Result<Option<Item<Constant>>, Diagnostic> {
    let value = document.text(document.map.require("value")?)?;
    if document.map.get("condition").is_some() || document.map.require("name")?.text()?.contains('(') {
        return Ok(None);
    }
    let quoted = value.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    let constant = match (quoted, integer(&value)) {
        (Some(text), _) if !text.contains('\0') => Constant::Text(text.into()),
        (_, Some(number)) => Constant::Integer(number),
        _ => return Ok(None),
    };
    Ok(Some(document.item(constant)?))
}
