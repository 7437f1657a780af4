//! The functions that the layer implements itself, each a call into the runtime.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{c_string, number, safety_doc};
use crate::model::{Field, Item, Type};
use crate::plan::{Address, Duty, Layer, Planned};
use crate::syntax::Ident;

pub(super) fn module(layer: &Layer) -> TokenStream {
    let functions = layer.functions.iter().filter_map(|planned| {
        let (function, request) = (planned.function, request(layer, planned.duty.as_ref()?)?);
        let (name, prototype) = (&function.name, function.is.prototype());
        let docs = safety_doc(format_args!("The layer's `{name}`."), "Each pointer is null or valid.");
        Some(quote! {
            #docs
            pub unsafe extern "C-unwind" fn #name #prototype {
                status(#request)
            }
        })
    });
    let sites = layer.api.callback_table.as_ref().map(|table| {
        let slots = table.is.iter().flat_map(|group| &group.slots).flat_map(|slot| &slot.function);
        let sites: Vec<_> = slots.map(|name| site(layer.function(name))).collect();
        let count = number(sites.len());
        quote! {
            /// The function of each pointer in the table of callbacks.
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

fn site(planned: &Planned) -> TokenStream {
    let name = &planned.function.name;
    if planned.is_traced() { quote!(Some(<#name as rt::Function>::site())) } else { quote!(None) }
}

/// An expression of type `Result<(), rt::Error>`.
fn request(layer: &Layer, duty: &Duty) -> Option<TokenStream> {
    let set_table = |tracer: &Field, phase, table: &Field| {
        let (tracer, table) = (&tracer.name, &table.name);
        quote!(rt::control::register_table(#tracer.0, rt::Phase::#phase, #table, table_sites()))
    };
    Some(match *duty {
        Duty::Create { descriptor, user_data, out, .. } => {
            let (descriptor, user_data, out) = (&descriptor.name, &user_data.name, &out.name);
            quote!(rt::control::create(#descriptor.as_ref().map(|given| given.#user_data), #out.cast()))
        }
        Duty::Destroy { tracer: Field { name, .. } } => quote!(rt::control::destroy(#name.0)),
        Duty::Reset { tracer: Field { name, .. } } => quote!(rt::control::reset(#name.0)),
        Duty::SetPrologues { tracer, table } => set_table(tracer, quote!(Prologue), table),
        Duty::SetEpilogues { tracer, table } => set_table(tracer, quote!(Epilogue), table),
        Duty::SetEnabled { tracer, enable } => {
            let (tracer, enable) = (&tracer.name, &enable.name);
            quote!(rt::control::set_enabled(#tracer.0, #enable != 0))
        }
        Duty::RegisterExtension { tracer, driver, name, phase, callback } => {
            let [tracer, driver, name, phase, callback] =
                [tracer, driver, name, phase, callback].map(|param| &param.name);
            let find_hook = find_hook(layer, driver).unwrap_or(quote!(::core::ptr::null_mut));
            let callback = quote!(#callback.map(|given| rt::erase(given)));
            quote!(rt::loader::extension::register(#tracer.0, #driver.0, #name, #phase.0, #callback, #find_hook))
        }
        Duty::ReportVersion { out, report, numbers } => {
            let (out, value) = (&out.name, version_report(layer, report, numbers));
            quote!(rt::control::report(#out, #value))
        }
        Duty::LookUp { .. } => return None,
    })
}

/// A closure that asks the driver for its hook, through the first look-up that takes a driver, a name and a place.
fn find_hook(layer: &Layer, driver: &Ident) -> Option<TokenStream> {
    let hook = c_string(layer.description.loader.as_ref()?.extension_hook.as_ref()?);
    let registrar = layer.functions.iter().find_map(|planned| match planned.duty {
        Some(Duty::RegisterExtension { driver, .. }) => Some(&driver.ty),
        _ => None,
    })?;
    layer.traced().find_map(|planned| match (&planned.duty, &planned.function.is.params[..]) {
        (Some(Duty::LookUp { name, address: Address::Out(address) }), [handle, _, _]) if handle.ty == *registrar => {
            let (function, handle, name, address) = (&planned.function.name, &handle.name, &name.name, &address.name);
            let handle = if handle == driver { quote!(#handle) } else { quote!(#handle: #driver) };
            Some(quote!(|| rt::loader::extension::find_hook(|#address| #function { #handle, #name: #hook.as_ptr(), #address })))
        }
        _ => None,
    })
}

fn version_report(layer: &Layer, report: &Item<Type>, numbers: &Item<Type>) -> TokenStream {
    let literal = |item: &Item<Type>, values: [TokenStream; 3]| {
        let (name, fields) = (&item.name, item.is.fields().iter().map(|field| &field.name));
        quote!(#name { #(#fields: #values),* })
    };
    let own =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let own = own.map(|part| number(part.parse::<u32>().expect("cargo's version numbers")));
    let component = layer.description.loader.as_ref().map_or(&*layer.crate_name, |loader| &loader.component);
    let version = layer.index.resolve(&report.is.fields()[1].ty);
    literal(
        report,
        [quote!(rt::control::c_array(#component)), quote!(#version(API_VERSION)), literal(numbers, own)],
    )
}
