//! The crates that export C symbols. Each is a thin shell around the `api` crate.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::functions::wrapper_doc;
use super::tables::{provided_slot, wrapped_slot};
use super::tokens::{FILL_CONTRACT, safety_doc};
use super::{Module, by_namespace, context, rust_name};
use crate::diagnostic::Diagnostic;
use crate::manifest::{Driver, Loader, Setters};
use crate::model::Item;
use crate::names;
use crate::plan::{FunctionPlan, Handling, Plan};
use crate::render::FileSet;
use crate::syntax::Ident;

type Emitter<'a> = Box<dyn Fn() -> TokenStream + Send + Sync + 'a>;

/// A crate with the same files as `api`, where it has something to put in them.
#[derive(Default)]
struct Shell<'a> {
    modules: BTreeMap<Module, Vec<Emitter<'a>>>,
    /// The exports that a subset has no work for.
    idle_getters: Vec<Ident>,
    idle_setters: Vec<&'a Ident>,
    /// The start of the names of what the layer adds to its loader's tracer API.
    additions: Option<&'a Ident>,
}

impl<'a> Shell<'a> {
    fn add<T>(&mut self, item: &Item<T>, emitter: impl Fn() -> TokenStream + Send + Sync + 'a) {
        self.modules.entry(Module::of(item)).or_default().push(Box::new(emitter));
    }

    fn emit(
        self,
        plan: &Plan,
        folder: &str,
        summary: &str,
        files: &mut FileSet<'a>,
    ) -> Result<(), Diagnostic> {
        let mut namespaces = Vec::new();
        for (name, modules) in by_namespace(self.modules.keys()) {
            namespaces.push(context::Modules { name: rust_name(name), modules });
        }
        let (idle_getters, idle_setters, additions) =
            (&self.idle_getters, &self.idle_setters, self.additions);
        let root = context::ExportsRoot {
            summary,
            api: &plan.crate_name,
            namespaces,
            idle_getters,
            idle_setters,
            additions,
        };
        files.template(format!("{folder}/src/lib.rs"), "exports.rs", &root)?;
        for (module, emitters) in self.modules {
            files.rust_in_parts(module.path(folder), move || {
                let items = emitters.into_iter().map(|emitter| emitter());
                std::iter::once(quote! { use crate::api::{self, *}; }).chain(items)
            });
        }
        Ok(())
    }
}

pub(super) fn emit<'a>(plan: &'a Plan, files: &mut FileSet<'a>) -> Result<(), Diagnostic> {
    if let Some(loader) = &plan.config.loader {
        loader_library(plan, loader).emit(
            plan,
            "layer",
            "The shared library that the loader opens.",
            files,
        )?;
        let mut libraries = context::LoaderLibraries {
            api: &plan.crate_name,
            library: &loader.library,
            soname: &loader.soname,
            side: loader.side_slot.as_ref(),
            getters: Vec::new(),
        };
        files.template("preload/src/lib.rs", "preload.rs", &libraries)?;
        if let Some(side) = &loader.side_slot {
            for (table, _) in plan.class_tables() {
                let traced = plan.is_in_side_slot(&table.namespace);
                libraries.getters.push(context::Getter { name: table.fill_function(), traced });
            }
            files.template(format!("{}/src/lib.rs", side.folder), "side_slot.rs", &libraries)?;
        }
    }
    if let Some(driver) = &plan.config.driver {
        let summary = "The layer for a driver to link, from C or from Rust.";
        embedded_library(plan, driver).emit(plan, "embed", summary, files)?;
    }
    Ok(())
}

fn export(attributes: TokenStream, name: &Ident, prototype: TokenStream, body: TokenStream) -> TokenStream {
    quote! {
        #attributes
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn #name #prototype {
            #body
        }
    }
}

