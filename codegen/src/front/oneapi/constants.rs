//! Lowers macros.

use super::Lowering;
use super::document::{Document, Kind};
use super::section::Author;
use crate::diagnostic::Diagnostic;
use crate::model::{Api, Constant};
use crate::syntax::{Macros, evaluate, string};

/// The integer constants and the enumerators that an API has so far.
pub(super) fn macros(api: &Api) -> Macros {
    let mut macros = Macros::new();
    for item in &api.constants {
        if let Constant::Integer(value) = item.def {
            macros.insert(item.name.to_string(), as_c(value));
        }
    }
    for enumeration in api.types.iter().filter_map(|item| item.def.enumeration()) {
        macros.extend(enumeration.all().map(|entry| (entry.name.to_string(), as_c(entry.value))));
    }
    macros
}

/// In hex, a number that is too large for `int` is unsigned.
pub(super) fn as_c(value: i128) -> String {
    if value < 0 { format!("({value})") } else { format!("{value:#x}") }
}

impl Lowering<'_> {
    pub(super) fn constants(&mut self, documents: &[&Document]) {
        let macros = || documents.iter().filter(|document| document.kind == Kind::Macro);
        // First all texts, since a macro may name a later one.
        for document in macros().filter(|document| document.map.get("condition").is_none()) {
            if let (Some(name), Some(value)) = (document.full_name(), document.map.text("value")) {
                self.macros.insert(name, document.tags.substitute(value));
            }
        }
        for document in macros() {
            let lowered = self.constant(document);
            self.take(document, lowered);
        }
    }

    fn constant(&mut self, document: &Document) -> Result<(), Diagnostic> {
        let entry = document.map.require("value")?;
        let value = document.text(entry)?;
        let constant = if document.map.require("name")?.text()?.contains('(') {
            Err("has parameters")
        } else if document.map.get("condition").is_some() {
            Err("has a condition")
        } else if let Some(text) = string(&value) {
            Ok(Constant::Text(text))
        } else {
            evaluate(&value, &self.macros).map(Constant::Integer).ok_or("is no integer and no string")
        };
        match constant {
            Ok(constant) => self.api.constants.push(document.item(constant)?),
            Err(reason) if document.author == Author::User => {
                let warning =
                    Diagnostic::warning(&entry.origin, format_args!("the macro {reason}, and is left out"));
                self.diagnostics.push(warning.within(document));
            }
            // Such macros are the business of upstream's C headers.
            Err(_) => {}
        }
        Ok(())
    }
}
