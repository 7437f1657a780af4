//! Each name that a manifest's `[api]` mentions is in the model.

use toml::Spanned;

use super::patterns;
use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{ApiConfig, ApiSource, Manifest, Sourced};
use crate::model::Api;
use crate::syntax::Ident;

pub(super) fn check(manifest: &Manifest, api: &Api, diagnostics: &mut Diagnostics) {
    let mut mentions = Mentions { api, faults: Vec::new() };
    if manifest.api_source != ApiSource::BuiltIn {
        mentions.api_table(&manifest.api);
    }
    for fault in mentions.faults {
        diagnostics.push(if manifest.api_source == ApiSource::Own { fault } else { fault.into_warning() });
    }
}

struct Mentions<'a> {
    api: &'a Api,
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

    fn function(&mut self, origin: &Origin, name: &str) {
        self.among("function", origin, name, self.api.functions.iter().map(|function| &function.name));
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
