//! The generated half of the simulated driver: its exports, and each function's plain answer.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables::{fill_name, versions};
use super::tokens::number;
use crate::model::{Field, Type};
use crate::names;
use crate::plan::{Layer, Planned};
use crate::syntax::{Direction, Ident};

pub(super) fn exports(layer: &Layer) -> TokenStream {
    let (api, embed) = (&layer.crate_name, names::rust(&format!("{}_embed", layer.crate_name)));
    let success = &layer.status.success;
    let getters = layer.class_tables().map(|(table, member)| {
        let slots = layer.slots(&table.is).filter(|(_, planned)| planned.is_traced()).map(|(at, planned)| {
            let (at, name, versions) = (number(at), &planned.function.name, versions(planned));
            quote!(Slot::provide(#at, #name::entry::<Sim>()) #versions)
        });
        let (name, prototype, fill) =
            (fill_name(table), layer.fill_prototype(&table.name), layer.fill_call());
        let wrap = names::table_wrapper(&table.namespace, member);
        quote! {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn #name #prototype {
                let slots = [#(#slots),*];
                match #fill {
                    #success => #embed::#wrap(version, table),
                    refusal => refusal,
                }
            }
        }
    });
    let answers = layer.traced().map(|planned| answer(layer, planned));
    let functions = layer.traced().map(|planned| &planned.function.name);
    quote! {
        #![allow(unsafe_op_in_unsafe_fn, reason = "each function passes its own contract on")]

        use #api::rt::Function;
        use #api::*;
        use crate::{Plain, Sim, hand_out, named, report_none};

        /// The function that has this name.
        pub fn address(name: &std::ffi::CStr) -> Option<rt::RawFn> {
            [#(named::<#functions>),*].into_iter().find_map(|named| named(name))
        }

        #(#getters)*
        #(#answers)*
    }
}

/// Succeeds only where it can write every output: a fresh handle, or a count of zero for an array.
fn answer(layer: &Layer, Planned { function, .. }: &Planned) -> TokenStream {
    let (name, params) = (&function.name, &function.is.params);
    let is_output =
        |param: &Field| param.notes.direction != Direction::In && layer.index.resolve(&param.ty).pointers > 0;
    let mut writes = Vec::new();
    let mut can_answer = function.is.returns == layer.status.ty;
    for param in params {
        let (place, ty) = (&param.name, layer.index.resolve(&param.ty));
        if !is_output(param) {
            continue;
        }
        let is_handle = ty.pointers == 1 && matches!(layer.index.definition(&ty), Some(Type::Handle));
        if let Some(count) = count_of(param) {
            // The array is left alone, which is right only if its count is an output too.
            can_answer &= params.iter().any(|other| other.name == *count && is_output(other));
        } else if params.iter().any(|array| count_of(array) == Some(place)) {
            writes.push(quote!(report_none(self.#place);));
        } else if is_handle && param.notes.range.is_none() {
            writes.push(quote!(hand_out(self.#place.cast());));
        } else {
            can_answer = false;
        }
    }
    let success = &layer.status.success;
    let body = if can_answer { quote!(#(#writes)* #success) } else { quote!(Self::UNSUPPORTED) };
    quote! {
        impl Plain for #name {
            unsafe fn answer(self) -> Self::Output {
                #body
            }
        }
    }
}

/// The parameter that holds an array's length.
fn count_of(array: &Field) -> Option<&Ident> {
    array.notes.range.as_ref()?.end.sibling()
}
