//! The oneAPI dialect: substitutes tags, filters by version and orders slots.

mod config;
mod constants;
mod document;
mod filter;
mod functions;
mod order;
mod section;
mod tables;
mod tags;
mod types;
mod version;

use std::collections::HashSet;
use std::path::Path;

use self::document::Document;
use self::section::Section;
use self::tags::Tags;
use super::Unchecked;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{Addition, ApiConfig};
use crate::model::Api;
use crate::syntax::Version;

/// Reads a spec's folder.
pub(super) fn read(
    folder: &Path,
    config: &ApiConfig,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Result<Unchecked, Diagnostic> {
    let sections = section::of_spec(folder, config, diagnostics)?;
    let api = Api {
        version: version.unwrap_or_else(|| version::newest(&sections, config)),
        namespaces: Vec::new(),
        constants: Vec::new(),
        types: Vec::new(),
        functions: Vec::new(),
        tables: Vec::new(),
        callback_table: None,
    };
    let mut lowering = Lowering { api, broken: HashSet::new(), config, diagnostics };
    lowering.add(&sections);
    lowering.callback_table();

    let Lowering { api, broken, .. } = lowering;
    if api.functions.is_empty() && !diagnostics.has_errors() {
        let message = format_args!("this is no spec of API {}: it has no function", api.version);
        return Err(Diagnostic::error(&Origin::path(folder), message));
    }
    Ok(Unchecked { api, broken })
}

/// Lowers a manifest's folders on top of a spec.
pub(super) fn add(
    Unchecked { api, broken }: Unchecked,
    additions: &[Addition],
    config: &ApiConfig,
    diagnostics: &mut Diagnostics,
) -> Unchecked {
    let mut sections = Vec::new();
    for Addition { namespace, sources } in additions {
        sections.push(Section::parse(namespace.clone(), sources, diagnostics));
    }
    let mut lowering = Lowering { api, broken, config, diagnostics };
    lowering.add(&sections);
    Unchecked { api: lowering.api, broken: lowering.broken }
}

struct Lowering<'a> {
    api: Api,
    /// As in [`Unchecked`].
    broken: HashSet<String>,
    config: &'a ApiConfig,
    diagnostics: &'a mut Diagnostics,
}

impl Lowering<'_> {
    /// Adds the sections' items to the API.
    fn add(&mut self, sections: &[Section]) {
        for Section { namespace, .. } in sections {
            if self.api.namespaces.iter().all(|known| known.name != namespace.name) {
                self.api.namespaces.push(namespace.clone());
            }
        }
        let tags = Tags::new(&self.api.namespaces);
        let mut listings: Vec<_> = sections.iter().map(|section| self.documents(section, &tags)).collect();
        let weights = order::Weights::of(listings.iter().flatten().flatten(), self.config);
        filter::by_version(&mut listings);
        let sorted: Vec<_> =
            listings.iter().map(|files| order::sort(files, weights, self.diagnostics)).collect();
        let all: Vec<&Document> =
            sorted.iter().flat_map(|section| section.documents.iter().copied()).collect();

        self.constants(&all);
        self.types(&all);
        for section in &sorted {
            let functions = self.functions(&section.documents);
            self.tables(section, functions);
        }
    }

    /// The section's documents, file by file.
    fn documents<'doc>(&mut self, section: &'doc Section, tags: &'doc Tags) -> Vec<Vec<Document<'doc>>> {
        self.broken.extend(section.unreadable.iter().map(|name| tags.substitute(name)));
        let mut files = Vec::new();
        for maps in &section.files {
            let mut documents = Vec::new();
            for map in maps {
                match Document::new(map, section, tags, self.api.version) {
                    Ok(document) => documents.push(document),
                    Err(error) => {
                        self.broken.extend(map.text("name").map(|name| tags.substitute(name)));
                        self.diagnostics.push(error);
                    }
                }
            }
            files.push(documents);
        }
        files
    }

    /// Records a fault in a document, and goes on without the value.
    fn take<T>(&mut self, document: &Document, result: Result<T, Diagnostic>) -> Option<T> {
        if result.is_err() {
            self.broken.extend(document.full_name());
        }
        self.diagnostics.take(result.map_err(|error| error.within(document)))
    }
}
