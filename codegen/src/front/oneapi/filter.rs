//! Drops the documents that are newer than the API version.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::document::{Document, Kind};
use super::section::Author;
use super::version;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::Provenance;
use crate::syntax::is_name_character;

/// `sections` hold files, which hold documents. The functions that a user has described are not dropped in silence.
pub(super) fn by_version(sections: &mut [Vec<Vec<Document>>], diagnostics: &mut Diagnostics) {
    let (mut unvisited, mut too_new) = (Vec::new(), HashMap::new());
    for file in sections.iter().flatten() {
        let start = first_in_force(file);
        for (at, document) in file.iter().enumerate() {
            if at >= start && document.since <= document.target || document.has_later_slot() {
                unvisited.push(document);
            } else if document.kind.declares_a_name()
                && let Some(name) = document.full_name()
            {
                too_new.insert(name, document);
            }
        }
    }
    // Upstream has relabelled types that older items use. Those stay, whatever their label.
    let mut kept = HashSet::new();
    while let Some(document) = unvisited.pop() {
        kept.insert(ptr::from_ref(document.map));
        if !too_new.is_empty() {
            unvisited.extend(mentions(document).iter().filter_map(|name| too_new.remove(name)));
        }
    }
    for file in sections.iter_mut().flatten() {
        for dropped in file.extract_if(.., |document| !kept.contains(&ptr::from_ref(document.map))) {
            if dropped.kind == Kind::Function
                && dropped.provenance == Provenance::Extra
                && dropped.author == Author::User
            {
                let (name, target) = (dropped.full_name().unwrap_or_default(), dropped.target);
                let message =
                    format_args!("`{name}` is not traced: it or its header is newer than API {target}");
                let help =
                    "`version` counts in the API's versions: leave it out if it is the extension's own";
                diagnostics.push(Diagnostic::warning(&dropped.map.origin, message).help(help));
            }
        }
    }
}

/// A header that is too new takes what follows it along, up to the first header that is not.
fn first_in_force(file: &[Document]) -> usize {
    let mut has_header = false;
    for (at, document) in file.iter().enumerate() {
        if document.kind == Kind::Header {
            if document.since <= document.target {
                return if has_header { at } else { 0 };
            }
            has_header = true;
        }
    }
    if has_header { file.len() } else { 0 }
}

/// The words in a document's types and array lengths.
fn mentions(document: &Document) -> Vec<String> {
    if let Kind::Class | Kind::Inert | Kind::Macro = document.kind {
        return Vec::new();
    }
    let mut texts =
        Vec::from(["alias", "base", "return", "returntype", "value"].map(|key| document.map.text(key)));
    for key in ["members", "params"] {
        for field in document.list(key).unwrap_or_default() {
            if version::of(field, document.target).is_ok_and(|since| since <= document.target) {
                texts.extend([field.text("type"), field.text("name")]);
            }
        }
    }
    let mut words = Vec::new();
    for text in texts.into_iter().flatten() {
        words.extend(document.tags.substitute(text).split(|c| !is_name_character(c)).map(str::to_owned));
    }
    words
}
