//! The `api` crate: one file for each class, and no exported symbol.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::json;

use super::tokens::number;
use super::{Place, by_namespace, control, functions, place, tables, types};
use crate::diagnostic::Diagnostic;
use crate::model::{Constant, Field, Item, Table, Type};
use crate::names;
use crate::plan::{Duty, Layer, Planned, StatusCodes};
use crate::render::Files;
use crate::syntax::Ident;

/// What one class's file holds.
#[derive(Default)]
struct Class<'a> {
    constants: Vec<&'a Item<Constant>>,
    types: Vec<&'a Item<Type>>,
    functions: Vec<&'a Planned<'a>>,
    tables: Vec<&'a Item<Table>>,
}

pub(super) fn emit<'a>(layer: &'a Layer, files: &mut Files<'a>) -> Result<(), Diagnostic> {
    let mut classes = BTreeMap::<Place, Class>::new();
    layer.api.constants.iter().for_each(|item| classes.entry(place(item)).or_default().constants.push(item));
    layer.api.types.iter().for_each(|item| classes.entry(place(item)).or_default().types.push(item));
    layer
        .functions
        .iter()
        .for_each(|planned| classes.entry(place(planned.function)).or_default().functions.push(planned));
    layer.api.tables.iter().for_each(|item| classes.entry(place(item)).or_default().tables.push(item));

    let namespaces = by_namespace(classes.keys());
    for (&namespace, modules) in &namespaces {
        let (namespace, modules) = (namespace.clone(), modules.iter().copied().cloned().collect::<Vec<_>>());
        files.rust(format!("api/src/{namespace}/mod.rs"), move || {
            namespace_module(layer, &namespace, &modules)
        });
    }
    let has_control = layer.functions.iter().flat_map(|planned| &planned.duty).any(|duty| !duty.is_look_up());
    if has_control {
        files.rust("api/src/control.rs", || control::module(layer));
    }
    let loaded = loaded(layer);
    if let Some(context) = &loaded {
        files.template("api/src/loaded.rs", "loaded.rs", context)?;
    }
    let modules: Vec<_> = namespaces.keys().map(|name| names::rust(name).to_string()).collect();
    files.template(
        "api/src/lib.rs",
        "lib.rs",
        &json!({ "namespaces": modules, "control": has_control, "loaded": loaded.is_some() }),
    )?;
    files.rust("api/src/whole_api.rs", || whole_api(layer));

    for ((namespace, module), class) in classes {
        files.rust(format!("api/src/{namespace}/{module}.rs"), move || {
            let constants = class.constants.iter().map(|item| types::constant(item));
            let types = class.types.iter().map(|item| types::definition(item));
            let functions = class.functions.iter().map(|planned| functions::function(layer, planned));
            let tables = class.tables.iter().map(|table| tables::table(layer, table));
            quote!(use super::*; #(#constants)* #(#types)* #(#functions)* #(#tables)*)
        });
    }
    Ok(())
}

fn namespace_module(layer: &Layer, namespace: &Ident, modules: &[Ident]) -> TokenStream {
    let containers = tables::containers(layer, namespace);
    let callbacks = layer.api.callback_table.as_ref().filter(|table| table.namespace == *namespace);
    let callbacks = callbacks.map(|table| tables::callback_table(layer, table));
    quote! {
        #(mod #modules;)*

        use super::*;
        #(pub use self::#modules::*;)*

        #containers
        #callbacks
    }
}

/// The API's version, its result codes and the list of its functions.
fn whole_api(layer: &Layer) -> TokenStream {
    let StatusCodes { ty, success, unsupported, others } = &layer.status;
    let (errors, codes): (Vec<_>, Vec<_>) =
        others.iter().map(|(error, code)| (names::rust(error), code)).unzip();
    let version = number(layer.api.version.packed());
    let traced: Vec<_> = layer.traced().map(|planned| &planned.function.name).collect();
    quote! {
        use super::*;

        /// The API version that this was generated for, with the major number in the upper half.
        pub const API_VERSION: u32 = #version;

        /// The result code for an outcome of the runtime.
        pub fn status(outcome: Result<(), rt::Error>) -> #ty {
            match outcome {
                Ok(()) => #success,
                #(Err(rt::Error::#errors) => #codes,)*
                Err(rt::Error::Unsupported) => #unsupported,
            }
        }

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
    }
}

/// The names with which `loaded.rs` drives the shared library, if it has a table of tracer functions.
fn loaded(layer: &Layer) -> Option<serde_json::Value> {
    let loader = layer.description.loader.as_ref()?;
    let provided = &layer.description.provided.as_ref()?.namespace;
    let table = layer.api.tables.iter().find(|table| table.namespace == *provided)?;
    let (mut create, mut destroy, mut enable) = (None, None, None);
    for (at, planned) in layer.slots(&table.is) {
        let slot = names::rust(&table.is.slots[at].name).to_string();
        match planned.duty {
            Some(Duty::Create { descriptor, record, user_data, .. })
                if planned.function.is.params.len() == 2 =>
            {
                let stype = record
                    .stypes
                    .first()
                    .map(|stype| json!({ "member": record.members[0].name, "value": stype.name }));
                create = Some(json!({
                    "slot": slot,
                    "descriptor": descriptor.ty.name(),
                    "user_data": user_data.name,
                    "stype": stype,
                }));
            }
            Some(Duty::Destroy { .. }) => destroy = Some(slot),
            Some(Duty::SetEnabled { enable: Field { ty, .. }, .. }) => {
                enable = Some((slot, quote!(#ty).to_string()))
            }
            _ => {}
        }
    }
    let (enable, flag) = enable?;
    Some(json!({
        "soname": loader.soname,
        "getter": table.is.getter.as_ref()?,
        "table": table.name,
        "tracer": loader.setters.tracer.get_ref(),
        "result": layer.status.ty.name()?,
        "create": create?,
        "destroy": destroy?,
        "enable": enable,
        "flag": flag,
    }))
}
