//! Applies a manifest to a checked model, and makes every decision. After this, only a template can fail.

mod answer;
mod attachment;
mod control;
mod literal;
mod meaning;
mod mentions;
mod patterns;
mod reads;
mod role;
mod schema;
mod subset;

use std::collections::HashMap;

pub(crate) use answer::Answer;
#[cfg(feature = "cli")]
pub(crate) use attachment::is_needed_by_layers;
pub(crate) use attachment::{Attachment, FilledTable};
pub(crate) use control::{HookLookUp, TracerTable};
pub(crate) use literal::{Literal, StatusCodes};
#[cfg(feature = "cli")]
pub(crate) use role::look_up_parts;
pub(crate) use role::{Address, BoundRole};

use self::meaning::{Described, Meanings};
use self::patterns::{Patterns, Selection};
pub(crate) use self::subset::Subset;
use crate::check::{Checked, Layouts};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::Index;
use crate::manifest::meaning::MeaningFile;
use crate::manifest::{ApiConfig, Manifest, Options, Sourced};
use crate::model::{Api, Function, Item, LaterSlot, Provenance, Table, Type};
use crate::names;
use crate::schema::Schema;
use crate::syntax::{CType, Ident, Version};

/// What the layer does about a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handling {
    Traced,
    /// Its slot stays the driver's own.
    Excluded,
    /// The layer is what implements it.
    Provided,
}

/// Where a call says whether it succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatusPlace {
    Returned,
    /// Behind the parameter at this place.
    Parameter(usize),
    Nowhere,
}

/// A function's place in a table that a loader has filled.
#[derive(Clone, Copy)]
pub(crate) struct TablePlace<'a> {
    pub getter: &'a Ident,
    pub position: usize,
    /// The first version whose table has it.
    pub since: Version,
}

pub(crate) struct FunctionPlan<'a> {
    pub function: &'a Function,
    pub handling: Handling,
    pub status: StatusPlace,
    pub role: Option<BoundRole<'a>>,
    pub setter: Option<Ident>,
    pub place: Option<TablePlace<'a>>,
    /// What the function returns when there is no next function.
    pub unsupported: Literal,
    /// The versions whose callers must keep what is in the function's slot.
    pub doubtful: Vec<Version>,
    pub described: Described<'a>,
}

impl FunctionPlan<'_> {
    pub fn is_traced(&self) -> bool {
        self.handling == Handling::Traced
    }

    /// Whether the runtime implements the function, be it in the layer or only inside a driver.
    pub fn controls_tracers(&self) -> bool {
        !matches!(self.role, None | Some(BoundRole::LookUp { .. }))
    }
}

