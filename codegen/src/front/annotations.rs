//! Adds what a manifest knows of parameters and queries, and the spec does not say.

use globset::GlobMatcher;
use toml::Spanned;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::Index;
use crate::manifest::{ApiSource, Manifest};
use crate::model::{Api, Field, Type};
use crate::syntax::{Ident, Notes};

/// Stands for a function's result, in place of a parameter's name.
const RESULT: &str = "return";

pub(super) fn apply(api: &mut Api, manifest: &Manifest, diagnostics: &mut Diagnostics) {
    let mut annotator = Annotator { manifest, diagnostics };
    // In the order of the text, so that a later entry can overrule an earlier one.
    let mut entries = Vec::from_iter(&manifest.api.notes);
    entries.sort_by_key(|(pattern, _)| pattern.span().start);
    for (pattern, notes) in entries {
        annotator.notes(api, pattern, &notes.0);
    }
    annotator.answers(api);
}

struct Annotator<'a> {
    manifest: &'a Manifest,
    diagnostics: &'a mut Diagnostics,
}

impl Annotator<'_> {
    fn matcher(&mut self, entry: &Spanned<String>, pattern: &str) -> Option<GlobMatcher> {
        let glob = crate::names::glob(pattern)
            .map_err(|error| Diagnostic::error(&self.manifest.api.origin(entry), error));
        Some(self.diagnostics.take(glob)?.compile_matcher())
    }

    /// A built-in manifest serves releases that lack some of its names.
    fn report(&mut self, entry: &Spanned<String>, message: std::fmt::Arguments) {
        let error = Diagnostic::error(&self.manifest.api.origin(entry), message);
        match self.manifest.api_source {
            ApiSource::BuiltIn => {}
            ApiSource::Pinned => self.diagnostics.push(error.into_warning()),
            ApiSource::Own => self.diagnostics.push(error),
        }
    }

    fn notes(&mut self, api: &mut Api, entry: &Spanned<String>, notes: &str) {
        let Some((owners, names)) = entry.get_ref().split_once('.') else {
            let error = Diagnostic::error(&self.manifest.api.origin(entry), "expected `function.parameter`");
            return self.diagnostics.push(error);
        };
        let (Some(owners), Some(names)) = (self.matcher(entry, owners), self.matcher(entry, names)) else {
            return;
        };
        let mut is_used = false;
        for function in api.functions.iter_mut().filter(|function| owners.is_match(&**function.symbol())) {
            if names.glob().glob() == RESULT {
                function.def.result = function.def.result.clone().with(notes);
                is_used = true;
            }
            is_used |= annotate(&mut function.def.params, &names, notes);
        }
        for item in api.types.iter_mut().filter(|item| owners.is_match(&*item.name)) {
            if let Type::Struct(record) | Type::Union(record) = &mut item.def {
                is_used |= annotate(&mut record.members, &names, notes);
            }
        }
        if !is_used {
            let pattern = entry.get_ref();
            self.report(
                entry,
                format_args!("`{pattern}` matches no parameter or member that these notes fit"),
            );
        }
    }

    fn answers(&mut self, api: &mut Api) {
        for answers in &self.manifest.api.answers {
            let element = &answers.ty.element;
            let is_known = element.name().is_none() || Index::new(api).item(element).is_some();
            for entry in &answers.queries {
                let Some(queries) = self.matcher(entry, entry.get_ref()) else { continue };
                let mut is_used = false;
                for item in &mut api.types {
                    let Type::Enum(enumeration) = &mut item.def else { continue };
                    for query in enumeration.entries.iter_mut().filter(|it| queries.is_match(&*it.name)) {
                        query.answer = Some(answers.ty.clone());
                        is_used = true;
                    }
                }
                if !is_known {
                    self.report(entry, format_args!("unknown type `{element}`"));
                } else if !is_used {
                    self.report(entry, format_args!("`{}` matches no enumerator", entry.get_ref()));
                }
            }
        }
    }
}

/// Says whether any field got the notes. A pattern passes over the fields that lack a sibling which the notes name.
fn annotate(fields: &mut [Field], names: &GlobMatcher, notes: &str) -> bool {
    let has = |name: &&Ident| fields.iter().any(|field| field.name == **name);
    let has_siblings = Notes::parse(notes).siblings().iter().all(has);
    let mut is_used = false;
    for field in fields {
        if names.is_match(&*field.name) && (has_siblings || field.notes.tag.is_some()) {
            field.notes = field.notes.clone().with(notes);
            is_used = true;
        }
    }
    is_used
}
