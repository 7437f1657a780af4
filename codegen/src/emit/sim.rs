//! The generated half of the simulated driver: its exports, and each function's plain answer.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables::versions;
use super::tokens::number;
use crate::names;
use crate::plan::{Answer, FunctionPlan, Plan};

pub(super) fn exports(plan: &Plan) -> TokenStream {
    let (api, embed) = (&plan.crate_name, names::rust(&format!("{}_embed", plan.crate_name)));
    let success = &plan.status.success;
    let getters = plan.class_tables().map(|(table, member)| {
        let slots = plan.slots(&table.def).filter(|(_, planned)| planned.is_traced()).map(|(at, planned)| {
            let (at, name, versions) = (number(at), &planned.function.name, versions(planned));
            quote!(Slot::provide(#at, #name::entry::<Sim>()) #versions)
        });
        let (name, prototype, fill) =
            (table.fill_function(), plan.fill_prototype(&table.name), plan.fill_call(&Vec::from_iter(slots)));
        let wrap = names::table_wrapper(&table.namespace, member);
        quote! {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn #name #prototype {
                let filled = #fill;
                match filled {
                    #success => #embed::#wrap(version, table),
                    refusal => refusal,
                }
            }
        }
    });
    let answers = plan.traced().map(|planned| answer(plan, planned));
    let functions = plan.traced().map(|planned| &planned.function.name);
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

fn answer(plan: &Plan, planned: &FunctionPlan) -> TokenStream {
    let (name, success) = (&planned.function.name, &plan.status.success);
    let body = match plan.answers(planned) {
        Some(answers) => {
            let writes = answers.iter().map(|answer| match answer {
                Answer::NoElements(count) => quote!(report_none(self.#count);),
                Answer::FreshHandle(handle) => quote!(hand_out(self.#handle.cast());),
            });
            quote!(#(#writes)* #success)
        }
        None => quote!(Self::UNSUPPORTED),
    };
    quote! {
        impl Plain for #name {
            unsafe fn answer(self) -> Self::Output {
                #body
            }
        }
    }
}