/// All that emitters see.
pub(crate) struct Plan<'a> {
    pub api: &'a Api,
    pub index: Index<'a>,
    pub layouts: &'a Layouts,
    pub config: &'a ApiConfig,
    pub options: &'a Options,
    /// Of the traced functions.
    pub schema: Schema<String>,
    /// With `_` for `-`.
    pub crate_name: Ident,
    pub status: StatusCodes,
    /// In the order of the model.
    pub functions: Vec<FunctionPlan<'a>>,
    /// `None` for Level Zero's loader, and for a layer that its user's own code attaches.
    pub attachment: Option<Attachment<'a>>,
    /// `None` if the API has no table that a Rust tool could drive the shared library through.
    pub tracer_table: Option<TracerTable<'a>>,
    /// `None` if the layer traces no look-up. It then refuses callbacks on a driver's extension functions.
    pub hook_look_up: Option<HookLookUp<'a>>,
    pub subset: Subset,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Plan<'a> {
    /// `None` if there is an error.
    pub fn new(
        checked: &'a Checked,
        manifest: &'a Manifest,
        meanings: &'a [MeaningFile],
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let (api, index) = (&checked.api, Index::new(&checked.api));
        let status = diagnostics.take(StatusCodes::resolve(&manifest.api, &index))?;
        let crate_name = diagnostics.take(crate_name(manifest, api));
        mentions::check(manifest, api, diagnostics);
        let (described, rules) = Meanings::new(api, &index, diagnostics).describe(meanings, &status.ty);
        let functions = plan_functions(api, &index, manifest, &status, described, diagnostics);
        check_setters(&manifest.api, &index, &functions, diagnostics);
        if diagnostics.has_errors() {
            return None;
        }
        let mut plan = Self {
            api,
            index,
            layouts: &checked.layouts,
            config: &manifest.api,
            options: &manifest.layer,
            schema: Schema::default(),
            crate_name: crate_name?,
            status,
            functions,
            attachment: None,
            tracer_table: None,
            hook_look_up: None,
            subset: Subset::default(),
            positions: api.functions.iter().enumerate().map(|(at, function)| (&*function.name, at)).collect(),
        };
        plan.attachment = diagnostics.take(attachment::choose(&plan, &manifest.api))?;
        plan.tracer_table = control::tracer_table(&plan);
        plan.hook_look_up = control::hook_look_up(&plan);
        plan.subset = Subset::of(&plan, &manifest.layer, diagnostics);
        let mut schema = plan.describe(rules);
        meaning::check(&mut schema, &Vec::from_iter(plan.traced().map(|it| &it.described)), diagnostics);
        plan.schema = schema;
        if diagnostics.has_errors() { None } else { Some(plan) }
    }

    /// The API's first namespace.
    pub fn name(&self) -> &'a str {
        first_namespace(self.api)
    }

    pub fn function(&self, name: &str) -> &FunctionPlan<'a> {
        &self.functions[self.positions[name]]
    }

    /// Whether only the manifest's extra folders have this namespace.
    pub fn is_extra(&self, namespace: &Ident) -> bool {
        self.api
            .namespaces
            .iter()
            .any(|known| known.name == *namespace && known.provenance == Provenance::Extra)
    }

    /// Whether only the side slot brings this namespace's tables to the layer, and only when it is switched on.
    pub fn is_in_side_slot(&self, namespace: &Ident) -> bool {
        let side = self.config.loader.as_ref().and_then(|loader| loader.side_slot.as_ref());
        side.is_some_and(|side| side.namespaces.iter().any(|name| name.get_ref() == namespace))
    }

    /// Whether its user's own library links the layer, and passes its tables.
    pub fn is_linked(&self) -> bool {
        self.attachment.is_none()
            && self.config.loader.is_none()
            && self.config.driver.is_none()
            && !self.options.tools
    }

    pub fn traced(&self) -> impl Iterator<Item = &FunctionPlan<'a>> {
        self.functions.iter().filter(|planned| planned.is_traced())
    }

    /// The described slots of a table, each with its position.
    pub fn slots(&self, table: &Table) -> impl Iterator<Item = (usize, &FunctionPlan<'a>)> {
        let own = table.slots.iter().enumerate().filter_map(|(at, slot)| Some((at, slot.function.as_ref()?)));
        let later = table.later.iter().map(|slot| (slot.position, &slot.function));
        own.chain(later).map(|(at, function)| (at, self.function(function)))
    }

    /// The tables that follow from classes, as opposed to those that a document lists.
    pub fn class_tables(&self) -> impl Iterator<Item = (&'a Item<Table>, &'a Ident)> + use<'a> {
        self.api.tables.iter().filter_map(|table| Some((table, table.def.member.as_ref()?)))
    }

    /// The enum in which callers pass a version, if the API has one.
    pub fn version_enum(&self) -> Option<&Ident> {
        let name = self.config.version_enum.as_ref()?.get_ref();
        self.index.definition(&CType::named(name))?.enumeration()?;
        Some(name)
    }
}

fn plan_functions<'a>(
    api: &'a Api,
    index: &Index<'a>,
    manifest: &'a Manifest,
    codes: &StatusCodes,
    described: Vec<Described<'a>>,
    diagnostics: &mut Diagnostics,
) -> Vec<FunctionPlan<'a>> {
    let selection = Selection::new(&manifest.layer, api, diagnostics);
    let mut doubts = Vec::new();
    for doubt in &manifest.api.doubtful {
        doubts.push((Patterns::new(&manifest.api, &doubt.functions, diagnostics), &doubt.versions));
    }
    let mut roles = role::bind(manifest, api, index, diagnostics);
    let places = table_places(api, index);

    let mut functions = Vec::new();
    for (function, described) in api.functions.iter().zip(described) {
        let is_provided = manifest.api.provided.as_ref().is_some_and(|it| it.namespace == function.namespace);
        let handling = match (is_provided, selection.contains(function)) {
            (true, _) => Handling::Provided,
            (false, true) => Handling::Traced,
            (false, false) => Handling::Excluded,
        };
        let setter = match &manifest.api.loader {
            _ if is_provided => None,
            Some(loader) => Some(function.setter(&loader.setters)),
            None => Some(function.own_setter(first_namespace(api))),
        };
        let status = diagnostics.take(status_place(function, &codes.ty)).unwrap_or(StatusPlace::Nowhere);
        let unsupported = diagnostics.take(literal::unsupported(function, status, codes, index));
        functions.push(FunctionPlan {
            function,
            handling,
            status,
            role: roles.remove(&*function.name),
            setter,
            place: places.get(&function.name).copied(),
            unsupported: unsupported.unwrap_or(Literal::Zeroed),
            doubtful: doubtful_versions(function, &doubts),
            described,
        });
    }
    functions
}