/// The loader exports these names too, so tables are given the private functions of `api`.
fn loader_library<'a>(plan: &'a Plan, loader: &'a Loader) -> Shell<'a> {
    let mut shell = Shell { additions: Some(&loader.setters.prefix), ..Shell::default() };
    for table in plan.api.tables.iter().filter(|table| table.def.getter.is_some()) {
        if !plan.subset.has(&table.name) {
            shell.idle_getters.push(table.fill_function());
            continue;
        }
        shell.add(table, move || {
            let (name, docs) =
                (table.fill_function(), safety_doc("Fills the loader's table.", FILL_CONTRACT));
            // Side by side, the getters take a process that loads the layer one page fault between them.
            let attributes =
                quote!(#docs #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.getters"))]);
            let body = quote! {
                let result = api::#name(version, table);
                LAYERGEN_LAYER.record_tables(&LAYERGEN_NEXT.0);
                result
            };
            export(attributes, &name, plan.fill_prototype(&table.name), body)
        });
    }
    let slots = plan.api.tables.iter().flat_map(|table| &table.def.slots).flat_map(|slot| &slot.function);
    let in_tables: HashSet<_> = slots.collect();
    for planned @ FunctionPlan { function, .. } in &plan.functions {
        if let Some(setter) = &planned.setter {
            if planned.is_traced() {
                shell.add(function, move || register_callback(plan, &loader.setters, planned, setter));
            } else {
                shell.idle_setters.push(setter);
            }
        } else if planned.handling == Handling::Provided && !in_tables.contains(&function.name) {
            shell.add(function, move || {
                let (name, arguments) = (&function.name, function.def.arguments());
                let docs = safety_doc("Looked up by name.", "Each pointer is null or valid.");
                export(docs, name, function.def.prototype(), quote!(api::control::#name(#arguments)))
            });
        }
    }
    shell
}

fn register_callback(plan: &Plan, setters: &Setters, planned: &FunctionPlan, setter: &Ident) -> TokenStream {
    let (name, callback) = (&planned.function.name, planned.function.callback_type());
    let (tracer, phase, result) = (setters.tracer.get_ref(), setters.phase.get_ref(), &plan.status.ty);
    let contract = "The callback may be called until the tracer is destroyed.";
    export(
        safety_doc(format_args!("Sets or clears a callback of `{name}`."), contract),
        setter,
        quote!((tracer: #tracer, phase: #phase, callback: Option<#callback>) -> #result),
        quote!(rt::control::register_for::<#name, _, _>(tracer.0, phase.0, callback, api::status)),
    )
}

/// A driver has getters of its own, so this exports none.
fn embedded_library<'a>(plan: &'a Plan, driver: &'a Driver) -> Shell<'a> {
    let mut shell = Shell::default();
    for FunctionPlan { function, .. } in plan.traced() {
        shell.add(function, move || {
            let (wrapper, arguments) = (function.wrapper(), function.def.arguments());
            export(
                wrapper_doc(function),
                &wrapper,
                function.def.prototype(),
                quote!(api::#wrapper(#arguments)),
            )
        });
    }
    for (table, member) in plan.class_tables() {
        if !plan.subset.has(&table.name) {
            shell.idle_getters.push(names::table_wrapper(&table.namespace, member));
            continue;
        }
        shell.add(table, move || {
            let mut slots = Vec::new();
            for (at, planned) in plan.slots(&table.def) {
                if planned.controls_tracers() {
                    slots.push(provided_slot(at, planned));
                } else if planned.is_traced() {
                    slots.push(wrapped_slot(at, planned));
                }
            }
            let (switch, fill) = (&*driver.switch, plan.fill_call(&slots));
            let docs = safety_doc(
                format_args!("Traces a table that the driver has filled, if `{switch}` is 1."),
                FILL_CONTRACT,
            );
            let body = quote! {
                if !rt::switched_on(#switch) {
                    return api::status(Ok(()));
                }
                #fill
            };
            export(
                docs,
                &names::table_wrapper(&table.namespace, member),
                plan.fill_prototype(&table.name),
                body,
            )
        });
    }
    shell
}
