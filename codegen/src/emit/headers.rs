//! C headers for what upstream's headers lack.
//!
//! Those may be older than the spec, so each declaration stands under the
//! first version whose headers are sure to have its types.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::c_types;
use crate::diagnostic::Diagnostic;
use crate::model::Field;
use crate::names;
use crate::plan::{Layer, Planned};
use crate::render::Files;
use crate::syntax::{Ident, Version};

pub(super) fn emit(layer: &Layer, files: &mut Files) -> Result<(), Diagnostic> {
    let description = layer.description;
    if description.loader.is_none() && description.driver.is_none() {
        return Ok(());
    }
    let name = &layer.crate_name;
    let upstream = description.headers.as_ref();
    let includes = layer.api.namespaces.iter().filter_map(|namespace| {
        let members = layer.api.functions.iter().filter(|function| function.namespace == namespace.name);
        let since = members.map(|function| function.since).min()?;
        Some((since, json!(upstream?.files.get(&namespace.name)?)))
    });
    let context = |extra: Value| {
        let mut context =
            json!({ "name": name, "guard": name.to_ascii_uppercase(), "result": layer.status.ty });
        context
            .as_object_mut()
            .into_iter()
            .for_each(|map| map.extend(extra.as_object().cloned().unwrap_or_default()));
        context
    };
    let common = json!({
        "macro": upstream.map(|headers| &headers.version_macro),
        "assumed": hex(upstream.map_or(layer.api.version, |headers| headers.assumed_version)),
        "includes": by_version(includes),
    });
    files.template(format!("include/{name}_common.h"), "common.h", &context(common))?;

    if let Some(loader) = &description.loader {
        let mut namespaces = BTreeMap::<&Ident, Vec<_>>::new();
        for planned in
            layer.traced().filter(|planned| !loader.setters.unmarked.contains(&planned.function.namespace))
        {
            namespaces
                .entry(&planned.function.namespace)
                .or_default()
                .push((declared_since(layer, planned), callback(planned)));
        }
        for (namespace, functions) in namespaces {
            let mut types = Vec::new();
            for run in c_types::definitions(layer, namespace).chunk_by(|one, next| one.0 == next.0) {
                let lines: Vec<_> = run.iter().map(|(_, text)| text).collect();
                types.push(json!({ "since": run[0].0, "hex": hex(run[0].0), "items": lines }));
            }
            let setters = json!({
                "types": types,
                "namespace": namespace,
                "soname": loader.soname,
                "tracer": loader.setters.tracer.get_ref(),
                "phase": loader.setters.phase.get_ref(),
                "unsupported": description.status.unsupported.get_ref(),
                "versions": by_version(functions.into_iter()),
            });
            files.template(format!("include/{name}_{namespace}.h"), "callbacks.h", &context(setters))?;
        }
    }
    if let Some(driver) = &description.driver {
        let version = layer.version_enum().map_or("uint32_t", |name| name);
        let tables = layer.class_tables().filter_map(|(table, member)| {
            let since = layer.slots(&table.is).map(|(_, planned)| declared_since(layer, planned)).min()?;
            let wrap = names::table_wrapper(&table.namespace, member);
            Some((
                since,
                json!(format!("{} {wrap}({version} version, {}* table)", layer.status.ty, table.name)),
            ))
        });
        let is_upstream = |planned: &&Planned| {
            layer.options.extra.iter().all(|extra| extra.namespace != planned.function.namespace)
        };
        let wrappers = layer.traced().filter(is_upstream).map(|planned @ Planned { function, .. }| {
            let params = c_types::parameters(&function.is.params);
            (
                declared_since(layer, planned),
                json!(format!("{} {}({params})", function.is.returns, function.wrapper())),
            )
        });
        let embed = json!({ "switch": driver.switch, "versions": by_version(tables.chain(wrappers)) });
        files.template(format!("include/{name}_embed.h"), "embed.h", &context(embed))?;
    }
    Ok(())
}

fn callback(Planned { function, setter, .. }: &Planned) -> Value {
    let members: Vec<_> = function
        .is
        .params
        .iter()
        .map(|Field { name, ty, .. }| format!("{ty}* {}", names::params_field(name)))
        .collect();
    json!({
        "name": function.name,
        "params": function.params_struct(),
        "members": members,
        "callback": function.callback_type(),
        "result": Some(&function.is.returns).filter(|_| !function.is.is_void()),
        "setter": setter,
    })
}

/// The function's version, or its newest type's, or the first one after that which is not in doubt.
fn declared_since(layer: &Layer, Planned { function, doubtful, .. }: &Planned) -> Version {
    let types = function.is.params.iter().map(|param| &param.ty).chain([&function.is.returns]);
    let newest = types
        .filter_map(|ty| Some(layer.index.types.get(&**ty.name()?)?.since))
        .fold(function.since, Version::max);
    doubtful.iter().fold(newest, |since, &version| {
        if version == since { Version { minor: since.minor.saturating_add(1), ..since } } else { since }
    })
}

fn by_version(items: impl Iterator<Item = (Version, Value)>) -> Vec<Value> {
    let mut groups = BTreeMap::<Version, Vec<Value>>::new();
    items.for_each(|(since, item)| groups.entry(since).or_default().push(item));
    groups
        .into_iter()
        .map(|(since, items)| json!({ "since": since, "hex": hex(since), "items": items }))
        .collect()
}

fn hex(version: Version) -> String {
    format!("{:#x}", version.packed())
}
