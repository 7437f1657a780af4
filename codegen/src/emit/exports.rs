//! The crates that export C symbols. Each is a thin shell around the `api` crate.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::json;

use super::functions::wrapper_doc;
use super::tables::{fill_name, provided_slot, wrapped_slot};
use super::tokens::{FILL_CONTRACT, safety_doc};
use super::{Place, by_namespace, place};
use crate::diagnostic::Diagnostic;
use crate::manifest::{Driver, Loader, Setters};
use crate::model::Item;
use crate::names;
use crate::plan::{Layer, Planned, Treatment};
use crate::render::Files;
use crate::syntax::Ident;

type Emitter<'a> = Box<dyn Fn() -> TokenStream + Send + Sync + 'a>;

/// A crate with the same files as `api`, where it has something to put in them.
#[derive(Default)]
struct Shell<'a>(BTreeMap<Place, Vec<Emitter<'a>>>);

impl<'a> Shell<'a> {
    fn add<T>(&mut self, item: &Item<T>, emitter: impl Fn() -> TokenStream + Send + Sync + 'a) {
        self.0.entry(place(item)).or_default().push(Box::new(emitter));
    }

    fn emit(
        self,
        layer: &Layer,
        folder: &str,
        summary: &str,
        files: &mut Files<'a>,
    ) -> Result<(), Diagnostic> {
        let spelled = |name: &Ident| names::rust(name).to_string();
        let namespaces: Vec<_> = (by_namespace(self.0.keys()).into_iter())
            .map(|(name, modules)| json!({ "name": spelled(name), "modules": modules }))
            .collect();
        let context = json!({ "summary": summary, "api": layer.crate_name, "namespaces": namespaces });
        files.template(format!("{folder}/src/lib.rs"), "exports.rs", &context)?;
        for ((namespace, module), emitters) in self.0 {
            files.rust(format!("{folder}/src/{namespace}/{module}.rs"), move || {
                let items = emitters.iter().map(|emitter| emitter());
                quote!(use crate::api::{self, *}; #(#items)*)
            });
        }
        Ok(())
    }
}

pub(super) fn emit<'a>(layer: &'a Layer, files: &mut Files<'a>) -> Result<(), Diagnostic> {
    if let Some(loader) = &layer.description.loader {
        loader_library(layer, loader).emit(
            layer,
            "layer",
            "The shared library that the loader opens.",
            files,
        )?;
        let mut context = json!({
            "api": layer.crate_name,
            "library": loader.library,
            "soname": loader.soname,
            "side": loader.side_slot,
        });
        files.template("preload/src/lib.rs", "preload.rs", &context)?;
        if let Some(side) = &loader.side_slot {
            let getters = layer.class_tables().map(|(table, _)| {
                let traced = side.namespaces.contains(&table.namespace);
                json!({ "name": table.is.getter, "traced": traced })
            });
            context["getters"] = getters.collect();
            files.template(format!("{}/src/lib.rs", side.folder), "side_slot.rs", &context)?;
        }
    }
    if let Some(driver) = &layer.description.driver {
        embedded_library(layer, driver).emit(
            layer,
            "embed",
            "The layer for a driver to link, from C or from Rust.",
            files,
        )?;
    }
    Ok(())
}

fn export(docs: TokenStream, name: &Ident, prototype: TokenStream, body: TokenStream) -> TokenStream {
    quote! {
        #docs
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn #name #prototype {
            #body
        }
    }
}

/// The loader exports these names too, so tables are given the private functions of `api`.
fn loader_library<'a>(layer: &'a Layer, loader: &'a Loader) -> Shell<'a> {
    let mut shell = Shell::default();
    for table in layer.api.tables.iter().filter(|table| table.is.getter.is_some()) {
        shell.add(table, move || {
            let (name, docs) = (fill_name(table), safety_doc("Fills the loader's table.", FILL_CONTRACT));
            export(docs, &name, layer.fill_prototype(&table.name), quote!(api::#name(version, table)))
        });
    }
    let slots = layer.api.tables.iter().flat_map(|table| &table.is.slots).flat_map(|slot| &slot.function);
    let in_tables: HashSet<_> = slots.collect();
    for planned @ Planned { function, .. } in &layer.functions {
        if let Some(setter) = &planned.setter {
            shell.add(function, move || register_callback(layer, &loader.setters, planned, setter));
        } else if planned.treatment == Treatment::Provided && !in_tables.contains(&function.name) {
            shell.add(function, move || {
                let (name, arguments) = (&function.name, function.is.arguments());
                let docs = safety_doc("Looked up by name.", "Each pointer is null or valid.");
                export(docs, name, function.is.prototype(), quote!(api::control::#name(#arguments)))
            });
        }
    }
    shell
}

fn register_callback(layer: &Layer, setters: &Setters, planned: &Planned, setter: &Ident) -> TokenStream {
    let (name, callback) = (&planned.function.name, planned.function.callback_type());
    let (tracer, phase, result) = (setters.tracer.get_ref(), setters.phase.get_ref(), &layer.status.ty);
    let contract = "The callback may be called until the tracer is destroyed.";
    if !planned.is_traced() {
        let docs = safety_doc(
            format_args!("Refuses, since this layer leaves `{name}` out."),
            "Nothing is asked of the caller.",
        );
        let prototype = quote!((_: #tracer, _: #phase, _: Option<#callback>) -> #result);
        return export(docs, setter, prototype, quote!(api::status(Err(rt::Error::Unsupported))));
    }
    export(
        safety_doc(format_args!("Sets or clears a callback of `{name}`."), contract),
        setter,
        quote!((tracer: #tracer, phase: #phase, callback: Option<#callback>) -> #result),
        quote!(api::status(rt::control::register_for::<#name, _>(tracer.0, phase.0, callback))),
    )
}

/// A driver has getters of its own, so this exports none.
fn embedded_library<'a>(layer: &'a Layer, driver: &'a Driver) -> Shell<'a> {
    let mut shell = Shell::default();
    for Planned { function, .. } in layer.traced() {
        shell.add(function, move || {
            let (wrapper, arguments) = (function.wrapper(), function.is.arguments());
            export(
                wrapper_doc(function),
                &wrapper,
                function.is.prototype(),
                quote!(api::#wrapper(#arguments)),
            )
        });
    }
    for (table, member) in layer.class_tables() {
        shell.add(table, move || {
            let slots = layer.slots(&table.is).filter_map(|(at, planned)| match &planned.duty {
                Some(duty) if !duty.is_look_up() => Some(provided_slot(at, planned)),
                _ => planned.is_traced().then(|| wrapped_slot(at, planned)),
            });
            let (switch, fill) = (&*driver.switch, layer.fill_call());
            let docs = safety_doc(
                format_args!("Traces a table that the driver has filled, if `{switch}` is 1."),
                FILL_CONTRACT,
            );
            let body = quote! {
                if !rt::switched_on(#switch) {
                    return api::status(Ok(()));
                }
                let slots = [#(#slots),*];
                #fill
            };
            export(
                docs,
                &names::table_wrapper(&table.namespace, member),
                layer.fill_prototype(&table.name),
                body,
            )
        });
    }
    shell
}
