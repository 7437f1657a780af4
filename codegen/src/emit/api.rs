//! The `api` crate: one file for each class, and no exported symbol.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::schema::Description;
use super::tokens::number;
use super::{Module, attachment, by_namespace, context, control, functions, rust_name, tables, types};
use crate::diagnostic::Diagnostic;
use crate::manifest::Loader;
use crate::model::{Constant, Item, Table, Type};
use crate::names;
use crate::plan::{FunctionPlan, Plan, StatusCodes, TracerTable};
use crate::render::FileSet;
use crate::syntax::Ident;

/// What one class's file holds.
#[derive(Default)]
struct Class<'a> {
    constants: Vec<&'a Item<Constant>>,
    types: Vec<&'a Item<Type>>,
    functions: Vec<&'a FunctionPlan<'a>>,
    tables: Vec<&'a Item<Table>>,
}

pub(super) fn emit<'a>(
    plan: &'a Plan,
    description: &'a Description,
    files: &mut FileSet<'a>,
) -> Result<(), Diagnostic> {
    let mut classes = BTreeMap::<Module, Class>::new();
    for item in plan.api.constants.iter().filter(|item| plan.subset.has(&item.name)) {
        classes.entry(Module::of(item)).or_default().constants.push(item);
    }
    for item in plan.api.types.iter().filter(|item| plan.subset.has(&item.name)) {
        classes.entry(Module::of(item)).or_default().types.push(item);
    }
    for planned in plan.functions.iter().filter(|planned| plan.subset.has(&planned.function.name)) {
        classes.entry(Module::of(planned.function)).or_default().functions.push(planned);
    }
    for item in plan.api.tables.iter().filter(|item| plan.subset.has(&item.name)) {
        classes.entry(Module::of(item)).or_default().tables.push(item);
    }

    let mut root = context::ApiRoot { namespaces: Vec::new(), control: false, loaded: false };
    for (namespace, modules) in by_namespace(classes.keys()) {
        root.namespaces.push(rust_name(namespace));
        let (namespace, modules) = (namespace.clone(), modules.into_iter().cloned().collect::<Vec<_>>());
        files.rust(format!("api/src/{namespace}/mod.rs"), move || {
            namespace_module(plan, &namespace, &modules)
        });
    }
    if plan.functions.iter().any(FunctionPlan::controls_tracers) {
        root.control = true;
        files.rust("api/src/control.rs", || control::module(plan));
    }
    if let (Some(loader), Some(table)) = (&plan.config.loader, &plan.tracer_table) {
        root.loaded = true;
        files.template("api/src/loaded.rs", "loaded.rs", &loaded(loader, table))?;
    }
    files.template("api/src/lib.rs", "lib.rs", &root)?;
    files.rust("api/src/whole_api.rs", || whole_api(plan, description));

    for (module, class) in classes {
        files.rust_in_parts(module.path("api"), move || {
            let constants = class.constants.into_iter().map(types::constant);
            let types = class.types.into_iter().map(types::definition);
            let functions = class.functions.into_iter().map(|planned| functions::function(plan, planned));
            let tables = class.tables.into_iter().map(|table| tables::table(plan, table));
            std::iter::once(quote! { use super::*; })
                .chain(constants)
                .chain(types)
                .chain(functions)
                .chain(tables)
        });
    }
    Ok(())
}

fn namespace_module(plan: &Plan, namespace: &Ident, modules: &[Ident]) -> TokenStream {
    let containers = tables::containers(plan, namespace);
    let callbacks = match &plan.api.callback_table {
        Some(table) if table.namespace == *namespace => tables::callback_table(plan, table),
        _ => quote!(),
    };
    quote! {
        #(mod #modules;)*

        use super::*;
        #(pub use self::#modules::*;)*

        #containers
        #callbacks
    }
}

/// The API's version, its result codes and the list of its functions.
fn whole_api(plan: &Plan, description: &Description) -> TokenStream {
    let StatusCodes { ty, success, unsupported, others, .. } = &plan.status;
    let (errors, codes): (Vec<_>, Vec<_>) =
        others.iter().map(|(error, code)| (names::rust(error), code)).unzip();
    let version = number(plan.api.version.packed());
    let traced: Vec<_> = plan.traced().map(|planned| &planned.function.name).collect();
    let count = number(traced.len());
    let version_type = plan.version_type();
    let own_version = plan.version_enum().map_or(quote!(API_VERSION), |name| quote!(#name(API_VERSION as _)));
    let state = attachment::state(plan, description);
    quote! {
        use super::*;

        #state

        /// The API version that this was generated for, with the major number in the upper half.
        pub const API_VERSION: u32 = #version;

        #[doc(hidden)]
        pub type LayergenCode = #ty;

        /// The result code for an outcome of the runtime.
        pub fn status(outcome: Result<(), rt::Error>) -> #ty {
            match outcome {
                Ok(()) => #success,
                #(Err(rt::Error::#errors) => #codes,)*
                Err(rt::Error::Unsupported) => #unsupported,
            }
        }

        #[doc(hidden)]
        pub const LAYERGEN_VERSION: #version_type = #own_version;

        /// Every function that the layer traces.
        #[derive(Clone, Copy, Debug)]
        pub struct Api;

        impl rt::Api for Api {
            fn visit(visitor: &mut impl rt::Visitor) {
                #(visitor.visit::<#traced>();)*
            }
        }

        /// Numbers the functions in one place, so that a new one changes no other file.
        pub(crate) enum Position { #(#traced),* }

        #[doc(hidden)]
        pub static LAYERGEN_NEXT: rt::table::AllNext<#count> = rt::table::AllNext::new();

        impl Position {
            #[inline]
            pub(crate) fn next(self) -> &'static rt::table::Next {
                &LAYERGEN_NEXT.0[self as usize]
            }
        }
    }
}

fn loaded<'a>(loader: &'a Loader, table: &TracerTable<'a>) -> context::Loaded<'a> {
    let (record, flag) = (table.record, &table.flag.ty);
    context::Loaded {
        library: &loader.library,
        soname: &loader.soname,
        prefix: &loader.setters.prefix,
        getter: table.getter,
        table: &table.table.name,
        tracer: loader.setters.tracer.get_ref(),
        result: table.result,
        create: context::Create {
            slot: rust_name(table.create),
            descriptor: table.descriptor.ty.name(),
            user_data: &table.user_data.name,
            stype: record
                .stypes
                .first()
                .map(|it| context::Stype { member: &record.members[0].name, value: &it.name }),
        },
        destroy: rust_name(table.destroy),
        enable: rust_name(table.enable),
        flag: quote!(#flag).to_string(),
    }
}
