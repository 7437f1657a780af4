//! For each function: its pointer, params and callback types, its arguments, and its wrapper.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::attachment::slot_names;
use super::tables::versions;
use super::tokens::{c_string, doc, number, safety_doc};
use super::types::{documented, since};
use crate::model::{Field, Function, Type};
use crate::names;
use crate::plan::{
    Address, Attachment, BoundRole, FilledTable, FunctionPlan, Handling, Plan, StatusPlace, TablePlace,
};
use crate::syntax::{CType, Primitive};

pub(super) fn function<'a>(plan: &Plan<'a>, planned: &FunctionPlan<'a>) -> TokenStream {
    let function = planned.function;
    let (pointer, prototype) = (function.pointer_type(), function.def.prototype());
    let pointer_doc = doc(format_args!("A pointer to `{}`.", function.name));
    if function.def.is_variadic {
        // Rust cannot define such a function, so it has no wrapper and no pointer type.
        let arguments = planned.is_traced().then(|| arguments(plan, planned));
        return TokenStream::from_iter([callback(function)].into_iter().chain(arguments));
    }
    let rest = match planned.handling {
        Handling::Provided => vec![],
        Handling::Excluded => vec![callback(function)],
        Handling::Traced => vec![callback(function), arguments(plan, planned), wrapper(plan, planned)],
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
fn arguments<'a>(plan: &Plan<'a>, planned: &FunctionPlan<'a>) -> TokenStream {
    let FunctionPlan { function, unsupported, .. } = planned;
    let (name, params) = (&function.name, function.params_struct());
    let (output, prototype) = (function.def.output(), function.def.prototype());
    let pointer = if function.def.is_variadic {
        quote!(unsafe extern "C-unwind" fn #prototype)
    } else {
        function.pointer_type().into_token_stream()
    };
    let (members, arguments): (Vec<_>, Vec<_>) =
        function.def.params.iter().map(|param| (documented(param), &param.name)).unzip();
    let fields: Vec<_> = arguments.iter().map(|name| names::params_field(name)).collect();
    let (text, forward) = (c_string(function.symbol()), forward(plan, planned));
    let setter = planned
        .setter
        .as_deref()
        .filter(|_| plan.config.loader.is_some())
        .map(c_string)
        .map_or(quote!(None), |setter| quote!(Some(#setter)));
    let (call, read) =
        if arguments.is_empty() { (quote!(_), quote!(_)) } else { (quote!(call), quote!(params)) };
    let place = match planned.place {
        Some(TablePlace { getter, position, .. }) => {
            let (getter, at, versions) = (c_string(getter), number(position), versions(planned));
            quote!(Some(rt::table::Place::new(#getter, #at) #versions))
        }
        None => quote!(None),
    };
    let mut for_attachment = quote!();
    if let StatusPlace::Parameter(place) = planned.status {
        let place = number(place);
        for_attachment.extend(quote!(const STATUS: Option<usize> = Some(#place);));
    }
    if let Some(Attachment::Xpti(_)) = plan.attachment {
        let names = Vec::from_iter(arguments.iter().map(|name| &***name)).join(",");
        for_attachment.extend(quote!(const PARAMETERS: &str = #names; const IS_REPORTED: bool = true;));
    }
    if function.def.is_variadic {
        for_attachment.extend(variadic(plan, function));
    }
    let hands_out =
        matches!(planned.role, Some(BoundRole::LookUp { .. })) || !plan.filled_tables(function).is_empty();
    if hands_out && matches!(plan.attachment, Some(Attachment::Symbols(_))) {
        for_attachment.extend(quote!(
            const HANDS_OUT: bool = true;
        ));
    }
    let summary = doc(format!("A call to `{}`. {}", function.symbol(), since(function)).trim_end());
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
            #for_attachment

            #[inline]
            fn site() -> &'static rt::Site {
                static SITE: rt::Site = rt::Site::new();
                &SITE
            }

            #[inline]
            fn next() -> &'static rt::table::Next {
                Position::#name.next()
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

fn variadic(plan: &Plan, function: &Function) -> TokenStream {
    let class = |ty: &CType| {
        let ty = plan.index.resolve(ty);
        if ty.is(Primitive::Float, 0) || ty.is(Primitive::Double, 0) {
            quote!(rt::Class::Float)
        } else {
            quote!(rt::Class::Integer)
        }
    };
    let (fixed, result) =
        (function.def.params.iter().map(|param| class(&param.ty)), class(&function.def.returns));
    let result = if function.def.is_void() { quote!(None) } else { quote!(Some(#result)) };
    quote!(const VARIADIC: Option<rt::Variadic> = Some(rt::Variadic { fixed: &[#(#fixed),*], result: #result });)
}

/// The functions that a call hands out are wrapped here, where the arguments are as the driver saw them.
fn forward<'a>(plan: &Plan<'a>, planned: &FunctionPlan<'a>) -> TokenStream {
    let arguments = planned.function.def.params.iter().map(|param| &param.name);
    let call = quote!(next(#(self.#arguments),*));
    let mut wraps = Vec::from_iter(plan.filled_tables(planned.function).iter().map(wrap_table));
    match &planned.role {
        Some(BoundRole::LookUp { name, address: Address::Returned }) => {
            let is_plain = planned.function.def.returns.is(Primitive::Void, 1);
            let address = if is_plain { quote!(&raw mut address) } else { quote!((&raw mut address).cast()) };
            let wrap = wrap_found(plan, planned.function, name, address);
            return quote!(let mut address = #call; #wrap address);
        }
        Some(BoundRole::LookUp { name, address: Address::Out(address) }) => {
            wraps.push(wrap_found(plan, planned.function, name, argument_as(address, Primitive::Void, 2)));
        }
        _ => {}
    }
    let success = &plan.status.success;
    match planned.status {
        _ if wraps.is_empty() => call,
        StatusPlace::Returned => {
            quote!(let result = #call; if result != #success { return result; } #(#wraps)* result)
        }
        // Without a code, only the notes say that the table was filled.
        _ => quote!(let result = #call; #(#wraps)* result),
    }
}

/// The argument as a pointer of this type.
fn argument_as(Field { name, ty, .. }: &Field, base: Primitive, pointers: usize) -> TokenStream {
    if ty.is(base, pointers) { quote!(self.#name) } else { quote!(self.#name.cast()) }
}

fn wrap_found(plan: &Plan, look_up: &Function, name: &Field, address: TokenStream) -> TokenStream {
    let name = argument_as(name, Primitive::Char, 1);
    let wrap = quote!(LAYERGEN_LAYER.wrap_found(#name, #address););
    match (&plan.attachment, plan.config.lookup_switch.as_deref().map(c_string)) {
        // Its calls are only reported to the layer, and never forwarded.
        (Some(Attachment::Xpti(_)), _) => quote!(),
        (Some(Attachment::Opencl(_)), _) => {
            let platform = plan
                .leading_handle(look_up)
                .map_or(quote!(::core::ptr::null_mut()), |it| quote!(self.#it.0.cast()));
            quote!(rt::attach::opencl::wrap_found(&LAYERGEN_LAYER, LAYERGEN_PROVISIONAL, #platform, #name, #address);)
        }
        (Some(Attachment::Symbols(_)), _) => {
            let is_number = |param: &Field| {
                let ty = plan.index.resolve(&param.ty);
                ty.range().is_some()
                    || ty.pointers == 0 && matches!(plan.index.definition(&ty), Some(Type::Enum(_)))
            };
            let naming =
                if look_up.def.params.iter().any(is_number) { quote!(Nothing) } else { quote!(ByName) };
            quote!(LAYERGEN_LIBRARY.wrap_found(#name, #address, rt::attach::library::Naming::#naming);)
        }
        (None, Some(switch)) => quote!(if rt::is_one(#switch) { #wrap }),
        _ => wrap,
    }
}

fn wrap_table(FilledTable { parameter, member, table }: &FilledTable) -> TokenStream {
    let names = slot_names(table);
    match member {
        None => quote!(LAYERGEN_LAYER.wrap_table(self.#parameter, #names);),
        Some(member) => quote! {
            if let Some(holder) = self.#parameter.as_ref() {
                LAYERGEN_LAYER.wrap_table(holder.#member, #names);
            }
        },
    }
}

pub(super) fn wrapper_doc(function: &Function) -> TokenStream {
    safety_doc(
        format_args!("Traces a call to `{}`.", function.name),
        "The caller keeps that function's contract.",
    )
}

fn wrapper(plan: &Plan, FunctionPlan { function, role, .. }: &FunctionPlan) -> TokenStream {
    let (name, wrapper, prototype, arguments) =
        (&function.name, function.wrapper(), function.def.prototype(), function.def.arguments());
    let target = match role {
        Some(BoundRole::LookUp { .. }) => quote!(rt::route_through::<#name>()),
        _ if plan.is_in_side_slot(&function.namespace) => quote!(rt::route_compactly::<#name>()),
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
