//! Tables of function pointers, the functions that fill them, and the frozen table of callbacks.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{FILL_CONTRACT, doc, number, safety_doc};
use crate::model::{CallbackGroup, Item, Table};
use crate::names;
use crate::plan::{Layer, Planned, Treatment};
use crate::syntax::{Ident, Version};

fn table_struct(
    summary: impl std::fmt::Display,
    name: &Ident,
    fields: impl Iterator<Item = TokenStream>,
) -> TokenStream {
    let summary = doc(summary);
    quote! {
        #summary
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct #name { #(#fields),* }
    }
}

pub(super) fn fill_name(table: &Item<Table>) -> Ident {
    table.is.getter.clone().unwrap_or_else(|| names::filler(&table.name))
}

pub(super) fn table(layer: &Layer, table: &Item<Table>) -> TokenStream {
    let fields = table.is.slots.iter().map(|slot| {
        let pointer = slot.function.as_ref().map(|name| layer.function(name).function.pointer_type());
        let (name, pointer) = (&slot.name, pointer.map_or(quote!(rt::RawFn), |pointer| quote!(#pointer)));
        quote!(pub #name: Option<#pointer>)
    });
    let definition = table_struct("Function pointers, in the order of the ABI.", &table.name, fields);

    let slots = layer.slots(&table.is).filter_map(|(at, planned)| match planned.treatment {
        Treatment::Traced => Some(wrapped_slot(at, planned)),
        Treatment::Provided => Some(provided_slot(at, planned)),
        Treatment::Excluded => None,
    });
    let (name, prototype, fill) = (fill_name(table), layer.fill_prototype(&table.name), layer.fill_call());
    let docs = safety_doc("Puts the layer's functions into the slots that `version` has.", FILL_CONTRACT);
    quote! {
        #definition

        #docs
        pub unsafe fn #name #prototype {
            let slots = [#(#slots),*];
            #fill
        }
    }
}

/// A slot that gets the function's wrapper, whichever is in scope under that name.
pub(super) fn wrapped_slot(at: usize, planned: &Planned) -> TokenStream {
    let (at, name, wrapper, versions) =
        (number(at), &planned.function.name, planned.function.wrapper(), versions(planned));
    quote!(Slot::wrap::<#name>(#at, #wrapper) #versions)
}

/// A slot that gets the layer's own implementation.
pub(super) fn provided_slot(at: usize, planned: &Planned) -> TokenStream {
    let (at, name, pointer, versions) =
        (number(at), &planned.function.name, planned.function.pointer_type(), versions(planned));
    quote!(Slot::provide::<#pointer>(#at, control::#name) #versions)
}

/// Narrows a slot to the callers that have it.
pub(super) fn versions(Planned { function, doubtful, .. }: &Planned) -> TokenStream {
    let since = Some(function.since).filter(|&since| since > Version::FIRST).into_iter();
    let except = (!doubtful.is_empty()).then(|| quote!(.except(const { &[#(Version::new(#doubtful)),*] })));
    quote!(#(.since(#since))* #except)
}

/// The structs that hold all of a namespace's tables.
pub(super) fn containers(layer: &Layer, namespace: &Ident) -> TokenStream {
    let tables = layer.class_tables().filter(|(table, _)| table.namespace == *namespace);
    let (types, members): (Vec<_>, Vec<_>) = tables.map(|(table, member)| (&table.name, member)).unzip();
    if members.is_empty() {
        return quote!();
    }
    let fields = members.iter().zip(&types).map(|(member, ty)| quote!(pub #member: #ty));
    let by_value = table_struct("Every table of the namespace.", &names::container(namespace), fields);
    let by_pointer =
        layer.description.driver_tables_since.filter(|&since| since <= layer.api.version).map(|_| {
            let version = layer.version_type();
            let fields = [
                quote!(pub version: #version),
                quote!(pub isValidFlag: u8),
                quote!(#(pub #members: *mut #types),*),
            ];
            table_struct(
                "A driver's own tables, as its handles point to them.",
                &names::driver_container(namespace),
                fields.into_iter(),
            )
        });
    quote!(#by_value #by_pointer)
}

pub(super) fn callback_table(layer: &Layer, table: &Item<Vec<CallbackGroup>>) -> TokenStream {
    let group_type = |group: &CallbackGroup| names::callback_group(&table.namespace, &group.name);
    let groups = table.is.iter().map(|group| {
        let fields = group.slots.iter().filter_map(|slot| {
            let (name, callback) =
                (&slot.name, layer.function(slot.function.as_ref()?).function.callback_type());
            Some(quote!(pub #name: Option<#callback>))
        });
        table_struct(
            format_args!("The `{}` part of [`{}`].", group.name, table.name),
            &group_type(group),
            fields,
        )
    });
    let fields = table.is.iter().map(|group| {
        let (name, ty) = (&group.name, group_type(group));
        quote!(pub #name: #ty)
    });
    let whole = table_struct(
        "A callback for each function of the first version. Later ones have only setters.",
        &table.name,
        fields,
    );
    quote!(#whole #(#groups)*)
}
