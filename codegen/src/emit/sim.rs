//! The generated half of the simulated driver: its exports, and each function's plain answer.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables::{fill_name, versions};
use super::tokens::number;
use crate::model::{Field, Type};
use crate::names;
use crate::plan::{Layer, Planned};
use crate::syntax::Direction;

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
        use crate::{Plain, Sim, hand_out, named};

        /// The function that has this name.
        pub fn address(name: &std::ffi::CStr) -> Option<rt::RawFn> {
            [#(named::<#functions>),*].into_iter().find_map(|named| named(name))
        }

        #(#getters)*
        #(#answers)*
    }
}

/// Hands out a handle wherever the caller left room for one, and succeeds.
fn answer(layer: &Layer, Planned { function, .. }: &Planned) -> TokenStream {
    let takes_a_handle = |param: &&Field| {
        let ty = layer.index.resolve(&param.ty);
        let is_single_output = param.notes.direction != Direction::In && param.notes.range.is_none();
        is_single_output && ty.pointers == 1 && matches!(layer.index.definition(&ty), Some(Type::Handle))
    };
    let (name, places) =
        (&function.name, function.is.params.iter().filter(takes_a_handle).map(|param| &param.name));
    let success = &layer.status.success;
    let result =
        if function.is.returns == layer.status.ty { quote!(#success) } else { quote!(Default::default()) };
    quote! {
        impl Plain for #name {
            unsafe fn answer(self) -> Self::Output {
                #(hand_out(self.#places.cast());)*
                #result
            }
        }
    }
}