fn status_place(function: &Function, result: &CType) -> Result<StatusPlace, Diagnostic> {
    let params = &function.def.params;
    let Some(place) = params.iter().position(|param| param.notes.status) else {
        return Ok(if function.def.returns == *result {
            StatusPlace::Returned
        } else {
            StatusPlace::Nowhere
        });
    };
    if params[place].ty.pointee().as_ref() != Some(result) {
        let message = format_args!("`{}` has `[status]`, and so must be a `{result}*`", params[place].name);
        return Err(Diagnostic::error(&params[place].origin, message));
    }
    Ok(StatusPlace::Parameter(place))
}

pub(crate) fn first_namespace(api: &Api) -> &str {
    api.namespaces.first().map_or("api", |namespace| &namespace.name)
}

fn table_places<'a>(api: &'a Api, index: &Index) -> HashMap<&'a Ident, TablePlace<'a>> {
    let mut places = HashMap::new();
    for table in &api.tables {
        let Some(getter) = &table.def.getter else { continue };
        for (position, slot) in table.def.slots.iter().enumerate() {
            if let Some(function) = &slot.function {
                places.insert(
                    function,
                    TablePlace { getter, position, since: index.functions[&**function].since },
                );
            }
        }
        for &LaterSlot { position, since, ref function, .. } in &table.def.later {
            places.insert(function, TablePlace { getter, position, since });
        }
    }
    places
}

fn doubtful_versions(function: &Function, doubts: &[(Patterns, &Vec<Version>)]) -> Vec<Version> {
    let mut doubtful = Vec::new();
    for (patterns, versions) in doubts {
        if patterns.matches(function) {
            doubtful.extend(versions.iter().filter(|&&version| version >= function.since));
        }
    }
    doubtful.sort();
    doubtful.dedup();
    doubtful
}

fn crate_name(manifest: &Manifest, api: &Api) -> Result<Ident, Diagnostic> {
    let Some(given) = &manifest.layer.crate_name else {
        let first = first_namespace(api);
        return Ok(manifest
            .api
            .crate_name
            .clone()
            .unwrap_or_else(|| Ident::derived(format!("{first}_tracing"))));
    };
    let origin = manifest.layer.origin(given);
    let name: Ident =
        given.get_ref().replace('-', "_").parse().map_err(|cause| Diagnostic::error(&origin, cause))?;
    if names::module(Some(&name)) != name {
        let message = format_args!("`{name}` cannot name a crate: use lower case, and no reserved word");
        return Err(Diagnostic::error(&origin, message));
    }
    Ok(name)
}

fn check_setters(
    config: &Sourced<ApiConfig>,
    index: &Index,
    functions: &[FunctionPlan],
    diagnostics: &mut Diagnostics,
) {
    if let Some(loader) = &config.loader {
        let (tracer, phase) = (&loader.setters.tracer, &loader.setters.phase);
        if !matches!(index.definition(&CType::named(tracer.get_ref())), Some(Type::Handle)) {
            diagnostics.push(Diagnostic::error(&config.origin(tracer), "`tracer` must name a handle"));
        }
        if !matches!(index.definition(&CType::named(phase.get_ref())), Some(Type::Enum(_))) {
            diagnostics.push(Diagnostic::error(&config.origin(phase), "`phase` must name an enum"));
        }
    }
    let mut owners = HashMap::new();
    for planned @ FunctionPlan { function, .. } in functions {
        if let Some(setter) = &planned.setter
            && let Some(first) = owners.insert(setter, &function.name)
        {
            let message = format_args!("`{}` and `{first}` would share the setter `{setter}`", function.name);
            diagnostics.push(Diagnostic::error(&function.origin, message));
        }
        if planned.handling == Handling::Provided && !planned.controls_tracers() && !diagnostics.has_errors()
        {
            let message =
                format_args!("the layer is to provide `{}`, but `api.roles` does not say how", function.name);
            diagnostics.push(Diagnostic::error(&function.origin, message));
        }
    }
}
