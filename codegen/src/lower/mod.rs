//! From documents to the model: substitutes tags, filters by version and orders slots.
//! Whether the result makes sense is for `check`.

mod document;
mod filter;
mod functions;
mod order;
mod tables;
mod types;

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::load::Section;
use crate::lock;
use crate::manifest::Description;
use crate::model::{Api, Constant, Namespace};
use crate::syntax::{Version, integer};
use document::{Document, Kind, Tags};

/// Whether a section's functions fill the tables of their classes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slotting {
    ByClass,
    /// Additions to a spec must not lengthen the tables that loaders allocate.
    OnlyListed,
}

/// An API with nothing in it yet, at the version asked for or else the spec's newest.
pub(crate) fn empty(sections: &[Section], description: &Description, asked: Option<Version>) -> Api {
    let namespaces: Vec<Namespace> = sections.iter().map(|section| section.namespace.clone()).collect();
    let version =
        asked.unwrap_or_else(|| document::newest_version(sections, &Tags::new(&namespaces), description));
    Api {
        format: lock::FORMAT,
        version,
        namespaces,
        constants: Vec::new(),
        types: Vec::new(),
        functions: Vec::new(),
        tables: Vec::new(),
        callback_table: None,
    }
}

pub(crate) struct Lowering<'a> {
    pub api: &'a mut Api,
    pub description: &'a Description,
    pub diagnostics: &'a mut Diagnostics,
    /// The names of items that had errors.
    pub broken: &'a mut HashSet<String>,
}

impl Lowering<'_> {
    /// Adds the sections' items to the API.
    pub fn add(&mut self, sections: &[Section], slotting: Slotting) {
        for Section { namespace, .. } in sections {
            if self.api.namespaces.iter().all(|known| known.name != namespace.name) {
                self.api.namespaces.push(namespace.clone());
            }
        }
        let tags = Tags::new(&self.api.namespaces);
        *self.broken = self.broken.drain().map(|name| tags.substitute(&name)).collect();

        let mut listings: Vec<_> = sections.iter().map(|section| self.documents(section, &tags)).collect();
        let weights = order::Weights::of(listings.iter().flatten().flatten(), self.description);
        filter::by_version(&mut listings);
        let sections: Vec<_> =
            listings.iter().map(|files| order::sort(files, weights, self.diagnostics)).collect();
        let all = || sections.iter().flat_map(|section| section.documents.iter().copied());

        all().filter(|document| document.kind == Kind::Macro).for_each(|document| self.constant(document));
        self.types(all());
        for section in &sections {
            let functions = self.functions(&section.documents, slotting);
            self.tables(section, functions, slotting);
        }
        if slotting == Slotting::ByClass {
            self.callback_table();
        }
    }

    /// The section's documents, file by file.
    fn documents<'doc>(&mut self, section: &'doc Section, tags: &'doc Tags) -> Vec<Vec<Document<'doc>>> {
        let target = self.api.version;
        let mut read = |map| {
            let document = Document::new(map, &section.namespace.name, tags, target);
            if document.is_err() {
                self.broken.extend(
                    map.get("name").and_then(|name| name.text().ok()).map(|name| tags.substitute(name)),
                );
            }
            self.diagnostics.take(document)
        };
        section.files.iter().map(|maps| maps.iter().filter_map(&mut read).collect()).collect()
    }

    /// Records a fault in a document, and goes on without the value.
    fn take<T>(&mut self, document: &Document, result: Result<T, Diagnostic>) -> Option<T> {
        if result.is_err() {
            self.broken.extend(document.spelled_name().map(|name| document.tags.substitute(&name)));
        }
        self.diagnostics.take(result.map_err(|error| error.within(document)))
    }

    /// Macros with parameters or conditions, and those that are no constant, are the C headers' own business.
    fn constant(&mut self, document: &Document) {
        let lower = || {
            let value = document.text(document.map.require("value")?)?;
            if document.map.get("condition").is_some() || document.map.require("name")?.text()?.contains('(')
            {
                return Ok(None);
            }
            let text = value
                .strip_prefix('"')
                .and_then(|text| text.strip_suffix('"'))
                .filter(|text| !text.contains('\0'));
            let constant = text
                .map(|text| Constant::Text(text.into()))
                .or_else(|| integer(&value).map(Constant::Integer));
            constant.map(|constant| document.item(constant)).transpose()
        };
        let constant = self.take(document, lower()).flatten();
        self.api.constants.extend(constant);
    }
}
