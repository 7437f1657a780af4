//! What a layer that leaves functions out still needs of its API.

use std::collections::HashSet;

use toml::Spanned;

use super::patterns::Patterns;
use super::{Handling, Plan};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::manifest::{Options, Sourced};
use crate::syntax::CType;

/// The names of functions, tables, types, enumerators and constants. `None` stands for all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Subset(Option<HashSet<String>>);

impl Subset {
    #[cfg(feature = "cli")]
    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(name))
    }

    pub(super) fn of(plan: &Plan, options: &Sourced<Options>, diagnostics: &mut Diagnostics) -> Self {
        let api = plan.api;
        let mut names = HashSet::new();
        for text in &options.keep {
            let pattern = Patterns::new(options, std::slice::from_ref::<Spanned<String>>(text), diagnostics);
            let all = || api.names().chain(api.tables.iter().map(|table| &table.name)).map(|name| &**name);
            let matched = Vec::from_iter(all().filter(|name| pattern.matches_name(name)).map(String::from));
            if matched.is_empty() {
                let message = format_args!("the pattern `{}` matches no name", text.get_ref());
                diagnostics
                    .push(Diagnostic::error(&options.origin(text), message).suggest(text.get_ref(), all()));
            }
            names.extend(matched);
        }
        if options.tools || plan.functions.iter().all(|planned| planned.handling != Handling::Excluded) {
            return Self(None);
        }

        let mut pending = vec![plan.status.ty.clone()];
        pending.extend(plan.version_enum().map(CType::named));
        for setters in plan.config.loader.iter().map(|loader| &loader.setters) {
            pending.extend([&setters.tracer, &setters.phase].map(|name| CType::named(name.get_ref())));
        }
        for planned in &plan.functions {
            let name = &*planned.function.name;
            if planned.handling != Handling::Excluded || planned.controls_tracers() || names.contains(name) {
                names.insert(name.into());
                pending.extend(planned.function.def.uses().into_iter().cloned());
            }
        }
        for table in &api.tables {
            // One that a document lists may be a type, and its user's code fills it.
            if table.def.member.is_none()
                || plan.slots(&table.def).any(|(_, it)| names.contains(&*it.function.name))
            {
                names.insert(table.name.to_string());
            }
        }
        for item in &api.types {
            let mut values =
                item.def.enumeration().into_iter().flat_map(|it| it.all().map(|it| &it.name).chain(&it.bits));
            if names.contains(&*item.name) || values.any(|name| names.contains(&**name)) {
                pending.push(CType::named(&item.name));
            }
        }

        let mut reached = HashSet::new();
        while let Some(ty) = pending.pop() {
            names.extend(ty.name().map(ToString::to_string));
            let Some(item) = plan.index.item(&ty).filter(|item| reached.insert(&item.name)) else { continue };
            names.insert(item.name.to_string());
            pending.extend(item.def.uses().into_iter().cloned());
            if let Some(enumeration) = item.def.enumeration() {
                pending.push(enumeration.integer.clone());
                names.extend(enumeration.all().map(|entry| entry.name.to_string()));
            }
        }
        Self(Some(names))
    }
}
