//! Applies a manifest to a model. After this, nothing can fail on user input but a template.

mod literal;
mod role;

use std::collections::HashMap;

use globset::{Glob, GlobMatcher};
use toml::Spanned;

use crate::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::manifest::{Description, Manifest, Options, Part, Tools};
use crate::model::{Api, Function, Index, Item, Table, Type};
use crate::syntax::{CType, Ident, Version};
pub(crate) use literal::{Literal, StatusCodes};
pub(crate) use role::{Address, Duty};

/// What the layer does about a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treatment {
    Traced,
    /// Its slot stays the driver's own.
    Excluded,
    /// The layer is what implements it.
    Provided,
}

pub(crate) struct Planned<'a> {
    pub function: &'a Function,
    pub treatment: Treatment,
    pub duty: Option<Duty<'a>>,
    pub setter: Option<Ident>,
    pub unsupported: Literal,
    /// The versions whose callers must keep what is in its slot.
    pub doubtful: Vec<Version>,
    /// Whether the handles or memory that it hands out are the caller's to release.
    pub creates: bool,
    /// The parameter that it releases.
    pub releases: Option<&'a Ident>,
}

impl Planned<'_> {
    pub fn is_traced(&self) -> bool {
        self.treatment == Treatment::Traced
    }
}

/// All that emitters see.
pub(crate) struct Layer<'a> {
    pub api: &'a Api,
    pub index: Index<'a>,
    pub description: &'a Description,
    pub options: &'a Options,
    /// With `_` for `-`.
    pub crate_name: Ident,
    pub status: StatusCodes,
    pub functions: Vec<Planned<'a>>,
    pub tools: Option<&'a Tools>,
    places: HashMap<&'a str, usize>,
    /// For each function in a loader's table, that table's getter and the function's position.
    slots: HashMap<&'a Ident, (&'a Ident, usize)>,
}

impl<'a> Layer<'a> {
    pub fn plan(api: &'a Api, manifest: &'a Manifest, diagnostics: &mut Diagnostics) -> Option<Self> {
        let (description, index) = (&manifest.api, Index::new(api));
        let status = diagnostics.take(StatusCodes::resolve(description, &index))?;
        let crate_name = diagnostics.take(crate_name(manifest, api));
        let mut patterns = Patterns { api, diagnostics };
        let chosen = patterns.selection(manifest);
        let lenient = if manifest.follows_upstream { Unmatched::Allowed } else { Unmatched::Refused };
        let doubtful: Vec<_> = (description.doubtful.iter())
            .map(|entry| (patterns.compile(description, &entry.functions, lenient), &entry.versions))
            .collect();
        let creators = manifest
            .tools
            .as_ref()
            .map(|tools| patterns.compile(tools, &tools.creates, lenient))
            .unwrap_or_default();
        let mut duties = role::resolve(manifest, api, &index, diagnostics);

        let mut functions = Vec::new();
        for function in &api.functions {
            let treatment = if description
                .provided
                .as_ref()
                .is_some_and(|provided| provided.namespace == function.namespace)
            {
                Treatment::Provided
            } else if chosen(function) {
                Treatment::Traced
            } else {
                Treatment::Excluded
            };
            let setters = description
                .loader
                .as_ref()
                .map(|loader| &loader.setters)
                .filter(|_| treatment != Treatment::Provided);
            let mut doubtful: Vec<Version> = doubtful
                .iter()
                .filter(|(names, _)| matches(names, function))
                .flat_map(|(_, versions)| versions.iter().copied())
                .collect();
            doubtful.retain(|version| *version >= function.since);
            doubtful.sort();
            doubtful.dedup();
            let declared =
                function.is.params.iter().find(|param| param.notes.release).map(|param| &param.name);
            functions.push(Planned {
                function,
                treatment,
                duty: duties.remove(&*function.name),
                setter: setters.map(|setters| function.setter(&setters.prefix, &setters.unmarked)),
                unsupported: diagnostics
                    .take(literal::unsupported(function, &status, &index))
                    .unwrap_or(Literal::Zeroed),
                doubtful,
                creates: matches(&creators, function),
                releases: declared.or_else(|| manifest.tools.as_ref()?.releases.get(&function.name)),
            });
        }
        check_setters(description, &index, &functions, diagnostics);

        let mut slots = HashMap::new();
        for table in &api.tables {
            for (at, slot) in table.is.slots.iter().enumerate() {
                if let (Some(getter), Some(function)) = (&table.is.getter, &slot.function) {
                    slots.insert(function, (getter, at));
                }
            }
        }

        Some(Self {
            api,
            slots,
            index,
            description,
            options: &manifest.layer,
            crate_name: crate_name?,
            status,
            functions,
            tools: manifest.tools.as_deref(),
            places: api.functions.iter().enumerate().map(|(at, function)| (&*function.name, at)).collect(),
        })
    }

