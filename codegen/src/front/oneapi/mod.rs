//! The oneAPI dialect: substitutes tags, filters by version and orders slots.

mod config;
mod constants;
mod document;
mod enums;
mod filter;
mod functions;
mod lint;
mod order;
mod section;
mod tables;
mod tags;
mod types;
mod version;

use std::collections::HashSet;
use std::path::Path;

use self::document::{Document, Kind};
pub(super) use self::section::first_namespace;
use self::section::{Author, Section};
use self::tags::Tags;
use super::{ReadSpec, Unchecked};
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{ApiConfig, FolderKey, NamedFolder, OnClash};
use crate::model::{Api, Provenance};
use crate::syntax::{Macros, Version};

/// Reads a spec's folder.
pub(super) fn read(
    folder: &Path,
    config: &ApiConfig,
    version: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Result<ReadSpec, Diagnostic> {
    let sections = section::of_spec(folder, config, diagnostics)?;
    let newest = version::newest(&sections, config);
    let api = Api::empty(version.unwrap_or(newest));
    let mut lowering = Lowering::new(Unchecked { api, broken: HashSet::new() }, config, diagnostics);
    lowering.add(&sections);
    lowering.callback_table();

    let Lowering { api, broken, .. } = lowering;
    if api.functions.is_empty() && !diagnostics.has_errors() {
        let message = format_args!("this is no spec of API {}: it has no function", api.version);
        return Err(Diagnostic::error(&Origin::path(folder), message));
    }
    Ok(ReadSpec { has_newer_versions: api.version < newest, model: Unchecked { api, broken } })
}

/// Lowers a manifest's folders on top of a spec.
pub(super) fn add(
    spec: Unchecked,
    folders: &[NamedFolder],
    config: &ApiConfig,
    diagnostics: &mut Diagnostics,
) -> Unchecked {
    let mut whole = spec;
    // What is later comes last, so that it yields to extra folders too.
    for is_later in [false, true] {
        let mut sections = Vec::new();
        for folder in folders.iter().filter(|folder| (folder.key == FolderKey::Later) == is_later) {
            if let Some(namespace) = &folder.namespace {
                let section = Section::parse(namespace.clone(), &folder.sources, diagnostics);
                sections.push(Section { on_clash: folder.on_clash, is_optional: is_later, ..section });
            }
        }
        if !sections.is_empty() {
            let mut lowering = Lowering::new(whole, config, diagnostics);
            lowering.add(&sections);
            whole = Unchecked { api: lowering.api, broken: lowering.broken };
        }
    }
    whole
}

struct Lowering<'a> {
    api: Api,
    /// As in [`Unchecked`].
    broken: HashSet<String>,
    /// The names that were there before this lowering.
    earlier: HashSet<String>,
    /// The names that a value may use.
    macros: Macros,
    config: &'a ApiConfig,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Lowering<'a> {
    fn new(
        Unchecked { api, broken }: Unchecked,
        config: &'a ApiConfig,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let (earlier, macros) = (api.names().map(|name| name.to_string()).collect(), constants::macros(&api));
        Self { api, broken, earlier, macros, config, diagnostics }
    }

    /// Adds the sections' items to the API.
    fn add(&mut self, sections: &[Section]) {
        for Section { namespace, .. } in sections {
            if self.api.namespaces.iter().all(|known| known.name != namespace.name) {
                self.api.namespaces.push(namespace.clone());
            }
        }
        let tags: Vec<_> = sections.iter().map(|section| self.tags(section)).collect();
        let mut listings: Vec<_> =
            sections.iter().zip(&tags).map(|(section, tags)| self.documents(section, tags)).collect();
        let weights = order::Weights::of(listings.iter().flatten().flatten(), self.config);
        filter::by_version(&mut listings, self.diagnostics);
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

    fn tags(&self, section: &Section) -> Tags {
        let tags = Tags::new(&self.api.namespaces);
        match section.namespace.provenance {
            Provenance::Extra => tags.within(&section.namespace.name, &self.earlier, section.declared()),
            _ => tags,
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
                    Ok(document) => {
                        if document.author == Author::User {
                            lint::lint(&document, self.config.result.get_ref(), self.diagnostics);
                        }
                        let placed =
                            if document.has_later_slot() { self.add_later_slot(&document) } else { Ok(()) };
                        if section.is_optional {
                            let is_known =
                                document.full_name().is_some_and(|name| self.earlier.contains(&name));
                            let fits = placed.is_ok()
                                && (document.kind != Kind::Function || document.has_later_slot());
                            documents.extend((fits && !is_known).then_some(document));
                            continue;
                        }
                        self.take(&document, placed);
                        if document.is_extension()
                            || !self.yields(&document, &document.full_name().unwrap_or_default(), &map.origin)
                        {
                            documents.push(document);
                        }
                    }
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

    /// Whether an item is left out because the spec has one of its name.
    fn yields(&mut self, document: &Document, name: &str, origin: &Origin) -> bool {
        if document.on_clash == OnClash::Refuse || !self.earlier.contains(name) {
            return false;
        }
        let warning =
            Diagnostic::warning(origin, format_args!("the spec has `{name}`, so this one is left out"));
        self.diagnostics.push(warning.help("delete it from the extra folder"));
        true
    }

    /// Records a fault in a document, and goes on without the value.
    fn take<T>(&mut self, document: &Document, result: Result<T, Diagnostic>) -> Option<T> {
        if result.is_err() {
            self.broken.extend(document.full_name());
        }
        self.diagnostics.take(result.map_err(|error| error.within(document)))
    }
}
