//! C headers for what upstream's headers lack.
//!
//! Those may be older than the spec, so each declaration stands under the
//! first version whose headers are sure to have its types.

use serde::Serialize;

use super::c_spelling::Speller;
use super::context::{Additions, Callback, Callbacks, Common, Embed, Header, Since, TracerHeader};
use super::{attachment, c_types};
use crate::diagnostic::Diagnostic;
use crate::manifest::{Driver, Loader};
use crate::model::{Field, Provenance};
use crate::names;
use crate::plan::{Attachment, FunctionPlan, Plan};
use crate::render::FileSet;
use crate::syntax::{CType, Ident, Version};

pub(super) fn emit(plan: &Plan, files: &mut FileSet) -> Result<(), Diagnostic> {
    if plan.attachment.is_some() || plan.is_linked() {
        write(plan, "", "tracer.h", tracer(plan), files)?;
    }
    if plan.config.loader.is_none() && plan.config.driver.is_none() {
        return Ok(());
    }
    write(plan, "common", "common.h", common(plan), files)?;
    if let Some(loader) = &plan.config.loader {
        write(plan, "", "additions.h", additions(plan, loader), files)?;
        for namespace in &plan.api.namespaces {
            let name = &namespace.name;
            let is_traced = plan.traced().any(|it| it.function.namespace == *name);
            if plan.is_extra(name) || is_traced && !loader.setters.is_unmarked(name) {
                write(plan, name, "callbacks.h", callbacks(plan, loader, name), files)?;
            }
        }
    }
    if let Some(driver) = &plan.config.driver {
        write(plan, "embed", "embed.h", embed(plan, driver), files)?;
    }
    Ok(())
}

fn write(
    plan: &Plan,
    stem: &str,
    template: &str,
    own: impl Serialize,
    files: &mut FileSet,
) -> Result<(), Diagnostic> {
    let name = &plan.crate_name;
    let header = Header { name, guard: name.to_ascii_uppercase(), result: &plan.status.ty, own };
    let joint = if stem.is_empty() { "" } else { "_" };
    files.template(format!("include/{name}{joint}{stem}.h"), template, &header)
}

fn tracer<'a>(plan: &'a Plan) -> TracerHeader<'a> {
    let (mut speller, mut functions) = (Speller::new(plan), Vec::new());
    for planned @ FunctionPlan { function, .. } in plan.traced() {
        // A library that reports its calls passes structs that its own header defines.
        if matches!(&plan.attachment, Some(Attachment::Xpti(xpti)) if *xpti.stand_in.get_ref() != function.name)
        {
            functions.push(Callback { members: Vec::new(), ..callback(planned, &mut CType::to_string) });
        } else {
            functions
                .push(Callback { name: function.symbol(), ..callback(planned, &mut |ty| speller.spell(ty)) });
        }
    }
    let (namespace, fills) = (plan.name(), attachment::fills(plan));
    TracerHeader {
        namespace,
        prefix: names::tracer_prefix(namespace),
        fills,
        types: speller.declarations,
        functions,
    }
}

fn additions<'a>(plan: &'a Plan, loader: &'a Loader) -> Additions<'a> {
    Additions {
        namespace: plan.config.provided.as_ref().map_or(plan.name(), |provided| &provided.namespace),
        prefix: &loader.setters.prefix,
        library: &loader.library,
        soname: &loader.soname,
        tracer: loader.setters.tracer.get_ref(),
        phase: loader.setters.phase.get_ref(),
        unsupported: plan.config.status.unsupported.get_ref(),
    }
}

fn common<'a>(plan: &Plan<'a>) -> Common<'a> {
    let Some(upstream) = &plan.config.headers else {
        return Common { r#macro: None, assumed: hex(plan.api.version), includes: Vec::new() };
    };
    let mut includes = Vec::new();
    for namespace in &plan.api.namespaces {
        let functions = plan.api.functions.iter().filter(|function| function.namespace == namespace.name);
        if let Some(since) = functions.map(|function| function.since).min()
            && let Some((_, files)) =
                upstream.files.iter().find(|(name, _)| *name.get_ref() == namespace.name)
        {
            includes.push((since, &files[..]));
        }
    }
    Common {
        r#macro: Some(&upstream.version_macro),
        assumed: hex(upstream.assumed_version),
        includes: by_version(includes),
    }
}

