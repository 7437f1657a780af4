//! For each function: its pointer, params and callback types, its arguments, and its wrapper.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables::versions;
use super::tokens::{c_string, doc, number, safety_doc};
use super::types::documented;
use crate::model::Function;
use crate::names;
use crate::plan::{Address, BoundRole, FunctionPlan, Handling, Plan, TablePlace};

pub(super) fn function(plan: &Plan, planned: &FunctionPlan) -> TokenStream {
    let function = planned.function;
    let (pointer, prototype) = (function.pointer_type(), function.def.prototype());
    let pointer_doc = doc(format_args!("A pointer to `{}`.", function.name));
    let rest = match planned.handling {
        Handling::Provided => vec![],
        Handling::Excluded => vec![callback(function)],
        Handling::Traced => vec![callback(function), arguments(plan, planned), wrapper(planned)],
    };
    quote! {
        #pointer_doc
        pub type #pointer = unsafe extern "C-unwind" fn #prototype;

        #(#rest)*
    }
}

fn callback(function: &Function) -> TokenStream {
    let (params, callback) = (function.params_struct(), function.callback_type());
    let fields = function.def.params.iter().map(|param| names::params_field(&param.name));
    let types = function.def.params.iter().map(|param| &param.ty);
    let returns = &function.def.returns;
    let result = if function.def.is_void() { quote!() } else { quote!(result: #returns,) };
    let params_doc = doc(format_args!("Pointers to the arguments of `{}`.", function.name));
    let callback_doc = doc(format_args!("A prologue or epilogue of `{}`.", function.name));
    quote! {
        #params_doc
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct #params { #(pub #fields: *mut #types),* }

        #callback_doc
        pub type #callback = unsafe extern "C-unwind" fn(
            params: *mut #params,
            #result
            pTracerUserData: *mut c_void,
            ppTracerInstanceUserData: *mut *mut c_void,
        );
    }
}

/// The struct that stands for the function in the runtime.
fn arguments(plan: &Plan, planned: &FunctionPlan) -> TokenStream {
    let FunctionPlan { function, unsupported, .. } = planned;
    let (name, pointer, params) = (&function.name, function.pointer_type(), function.params_struct());
    let (output, prototype) = (function.def.output(), function.def.prototype());
    let (members, arguments): (Vec<_>, Vec<_>) =
        function.def.params.iter().map(|param| (documented(param), &param.name)).unzip();
    let fields: Vec<_> = arguments.iter().map(|name| names::params_field(name)).collect();
    let (text, forward) = (c_string(name), forward(plan, planned));
    let setter = planned.setter.as_deref().map(c_string).map_or(quote!(None), |setter| quote!(Some(#setter)));
    let (call, read) =
        if arguments.is_empty() { (quote!(_), quote!(_)) } else { (quote!(call), quote!(params)) };
    let place = match planned.place {
        Some(TablePlace { getter, position }) => {
            let (getter, at, versions) = (c_string(getter), number(position), versions(planned));
            quote!(Some(rt::table::Place::new(#getter, #at) #versions))
        }
        None => quote!(None),
    };
    let summary = doc(format_args!("A call to `{name}`. Since {}.", function.since));
    quote! {
        #summary
        #[derive(Clone, Copy, Debug)]
        pub struct #name { #(#members),* }

        /// Safety: all of these come from one prototype.
        unsafe impl rt::Function for #name {
            type Pointer = #pointer;
            type Params = #params;
            type Output = #output;
            const NAME: &::core::ffi::CStr = #text;
            const INDEX: usize = Position::#name as usize;
            const SETTER: Option<&::core::ffi::CStr> = #setter;
            const PLACE: Option<rt::table::Place> = #place;
            const UNSUPPORTED: #output = #unsupported;

            #[inline]
            fn site() -> &'static rt::Site {
                static SITE: rt::Site = rt::Site::new();
                &SITE
            }

            fn entry<H: rt::Handler<Self>>() -> Self::Pointer {
                unsafe extern "C-unwind" fn entry<H: rt::Handler<#name>> #prototype {
                    H::handle(#name { #(#arguments),* })
                }
                entry::<H>
            }

            #[inline]
            unsafe fn params(#call: *mut Self) -> Self::Params {
                #params { #(#fields: &raw mut (*call).#arguments),* }
            }

            #[inline]
            unsafe fn read(#read: &Self::Params) -> Self {
                Self { #(#arguments: *params.#fields),* }
            }

            #[inline]
            unsafe fn forward(self, next: Self::Pointer) -> Self::Output {
                #forward
            }
        }
    }
}

/// A look-up's result is wrapped here, where the name is as the driver saw it.
fn forward(plan: &Plan, planned: &FunctionPlan) -> TokenStream {
    let arguments = planned.function.def.params.iter().map(|param| &param.name);
    let call = quote!(next(#(self.#arguments),*));
    let Some(BoundRole::LookUp { name, address }) = &planned.role else { return call };
    let name = &name.name;
    let switch = plan.config.lookup_switch.as_deref().map(c_string);
    let switch = switch.map_or(quote!(None), |variable| quote!(Some(#variable)));
    match address {
        Address::Returned => quote! {
            let mut address = #call;
            rt::lookup::wrap::<Api>(#switch, self.#name, &raw mut address);
            address
        },
        Address::Out(address) => {
            let (address, success) = (&address.name, &plan.status.success);
            quote! {
                let result = #call;
                if result == #success {
                    rt::lookup::wrap::<Api>(#switch, self.#name, self.#address);
                }
                result
            }
        }
    }
}

pub(super) fn wrapper_doc(function: &Function) -> TokenStream {
    safety_doc(
        format_args!("Traces a call to `{}`.", function.name),
        "The caller keeps that function's contract.",
    )
}

fn wrapper(FunctionPlan { function, role, .. }: &FunctionPlan) -> TokenStream {
    let (name, wrapper, prototype, arguments) =
        (&function.name, function.wrapper(), function.def.prototype(), function.def.arguments());
    let target = match role {
        Some(BoundRole::LookUp { .. }) => quote!(rt::route_through::<#name>()),
        _ => quote!(rt::route::<#name>()),
    };
    let docs = wrapper_doc(function);
    quote! {
        #docs
        pub unsafe extern "C-unwind" fn #wrapper #prototype {
            #target(#arguments)
        }
    }
}
