//! A layer's state in the `api` crate, and the `layer` crate of an API without Level Zero's loader.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::{AttachedLayer, Exports, Fill};
use super::schema::Description;
use super::tokens::{c_string, number};
use crate::diagnostic::Diagnostic;
use crate::manifest::Provisional;
use crate::model::{Item, Table};
use crate::names;
use crate::plan::{Attachment, Plan};
use crate::render::FileSet;

/// The static that the exports and the look-ups share.
pub(super) fn state(plan: &Plan, description: &Description) -> TokenStream {
    let schema = quote!(include_str!("../schema.json"));
    let layer = |schema, slots| (quote!(rt::Layer), quote!(#schema, #slots));
    let (ty, arguments) = match &plan.attachment {
        // The whole schema would make the library a third larger.
        None if plan.is_linked() => layer(quote!(Some(#schema)), quote!(&[])),
        None if let Some(head) = description.head() => layer(quote!(Some(#head)), quote!(&[])),
        None => layer(quote!(None), quote!(&[])),
        Some(Attachment::Opencl(table)) => layer(quote!(Some(#schema)), slot_names(&table.def)),
        Some(Attachment::Symbols(_)) => layer(quote!(Some(#schema)), quote!(&[])),
        Some(Attachment::Xpti(xpti)) => {
            let (namespace, printers) = (plan.name(), &*xpti.printers);
            let (stream, stand_in) = (c_string(&xpti.stream), c_string(xpti.stand_in.get_ref()));
            let settings = quote!(rt::attach::xpti::Settings {
                namespace: #namespace, stream: #stream, printers: #printers, stand_in: #stand_in, schema: #schema
            });
            (quote!(rt::attach::xpti::Dispatcher), settings)
        }
    };
    let provisional = plan.config.opencl_layer.as_ref().map(|layer| {
        let entries = layer.provisional.iter().flat_map(|entry| provisional(plan, entry));
        quote! {
            #[doc(hidden)]
            pub static LAYERGEN_PROVISIONAL: &[rt::attach::opencl::Provisional] = &[#(#entries),*];
        }
    });
    let mut library = quote!();
    if let Some(Attachment::Symbols(libraries)) = &plan.attachment {
        let (count, names) = (number(plan.traced().count()), libraries.iter().map(|name| c_string(name)));
        library =
            quote!(rt::wrapped_library!(LAYERGEN_LIBRARY, Api, LAYERGEN_LAYER, #count, &[#(#names),*]););
    }
    quote! {
        #[doc(hidden)]
        pub static LAYERGEN_LAYER: #ty = #ty::new::<Api>(#arguments);
        #provisional
        #library
    }
}

/// A spec that gives a function another number of parameters describes some other version, so none is confirmed.
fn provisional(plan: &Plan, entry: &Provisional) -> Vec<TokenStream> {
    let (mut agreeing, mut others) = (Vec::new(), Vec::new());
    for planned in plan.traced() {
        if let Some(&count) = entry.functions.get(&planned.function.name) {
            let list = if count == planned.function.def.params.len() { &mut agreeing } else { &mut others };
            list.push(c_string(&planned.function.name));
        }
    }
    let (extension, first, last) =
        (c_string(&entry.extension), entry.first.map(number), entry.last.map(number));
    let groups = [(agreeing, quote!(Some([#(#first),*]..=[#(#last),*]))), (others, quote!(None))];
    let describe = |(functions, versions): (Vec<_>, _)| quote!(rt::attach::opencl::Provisional { extension: #extension, versions: #versions, functions: &[#(#functions),*] });
    groups.into_iter().filter(|(functions, _)| !functions.is_empty()).map(describe).collect()
}

/// The function of each slot. One that is not described has no name.
pub(super) fn slot_names(table: &Table) -> TokenStream {
    let names = table.slots.iter().map(|slot| c_string(slot.function.as_deref().unwrap_or_default()));
    quote!(&[#(#names),*])
}

/// The exports through which a library that links the layer passes its tables.
pub(super) fn fills<'a>(plan: &Plan<'a>) -> Vec<Fill<'a>> {
    let tables = plan.api.tables.iter().filter(|table| plan.is_linked() && plan.subset.has(&table.name));
    let fill = |table: &'a Item<Table>| Fill {
        name: names::own_fill(plan.name(), &table.name),
        table: &table.name,
        function: super::rust_name(&table.fill_function()),
    };
    tables.map(fill).collect()
}

pub(super) fn emit(plan: &Plan, files: &mut FileSet) -> Result<(), Diagnostic> {
    let exports = match &plan.attachment {
        Some(Attachment::Opencl(_)) => Exports::Opencl,
        Some(Attachment::Xpti(xpti)) => Exports::Xpti { silent: &xpti.silent },
        Some(Attachment::Symbols(libraries)) => Exports::Symbols { library: libraries[0] },
        None if plan.is_linked() => Exports::Linked { fills: fills(plan) },
        None => return Ok(()),
    };
    let layer = AttachedLayer { api: &plan.crate_name, prefix: names::tracer_prefix(plan.name()), exports };
    files.template("layer/src/lib.rs", "attached.rs", &layer)
}
