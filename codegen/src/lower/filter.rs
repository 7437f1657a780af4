//! Drops the documents that are newer than the API version.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::document::{Document, Kind, version};
use crate::load::yaml::Map;

/// `sections` hold files, which hold documents.
pub(super) fn by_version(sections: &mut [Vec<Vec<Document>>]) {
    let (mut unvisited, mut too_new) = (Vec::new(), HashMap::new());
    for file in sections.iter().flatten() {
        let start = first_in_force(file);
        for (at, document) in file.iter().enumerate() {
            if at >= start && document.since <= document.target {
                unvisited.push(document);
            } else if document.kind.declares_a_name() {
                too_new
                    .extend(document.spelled_name().map(|name| (document.tags.substitute(&name), document)));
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
        file.retain(|document| kept.contains(&ptr::from_ref(document.map)));
    }
}

/// A header that is too new takes what follows it along, up to the first header that is not.
fn first_in_force(file: &[Document]) -> usize {
    let mut headers =
        file.iter().enumerate().filter(|(_, document)| document.kind == Kind::Header).peekable();
    let in_force = |(_, header): &(usize, &Document)| header.since <= header.target;
    if headers.peek().is_none_or(in_force) {
        0
    } else {
        headers.find(in_force).map_or(file.len(), |(at, _)| at)
    }
}

/// The words in a document's types and array lengths.
fn mentions(document: &Document) -> Vec<String> {
    if let Kind::Class | Kind::Inert | Kind::Macro = document.kind {
        return Vec::new();
    }
    let texts = |map: &Map, keys: &[&str]| -> Vec<String> {
        keys.iter().filter_map(|key| document.text(map.get(key)?).ok()).collect()
    };
    let fields =
        ["members", "params"].into_iter().filter_map(|key| document.map.get(key)?.maps().ok()).flatten();
    let fields = fields.filter(|field| version(field).is_ok_and(|since| since <= document.target));
    let mut all = texts(document.map, &["alias", "base", "returntype", "value"]);
    all.extend(fields.flat_map(|field| texts(field, &["type", "name"])));
    all.iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .map(str::to_owned)
        .collect()
}
