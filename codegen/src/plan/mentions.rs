//! Each name that a manifest's `[api]` and `[tools]` mention is in the model.

use toml::Spanned;

use super::patterns;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::index::Index;
use crate::manifest::{ApiConfig, ApiSource, Manifest, Sourced, Tools};
use crate::model::Api;
use crate::syntax::Ident;

pub(super) fn check(manifest: &Manifest, api: &Api, index: &Index, diagnostics: &mut Diagnostics) {
    let mut mentions = Mentions { api, index, faults: Vec::new() };
    if manifest.api_source != ApiSource::BuiltIn {
        mentions.api_table(&manifest.api);
    }
    if let Some(tools) = &manifest.tools {
        mentions.tools_table(tools);
    }
    for fault in mentions.faults {
        diagnostics.push(if manifest.api_source == ApiSource::Own { fault } else { fault.into_warning() });
    }
}

struct Mentions<'a> {
    api: &'a Api,
    index: &'a Index<'a>,
    faults: Vec<Diagnostic>,
}

impl Mentions<'_> {
    fn api_table(&mut self, config: &Sourced<ApiConfig>) {
        for name in config.roles.keys() {
            self.function(&config.origin(name), name.get_ref());
        }
        for doubt in &config.doubtful {
            self.faults.extend(patterns::unmatched(config, &doubt.functions, self.api));
        }
        if let Some(name) = &config.version_enum {
            let enums = self.api.types.iter().filter(|item| item.def.enumeration().is_some());
            self.among("enum", &config.origin(name), name.get_ref(), enums.map(|item| &item.name));
        }
        for group in config.callback_table.iter().flat_map(|table| &table.groups) {
            let members = self.api.tables.iter().flat_map(|table| &table.def.member);
            self.among("table", &config.origin(group), group.get_ref(), members);
        }
        let mut namespaces: Vec<&Spanned<Ident>> =
            config.headers.iter().flat_map(|it| it.files.keys()).collect();
        if let Some(loader) = &config.loader {
            namespaces.extend(&loader.setters.unmarked);
            namespaces.extend(loader.side_slot.iter().flat_map(|side| &side.namespaces));
        }
        for name in namespaces {
            self.among(
                "namespace",
                &config.origin(name),
                name.get_ref(),
                self.api.namespaces.iter().map(|it| &it.name),
            );
        }
    }

    fn tools_table(&mut self, tools: &Sourced<Tools>) {
        self.faults.extend(patterns::unmatched(tools, &tools.creates, self.api));
        for (function, parameter) in &tools.releases {
            self.parameter(&tools.origin(function), function.get_ref(), parameter);
        }
        for entry in &tools.unread {
            match entry.get_ref().split_once('.') {
                Some((function, parameter)) => self.parameter(&tools.origin(entry), function, parameter),
                None => {
                    self.faults.push(Diagnostic::error(&tools.origin(entry), "expected `function.parameter`"))
                }
            }
        }
    }

    fn function(&mut self, origin: &Origin, name: &str) {
        self.among("function", origin, name, self.api.functions.iter().map(|function| &function.name));
    }

    fn parameter(&mut self, origin: &Origin, function: &str, name: &str) {
        match self.index.functions.get(function) {
            Some(function) => {
                self.among("parameter", origin, name, function.def.params.iter().map(|it| &it.name))
            }
            None => self.function(origin, function),
        }
    }

    fn among<'n>(&mut self, kind: &str, origin: &Origin, name: &str, known: impl Iterator<Item = &'n Ident>) {
        let known: Vec<&str> = known.map(|name| &**name).collect();
        if !known.contains(&name) {
            self.faults.push(
                Diagnostic::error(origin, format_args!("unknown {kind} `{name}`")).suggest(name, known),
            );
        }
    }
}