    pub fn function(&self, name: &str) -> &Planned<'a> {
        &self.functions[self.places[name]]
    }

    /// Whether the namespace is that of one of the manifest's extra folders, and of nothing upstream.
    pub fn is_extra(&self, namespace: &Ident) -> bool {
        let is_upstream =
            self.api.namespaces.iter().any(|known| known.name == *namespace && known.tag.is_some());
        !is_upstream && self.options.extra.iter().any(|extra| extra.namespace == *namespace)
    }

    /// The getter of the function's table, and its position there.
    pub fn slot_of(&self, function: &Ident) -> Option<(&'a Ident, usize)> {
        self.slots.get(function).copied()
    }

    pub fn traced(&self) -> impl Iterator<Item = &Planned<'a>> {
        self.functions.iter().filter(|planned| planned.is_traced())
    }

    /// The described slots of a table, each with its position.
    pub fn slots(&self, table: &Table) -> impl Iterator<Item = (usize, &Planned<'a>)> {
        table
            .slots
            .iter()
            .enumerate()
            .filter_map(|(at, slot)| Some((at, self.function(slot.function.as_ref()?))))
    }

    /// The tables that follow from classes, as opposed to those that a document lists.
    pub fn class_tables(&self) -> impl Iterator<Item = (&'a Item<Table>, &'a Ident)> + use<'a> {
        self.api.tables.iter().filter_map(|table| Some((table, table.is.member.as_ref()?)))
    }

    /// The enum in which callers pass a version, if the API has one.
    pub fn version_enum(&self) -> Option<&Ident> {
        let name = self.description.version_enum.as_ref()?;
        matches!(self.index.definition(&CType::named(name)), Some(Type::Enum(_))).then_some(name)
    }
}

fn crate_name(manifest: &Manifest, api: &Api) -> Result<Ident, Diagnostic> {
    if let Some(name) = &manifest.layer.crate_name {
        let parsed = name.get_ref().replace('-', "_").parse().and_then(|name: Ident| {
            match crate::names::module(Some(&name)) == name {
                true => Ok(name),
                false => Err(format!("`{name}` cannot name a crate: use lower case, and no reserved word")),
            }
        });
        return parsed.map_err(|cause| Diagnostic::error(&manifest.layer.origin(name), cause));
    }
    let first = api.namespaces.first().map_or("api", |namespace| &namespace.name);
    Ok(manifest.api.crate_name.clone().unwrap_or_else(|| Ident::derived(format!("{first}_tracing"))))
}

fn check_setters(
    description: &Part<Description>,
    index: &Index,
    functions: &[Planned],
    diagnostics: &mut Diagnostics,
) {
    if let Some(loader) = &description.loader {
        let (tracer, phase) = (&loader.setters.tracer, &loader.setters.phase);
        if !matches!(index.definition(&CType::named(tracer.get_ref())), Some(Type::Handle)) {
            diagnostics.push(Diagnostic::error(&description.origin(tracer), "`tracer` must name a handle"));
        }
        if !matches!(index.definition(&CType::named(phase.get_ref())), Some(Type::Enum(_))) {
            diagnostics.push(Diagnostic::error(&description.origin(phase), "`phase` must name an enum"));
        }
    }
    let mut owners = HashMap::new();
    for Planned { function, setter, treatment, duty, .. } in functions {
        if let Some(setter) = setter
            && let Some(first) = owners.insert(setter, &function.name)
        {
            let message = format_args!("`{}` and `{first}` would share the setter `{setter}`", function.name);
            diagnostics.push(Diagnostic::error(&function.origin, message));
        }
        if *treatment == Treatment::Provided
            && duty.as_ref().is_none_or(Duty::is_look_up)
            && !diagnostics.has_errors()
        {
            let message =
                format_args!("the layer is to provide `{}`, but `api.roles` does not say how", function.name);
            diagnostics.push(Diagnostic::error(&function.origin, message));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unmatched {
    Allowed,
    Refused,
}

fn matches(patterns: &[GlobMatcher], function: &Function) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(&*function.name))
}

struct Patterns<'a, 'd> {
    api: &'a Api,
    diagnostics: &'d mut Diagnostics,
}

impl<'a> Patterns<'a, '_> {
    fn compile<T>(
        &mut self,
        part: &Part<T>,
        patterns: &[Spanned<String>],
        unmatched: Unmatched,
    ) -> Vec<GlobMatcher> {
        let names = || self.api.functions.iter().map(|function| &*function.name);
        let compile = |text: &str, origin: &Origin| {
            let pattern =
                Glob::new(text).map_err(|error| Diagnostic::error(origin, error))?.compile_matcher();
            if unmatched == Unmatched::Refused && !names().any(|name| pattern.is_match(name)) {
                return Err(Diagnostic::error(
                    origin,
                    format_args!("the pattern `{text}` matches no function"),
                )
                .suggest(text, names()));
            }
            Ok(pattern)
        };
        patterns
            .iter()
            .filter_map(|text| self.diagnostics.take(compile(text.get_ref(), &part.origin(text))))
            .collect()
    }

    /// Whether the manifest asks for a function to be traced.
    fn selection(&mut self, manifest: &'a Manifest) -> impl Fn(&Function) -> bool + use<'a> {
        let options = &manifest.layer;
        let known = || self.api.namespaces.iter().map(|namespace| &*namespace.name);
        for name in options
            .namespaces
            .iter()
            .flatten()
            .filter(|name| !known().any(|known| known == &**name.get_ref()))
        {
            let error = Diagnostic::error(
                &options.origin(name),
                format_args!("unknown namespace `{}`", name.get_ref()),
            );
            self.diagnostics.push(
                error.help(format_args!("the namespaces are {}", known().collect::<Vec<_>>().join(", "))),
            );
        }
        let include =
            options.include.as_ref().map(|patterns| self.compile(options, patterns, Unmatched::Refused));
        let exclude = self.compile(options, &options.exclude, Unmatched::Refused);
        move |function| {
            let is_listed =
                |names: &Vec<Spanned<Ident>>| names.iter().any(|name| *name.get_ref() == function.namespace);
            let is_extra = options.extra.iter().any(|extra| extra.namespace == function.namespace);
            (is_extra || options.namespaces.as_ref().is_none_or(is_listed))
                && include.as_ref().is_none_or(|patterns| matches(patterns, function))
                && !matches(&exclude, function)
        }
    }
}
