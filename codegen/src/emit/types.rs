//! Constants and C types. Enums and flags are open newtypes, since a driver may return any value.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{c_string, doc, number};
use crate::model::{Constant, Enum, Field, Item, Layout, Record, Type};
use crate::syntax::{Direction, Ident, Version};

pub(super) fn constant(Item { name, def, .. }: &Item<Constant>) -> TokenStream {
    match *def {
        Constant::Text(ref text) => {
            let text = c_string(text);
            quote!(pub const #name: &::core::ffi::CStr = #text;)
        }
        Constant::Integer(value) => {
            let ty = match value {
                0..=0xffff_ffff => quote!(u32),
                0x1_0000_0000..=0xffff_ffff_ffff_ffff => quote!(u64),
                _ if i64::try_from(value).is_ok() => quote!(i64),
                _ => quote!(i128),
            };
            let value = number(value);
            quote!(pub const #name: #ty = #value;)
        }
    }
}

pub(super) fn definition(item: &Item<Type>) -> TokenStream {
    let name = &item.name;
    let since = Some(since(item)).filter(|text| !text.is_empty()).map(doc);
    let definition = match &item.def {
        Type::Alias(target) => quote!(pub type #name = #target;),
        Type::Handle => handle(name),
        Type::Opaque => quote! {
            #[repr(C)]
            pub struct #name { _opaque: [u8; 0] }
        },
        Type::Enum(enumeration) => open_enum(name, enumeration),
        Type::Struct(record) | Type::Union(record) if let Some(layout) = record.stated => {
            stated(name, record, layout)
        }
        Type::Struct(record) => structure(name, record),
        Type::Union(record) => union(name, record),
        Type::Callback(signature) => {
            let prototype = signature.prototype();
            quote!(pub type #name = Option<unsafe extern "C-unwind" fn #prototype>;)
        }
    };
    quote!(#since #definition)
}

/// Empty if the API had not reached 1.0, and the item names no version.
pub(super) fn since<T>(item: &Item<T>) -> String {
    if item.since == Version::ZERO { String::new() } else { format!("Since {}.", item.since) }
}

fn handle(name: &Ident) -> TokenStream {
    quote! {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct #name(pub *mut c_void);

        impl #name {
            pub const NULL: Self = Self(::core::ptr::null_mut());
            pub fn is_null(self) -> bool { self.0.is_null() }
        }

        /// Safety: a handle is only a name, which nothing here follows.
        unsafe impl Send for #name {}
        /// Safety: as for `Send`.
        unsafe impl Sync for #name {}
    }
}

fn open_enum(name: &Ident, enumeration: &Enum) -> TokenStream {
    let integer = &enumeration.integer;
    let (entries, values): (Vec<_>, Vec<_>) =
        enumeration.all().map(|entry| (&entry.name, number(entry.value))).unzip();
    let bits = enumeration.bits.iter();
    let flags = enumeration.is_flags.then(|| {
        quote! {
            #(pub type #bits = #name;)*

            impl #name {
                pub fn contains(self, bits: Self) -> bool { self.0 & bits.0 == bits.0 }
            }

            impl ::core::ops::BitOr for #name {
                type Output = Self;
                fn bitor(self, bits: Self) -> Self { Self(self.0 | bits.0) }
            }

            impl ::core::ops::BitAnd for #name {
                type Output = Self;
                fn bitand(self, bits: Self) -> Self { Self(self.0 & bits.0) }
            }
        }
    });
    quote! {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct #name(pub #integer);

        #(pub const #entries: #name = #name(#values);)*

        #flags
    }
}

/// A public field, with what the spec's notes say of it.
pub(super) fn documented(field: &Field) -> TokenStream {
    let notes = &field.notes;
    let direction = match notes.direction {
        Direction::In => "In",
        Direction::Out => "Out",
        Direction::InOut => "In and out",
    };
    let optional = if notes.optional { ", optional" } else { "" };
    let release = if notes.release { ", released by the call" } else { "" };
    let range = notes.range.as_ref().map(|range| format!(", `{}` elements", range.end)).unwrap_or_default();
    let facts = doc(format_args!("{direction}{optional}{release}{range}."));
    quote!(#facts pub #field)
}

fn structure(name: &Ident, record: &Record) -> TokenStream {
    let stypes = record.stypes.iter().map(|stype| doc(format_args!("Announced by [`{}`].", stype.name)));
    let (members, zeroed) = (record.members.iter().map(documented), zeroed_default(name));
    quote! {
        #(#stypes)*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        pub struct #name { #(#members),* }

        #zeroed
    }
}

fn union(name: &Ident, record: &Record) -> TokenStream {
    let (members, zeroed, text) = (record.members.iter().map(documented), zeroed_default(name), &**name);
    quote! {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub union #name { #(#members),* }

        impl ::core::fmt::Debug for #name {
            fn fmt(&self, formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                formatter.debug_struct(#text).finish_non_exhaustive()
            }
        }

        #zeroed
    }
}

/// Rust has no bit-fields, and no packed members.
fn stated(name: &Ident, record: &Record, layout: Layout) -> TokenStream {
    let getter = |Field { name, ty, placing, .. }: &Field| {
        let (offset, bits) = (number(placing.as_ref()?.offset), placing.as_ref()?.bits);
        let Some(bits) = bits else {
            return Some(quote! {
                /// # Safety
                /// The member's bytes are a value of its type.
                pub unsafe fn #name(&self) -> #ty { self.bytes[#offset..].as_ptr().cast::<#ty>().read_unaligned() }
            });
        };
        let (first, count) = (number(bits.first), number(bits.count));
        Some(quote! {
            /// The bits of this bit-field.
            pub fn #name(&self) -> u64 { rt::bits(&self.bytes[#offset..], #first, #count) }
        })
    };
    let (getters, zeroed) = (record.members.iter().filter_map(getter), zeroed_default(name));
    let (size, align) = (number(layout.size), proc_macro2::Literal::u64_unsuffixed(layout.align));
    quote! {
        #[repr(C, align(#align))]
        #[derive(Clone, Copy, Debug)]
        pub struct #name { pub bytes: [u8; #size] }

        impl #name { #(#getters)* }

        #zeroed
    }
}

fn zeroed_default(name: &Ident) -> TokenStream {
    quote! {
        impl Default for #name {
            /// Safety: zeroes are a valid value of every C type.
            fn default() -> Self { unsafe { ::core::mem::zeroed() } }
        }
    }
}