fn callbacks<'a>(plan: &'a Plan, loader: &'a Loader, namespace: &'a Ident) -> Callbacks<'a> {
    let functions = plan.traced().filter(|planned| planned.function.namespace == *namespace);
    Callbacks {
        namespace,
        library: &loader.library,
        soname: &loader.soname,
        tracer: loader.setters.tracer.get_ref(),
        phase: loader.setters.phase.get_ref(),
        unsupported: plan.config.status.unsupported.get_ref(),
        others: c_types::other_headers(plan, namespace),
        types: in_runs(c_types::definitions(plan, namespace)),
        versions: by_version(
            functions
                .map(|planned| (declared_since(plan, planned), callback(planned, &mut CType::to_string)))
                .collect(),
        ),
    }
}

fn callback<'a>(
    FunctionPlan { function, setter, .. }: &'a FunctionPlan,
    spell: &mut impl FnMut(&CType) -> String,
) -> Callback<'a> {
    // C has no empty struct.
    let params = &function.def.params;
    let member = |Field { name, ty, .. }: &Field| format!("{}* {}", spell(ty), names::params_field(name));
    Callback {
        name: &function.name,
        params: function.params_struct(),
        members: if params.is_empty() {
            vec!["char unused".into()]
        } else {
            params.iter().map(member).collect()
        },
        callback: function.callback_type(),
        result: if function.def.is_void() { None } else { Some(spell(&function.def.returns)) },
        setter: setter.as_ref(),
    }
}

fn embed<'a>(plan: &Plan, driver: &'a Driver) -> Embed<'a> {
    let (result, version) = (&plan.status.ty, plan.version_enum().map_or("uint32_t", |name| name));
    let mut declarations = Vec::new();
    for (table, member) in plan.class_tables() {
        if let Some(since) = plan.slots(&table.def).map(|(_, planned)| declared_since(plan, planned)).min() {
            let wrap = names::table_wrapper(&table.namespace, member);
            declarations.push((since, format!("{result} {wrap}({version} version, {}* table)", table.name)));
        }
    }
    for planned @ FunctionPlan { function, .. } in plan.traced() {
        if function.provenance == Provenance::Spec {
            let params = function.def.c_parameters();
            let declaration = format!("{} {}({params})", function.def.returns, function.wrapper());
            declarations.push((declared_since(plan, planned), declaration));
        }
    }
    Embed { switch: &driver.switch, versions: by_version(declarations) }
}

/// The function's version, or its newest type's, or the first one after that which is not in doubt.
fn declared_since(plan: &Plan, FunctionPlan { function, doubtful, .. }: &FunctionPlan) -> Version {
    let mut since = function.since;
    for ty in function.def.uses() {
        if let Some(item) = plan.index.item(ty) {
            since = since.max(item.since);
        }
    }
    for &version in doubtful {
        if version == since {
            since.minor = since.minor.saturating_add(1);
        }
    }
    since
}

fn by_version<T>(mut items: Vec<(Version, T)>) -> Vec<Since<T>> {
    items.sort_by_key(|(since, _)| *since);
    in_runs(items)
}

/// Groups neighbours of one version, and keeps the order.
fn in_runs<T>(items: Vec<(Version, T)>) -> Vec<Since<T>> {
    let mut runs: Vec<Since<T>> = Vec::new();
    for (since, item) in items {
        match runs.last_mut() {
            Some(run) if run.since == since => run.items.push(item),
            _ => runs.push(Since { since, hex: hex(since), items: vec![item] }),
        }
    }
    runs
}

fn hex(version: Version) -> String {
    format!("{:#x}", version.packed())
}
