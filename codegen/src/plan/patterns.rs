//! The functions that a manifest's glob patterns name.

use globset::{Glob, GlobMatcher};
use toml::Spanned;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::manifest::{Options, Sourced};
use crate::model::{Api, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unmatched {
    Allowed,
    Refused,
}

#[derive(Default)]
pub(super) struct Patterns(Vec<GlobMatcher>);

impl Patterns {
    pub fn new<T>(
        table: &Sourced<T>,
        texts: &[Spanned<String>],
        api: &Api,
        unmatched: Unmatched,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let names = || api.functions.iter().map(|function| &*function.name);
        let mut patterns = Vec::new();
        for spanned in texts {
            let (text, origin) = (spanned.get_ref(), table.origin(spanned));
            let glob = Glob::new(text).map_err(|error| Diagnostic::error(&origin, error));
            let Some(glob) = diagnostics.take(glob) else { continue };
            let pattern = glob.compile_matcher();
            if unmatched == Unmatched::Refused && !names().any(|name| pattern.is_match(name)) {
                let error =
                    Diagnostic::error(&origin, format_args!("the pattern `{text}` matches no function"));
                diagnostics.push(error.suggest(text, names()));
            }
            patterns.push(pattern);
        }
        Self(patterns)
    }

    pub fn matches(&self, function: &Function) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(&*function.name))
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
        let mut compile = |texts| Patterns::new(options, texts, api, Unmatched::Refused, diagnostics);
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
