//! The `layer` crate of an API without Level Zero's loader, and the state that it has in the `api` crate.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::{AttachedLayer, Exports};
use super::schema;
use super::tokens::c_string;
use crate::diagnostic::Diagnostic;
use crate::model::Table;
use crate::plan::{Attachment, Plan};
use crate::render::FileSet;

/// Of `layer.json`.
const FORMAT: u32 = 1;

/// The static that the exports and the look-ups share.
pub(super) fn state(plan: &Plan, attachment: &Attachment) -> TokenStream {
    let schema = quote!(include_str!("../schema.json"));
    let layer = |slots| (quote!(rt::attach::Layer), quote!(#schema, #slots));
    let (ty, arguments) = match attachment {
        Attachment::Opencl(table) => layer(slot_names(&table.def)),
        Attachment::Symbols { .. } => layer(quote!(&[])),
        Attachment::Xpti(xpti) => {
            let (namespace, printers) = (plan.name(), &*xpti.printers);
            let (stream, stand_in) = (c_string(&xpti.stream), c_string(xpti.stand_in.get_ref()));
            let settings = quote!(rt::attach::xpti::Settings {
                namespace: #namespace, stream: #stream, printers: #printers, stand_in: #stand_in, schema: #schema
            });
            (quote!(rt::attach::xpti::Dispatcher), settings)
        }
    };
    quote! {
        #[doc(hidden)]
        pub static LAYERGEN_LAYER: #ty = #ty::new::<Api>(#arguments);
    }
}

/// The function of each slot. One that is not described has no name.
pub(super) fn slot_names(table: &Table) -> TokenStream {
    let names = table.slots.iter().map(|slot| c_string(slot.function.as_deref().unwrap_or_default()));
    quote!(&[#(#names),*])
}

pub(super) fn write_schema(plan: &Plan, files: &mut FileSet) {
    files.verbatim("api/schema.json", schema::json(plan));
}

pub(super) fn emit(plan: &Plan, attachment: &Attachment, files: &mut FileSet) -> Result<(), Diagnostic> {
    let exports = match attachment {
        Attachment::Opencl(_) => Exports::Opencl,
        Attachment::Xpti(xpti) => Exports::Xpti { silent: &xpti.silent },
        Attachment::Symbols { library, exports } => Exports::Symbols { library, symbols: exports },
    };
    let description = serde_json::json!({
        "format": FORMAT,
        "api": plan.name(),
        "attachment": exports.name(),
        "library": format!("lib{}_layer.so", plan.crate_name),
        "schema": "api/schema.json",
    });
    files.verbatim("layer.json", format!("{description:#}\n"));
    files.template("layer/src/lib.rs", "attached.rs", &AttachedLayer { api: &plan.crate_name, exports })
}
