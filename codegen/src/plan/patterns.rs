//! The functions that a manifest's glob patterns name.

use globset::GlobMatcher;
use toml::Spanned;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::manifest::{Options, Sourced};
use crate::model::{Api, Function};
use crate::names::glob;

/// An error for each sound pattern that matches no function.
pub(super) fn unmatched<T>(table: &Sourced<T>, texts: &[Spanned<String>], api: &Api) -> Vec<Diagnostic> {
    let names = || api.functions.iter().map(|function| &*function.name);
    let mut errors = Vec::new();
    for spanned in texts {
        let text = spanned.get_ref();
        let Ok(pattern) = glob(text).map(|glob| glob.compile_matcher()) else { continue };
        if !names().any(|name| pattern.is_match(name)) {
            let error = Diagnostic::error(
                &table.origin(spanned),
                format_args!("the pattern `{text}` matches no function"),
            );
            errors.push(error.suggest(text, names()));
        }
    }
    errors
}

#[derive(Default)]
pub(super) struct Patterns(Vec<GlobMatcher>);

impl Patterns {
    pub fn new<T>(table: &Sourced<T>, texts: &[Spanned<String>], diagnostics: &mut Diagnostics) -> Self {
        let mut patterns = Vec::new();
        for text in texts {
            match glob(text.get_ref()) {
                Ok(glob) => patterns.push(glob.compile_matcher()),
                Err(error) => diagnostics.push(Diagnostic::error(&table.origin(text), error)),
            }
        }
        Self(patterns)
    }

    pub fn matches(&self, function: &Function) -> bool {
        self.matches_name(&function.name)
    }

    pub fn matches_name(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(name))
    }
}

/// The functions that the manifest asks to be traced.
pub(super) struct Selection<'a> {
    options: &'a Options,
    include: Option<Patterns>,
    exclude: Patterns,
}

impl<'a> Selection<'a> {
    pub fn new(options: &'a Sourced<Options>, api: &Api, diagnostics: &mut Diagnostics) -> Self {
        let known: Vec<&str> = api.namespaces.iter().map(|namespace| &*namespace.name).collect();
        for name in options.namespaces.iter().flatten() {
            if !known.contains(&&**name.get_ref()) {
                let error = Diagnostic::error(
                    &options.origin(name),
                    format_args!("unknown namespace `{}`", name.get_ref()),
                );
                diagnostics.push(error.help(format_args!("the namespaces are {}", known.join(", "))));
            }
        }
        let mut compile = |texts| {
            for error in unmatched(options, texts, api) {
                diagnostics.push(error);
            }
            Patterns::new(options, texts, diagnostics)
        };
        Self {
            options,
            include: options.include.as_deref().map(&mut compile),
            exclude: compile(&options.exclude),
        }
    }

    pub fn contains(&self, function: &Function) -> bool {
        let is_extra = self.options.extra.iter().any(|extra| extra.namespace == function.namespace);
        let is_listed = match &self.options.namespaces {
            Some(names) => names.iter().any(|name| *name.get_ref() == function.namespace),
            None => true,
        };
        let is_included = self.include.as_ref().is_none_or(|patterns| patterns.matches(function));
        (is_extra || is_listed) && is_included && !self.exclude.matches(function)
    }
}
