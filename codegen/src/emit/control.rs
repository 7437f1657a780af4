//! The functions that the layer implements itself, each a call into the runtime.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{c_string, number, safety_doc};
use crate::model::{Field, Function, Item, Type};
use crate::plan::{BoundRole, FunctionPlan, HookLookUp, Plan};
use crate::syntax::Ident;

pub(super) fn module(plan: &Plan) -> TokenStream {
    let mut functions = Vec::new();
    for FunctionPlan { function, role, .. } in &plan.functions {
        let Some(request) = role.as_ref().and_then(|role| request(plan, function, role)) else { continue };
        let (name, prototype) = (&function.name, function.def.prototype());
        let docs = safety_doc(format_args!("The layer's `{name}`."), "Each pointer is null or valid.");
        functions.push(quote! {
            #docs
            pub unsafe extern "C-unwind" fn #name #prototype {
                status(#request)
            }
        });
    }
    let sites = plan.api.callback_table.as_ref().map(|table| {
        let slots = table.def.iter().flat_map(|group| &group.slots).flat_map(|slot| &slot.function);
        let sites: Vec<_> = slots.map(|name| site(plan.function(name))).collect();
        let count = number(sites.len());
        quote! {
            /// The function of each pointer in the table of callbacks.
            #[inline(never)]
            fn table_sites() -> [Option<&'static rt::Site>; #count] {
                [#(#sites),*]
            }
        }
    });
    quote! {
        use super::*;

        #(#functions)*
        #sites
    }
}

fn site(planned: &FunctionPlan) -> TokenStream {
    let name = &planned.function.name;
    if planned.is_traced() { quote!(Some(<#name as rt::Function>::site())) } else { quote!(None) }
}

/// An expression of type `Result<(), rt::Error>`.
fn request(plan: &Plan, function: &Function, role: &BoundRole) -> Option<TokenStream> {
    let set_table = |tracer: &Field, phase, table: &Field| {
        let (tracer, table) = (&tracer.name, &table.name);
        quote!(rt::control::register_table(#tracer.0, rt::Phase::#phase, #table, table_sites()))
    };
    Some(match *role {
        BoundRole::Create { descriptor, user_data, out, .. } => {
            let (descriptor, user_data, out) = (&descriptor.name, &user_data.name, &out.name);
            let arguments = quote!(#descriptor.as_ref().map(|given| given.#user_data), #out.cast());
            match plan.leading_handle(function) {
                Some(owner) => quote!(rt::control::create_in(#owner.0.cast(), #arguments)),
                None => quote!(rt::control::create(#arguments)),
            }
        }
        BoundRole::Destroy { tracer: Field { name, .. } } => quote!(rt::control::destroy(#name.0)),
        BoundRole::Reset { tracer: Field { name, .. } } => quote!(rt::control::reset(#name.0)),
        BoundRole::SetPrologues { tracer, table } => set_table(tracer, quote!(Prologue), table),
        BoundRole::SetEpilogues { tracer, table } => set_table(tracer, quote!(Epilogue), table),
        BoundRole::SetEnabled { tracer, enable } => {
            let (tracer, enable) = (&tracer.name, &enable.name);
            quote!(rt::control::set_enabled(#tracer.0, #enable != 0))
        }
        BoundRole::RegisterExtension { tracer, driver, name, phase, callback } => {
            let [tracer, driver, name, phase, callback] =
                [tracer, driver, name, phase, callback].map(|param| &param.name);
            let find_hook = match &plan.hook_look_up {
                Some(look_up) => find_hook(look_up, driver),
                None => quote!(::core::ptr::null_mut),
            };
            let callback = quote!(#callback.map(|given| rt::erase(given)));
            quote!(rt::attach::level_zero::extension::register(#tracer.0, #driver.0, #name, #phase.0, #callback, #find_hook))
        }
        BoundRole::ReportVersion { out, report, numbers } => {
            let (out, value) = (&out.name, version_report(plan, report, numbers));
            quote!(rt::control::report(#out, #value))
        }
        BoundRole::LookUp { .. } => return None,
    })
}

/// A closure that asks for the hook of the driver that is in the variable `driver`.
fn find_hook(look_up: &HookLookUp, driver: &Ident) -> TokenStream {
    let (function, hook) = (&look_up.function.name, c_string(look_up.hook));
    let (handle, name, address) = (&look_up.driver.name, &look_up.name.name, &look_up.address.name);
    let handle = if handle == driver { quote!(#handle) } else { quote!(#handle: #driver) };
    quote!(|| rt::attach::level_zero::extension::find_hook(|#address| #function { #handle, #name: #hook.as_ptr(), #address }))
}

fn version_report(plan: &Plan, report: &Item<Type>, numbers: &Item<Type>) -> TokenStream {
    let literal = |item: &Item<Type>, values: [TokenStream; 3]| {
        let (name, fields) = (&item.name, item.def.fields().iter().map(|field| &field.name));
        quote!(#name { #(#fields: #values),* })
    };
    let own =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let own = own.map(|part| number(part.parse::<u32>().expect("cargo's version numbers")));
    let component = plan.config.loader.as_ref().map_or(&*plan.crate_name, |loader| &loader.component);
    let version = plan.index.resolve(&report.def.fields()[1].ty);
    literal(
        report,
        [quote!(rt::control::c_array(#component)), quote!(#version(API_VERSION)), literal(numbers, own)],
    )
}
