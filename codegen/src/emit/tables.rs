//! Tables of function pointers, the functions that fill them, and the frozen table of callbacks.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{FILL_CONTRACT, doc, number, safety_doc};
use crate::model::{CallbackGroup, Item, Table};
use crate::names;
use crate::plan::{FunctionPlan, Handling, Plan};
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

pub(super) fn table(plan: &Plan, table: &Item<Table>) -> TokenStream {
    let fields = table.def.slots.iter().map(|slot| {
        let pointer = slot
            .function
            .as_ref()
            .filter(|name| plan.subset.has(name))
            .map(|name| plan.function(name).function.pointer_type());
        let (name, pointer) = (&slot.name, pointer.map_or(quote!(rt::RawFn), |pointer| quote!(#pointer)));
        quote!(pub #name: Option<#pointer>)
    });
    let definition = table_struct("Function pointers, in the order of the ABI.", &table.name, fields);

    let slots = plan.slots(&table.def).filter_map(|(at, planned)| match planned.handling {
        Handling::Traced => Some(wrapped_slot(at, planned)),
        Handling::Provided => Some(provided_slot(at, planned)),
        Handling::Excluded => None,
    });
    let (name, prototype, fill) =
        (table.fill_function(), plan.fill_prototype(&table.name), plan.fill_call(&Vec::from_iter(slots)));
    let docs = safety_doc("Puts the layer's functions into the slots that `version` has.", FILL_CONTRACT);
    quote! {
        #definition

        #docs
        pub unsafe fn #name #prototype {
            #fill
        }
    }
}

/// A slot that gets the function's wrapper, whichever is in scope under that name.
pub(super) fn wrapped_slot(at: usize, planned: &FunctionPlan) -> TokenStream {
    let (at, name, wrapper, versions) =
        (number(at), &planned.function.name, planned.function.wrapper(), versions(planned));
    quote!(Slot::wrap::<#name>(#at, #wrapper) #versions)
}

/// A slot that gets the layer's own implementation.
pub(super) fn provided_slot(at: usize, planned: &FunctionPlan) -> TokenStream {
    let (at, name, pointer, versions) =
        (number(at), &planned.function.name, planned.function.pointer_type(), versions(planned));
    quote!(Slot::provide::<#pointer>(#at, control::#name) #versions)
}

/// Narrows a slot to the callers that have it.
pub(super) fn versions(FunctionPlan { function, doubtful, place, .. }: &FunctionPlan) -> TokenStream {
    let (since, mut calls) = (place.map_or(function.since, |place| place.since), quote!());
    if since > Version::FIRST {
        calls.extend(quote!(.since(#since)));
    }
    if !doubtful.is_empty() {
        calls.extend(quote!(.except(const { &[#(Version::new(#doubtful)),*] })));
    }
    calls
}

/// The structs that hold all of a namespace's tables.
pub(super) fn containers(plan: &Plan, namespace: &Ident) -> TokenStream {
    let tables = plan.class_tables().filter(|(table, _)| table.namespace == *namespace);
    let (types, members): (Vec<_>, Vec<_>) = tables.map(|(table, member)| (&table.name, member)).unzip();
    if members.is_empty() || types.iter().any(|name| !plan.subset.has(name)) {
        return quote!();
    }
    let fields = members.iter().zip(&types).map(|(member, ty)| quote!(pub #member: #ty));
    let by_value = table_struct("Every table of the namespace.", &names::container(namespace), fields);
    if plan.config.driver_tables_since.is_none_or(|since| since > plan.api.version) {
        return by_value;
    }
    let version = plan.version_type();
    let fields =
        [quote!(pub version: #version), quote!(pub isValidFlag: u8), quote!(#(pub #members: *mut #types),*)];
    let summary = "A driver's own tables, as its handles point to them.";
    let by_pointer = table_struct(summary, &names::driver_container(namespace), fields.into_iter());
    quote!(#by_value #by_pointer)
}

pub(super) fn callback_table(plan: &Plan, table: &Item<Vec<CallbackGroup>>) -> TokenStream {
    let group_type = |group: &CallbackGroup| names::callback_group(&table.namespace, &group.name);
    let groups = table.def.iter().map(|group| {
        let fields = group.slots.iter().filter_map(|slot| {
            let (name, function) = (&slot.name, plan.function(slot.function.as_ref()?).function);
            let callback = function.callback_type();
            let callback =
                if plan.subset.has(&function.name) { quote!(#callback) } else { quote!(rt::RawFn) };
            Some(quote!(pub #name: Option<#callback>))
        });
        table_struct(
            format_args!("The `{}` part of [`{}`].", group.name, table.name),
            &group_type(group),
            fields,
        )
    });
    let fields = table.def.iter().map(|group| {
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
