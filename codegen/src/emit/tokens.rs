//! How the model's names, types and values are spelled in Rust.

use std::fmt::Display;

use proc_macro2::{Literal as Token, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};

use crate::model::{Field, Function, Signature, Type};
use crate::names;
use crate::plan::{Attachment, Literal, Plan};
use crate::syntax::{Base, CType, Ident, Version};

impl ToTokens for Ident {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append(names::rust(self));
    }
}

impl ToTokens for CType {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if let Some((length, row)) = self.rows() {
            let length = number(length);
            return tokens.extend(quote!([#row; #length]));
        }
        for level in (0..self.pointers).rev() {
            tokens.extend(if level == 0 && self.is_const { quote!(*const) } else { quote!(*mut) });
        }
        tokens.append(names::rust(match &self.base {
            Base::Primitive(primitive) => primitive.rust_name(),
            Base::Named(name) => name,
        }));
    }
}

/// As a parameter: `name: type`.
impl ToTokens for Field {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { name, ty, .. } = self;
        tokens.extend(quote!(#name: #ty));
    }
}

/// As arguments: `major, minor`.
impl ToTokens for Version {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (major, minor) = (number(self.major), number(self.minor));
        tokens.extend(quote!(#major, #minor));
    }
}

impl ToTokens for Literal {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Enumerator(name) => quote!(#name),
            Self::Unnamed(ty, value) => {
                let value = number(*value);
                quote!(#ty(#value))
            }
            Self::Number(value) => number(*value),
            Self::Bool(value) => quote!(#value),
            Self::Void => quote!(()),
            Self::Zeroed => quote!(rt::zeroed::<Self>()),
        });
    }
}

impl Signature {
    pub(super) fn output(&self) -> TokenStream {
        if self.is_void() { quote!(()) } else { self.returns.to_token_stream() }
    }

    /// `(name: type, ...) -> type`
    pub(super) fn prototype(&self) -> TokenStream {
        let Self { params, returns, .. } = self;
        if self.is_void() { quote!((#(#params),*)) } else { quote!((#(#params),*) -> #returns) }
    }

    /// `name, ...`
    pub(super) fn arguments(&self) -> TokenStream {
        let names = self.params.iter().map(|param| &param.name);
        quote!(#(#names),*)
    }
}

impl Plan<'_> {
    /// The type in which a caller passes its version.
    pub(super) fn version_type(&self) -> TokenStream {
        self.version_enum().map_or(quote!(u32), ToTokens::to_token_stream)
    }

    /// `(version, table) -> result`, as every function that fills a table has it.
    pub(super) fn fill_prototype(&self, table: &Ident) -> TokenStream {
        let (version, result) = (self.version_type(), &self.status.ty);
        quote!((version: #version, table: *mut #table) -> #result)
    }

    /// The name of the function's first parameter, if that is a handle.
    pub(super) fn leading_handle<'f>(&self, function: &'f Function) -> Option<&'f Ident> {
        let first = function.def.params.first()?;
        let ty = self.index.resolve(&first.ty);
        Some(&first.name)
            .filter(|_| ty.pointers == 0 && matches!(self.index.definition(&ty), Some(Type::Handle)))
    }

    /// Writes `slots` into `table`, inside a function with that prototype.
    pub(super) fn fill_call(&self, slots: &[TokenStream]) -> TokenStream {
        let asked = if self.version_enum().is_some() { quote!(version.0) } else { quote!(version) };
        let put_slots =
            if slots.is_empty() { quote!(|_| ()) } else { quote!(|table| { #(table.put(#slots);)* }) };
        let layer = if let Some(Attachment::Xpti(_)) = self.attachment {
            quote!(None)
        } else {
            quote!(Some(&LAYERGEN_LAYER))
        };
        quote!(status(rt::table::fill(Version(API_VERSION), Version(#asked), table, #layer, #put_slots)))
    }
}

/// Large values are bit patterns, and read better in hex.
pub(super) fn number(value: impl TryInto<i128>) -> TokenStream {
    let value = value.try_into().unwrap_or_default();
    let magnitude = match value.unsigned_abs() {
        small @ ..0x1000 => Token::u128_unsuffixed(small).into_token_stream(),
        large => format!("{large:#x}").parse().expect("a hex literal"),
    };
    if value < 0 { quote!(-#magnitude) } else { magnitude }
}

pub(super) fn c_string(text: &str) -> Token {
    Token::c_string(&std::ffi::CString::new(text.replace('\0', "")).expect("no NUL is left"))
}

pub(super) fn doc(text: impl Display) -> TokenStream {
    let text = format!(" {text}");
    quote!(#[doc = #text])
}

/// A summary, and what a caller owes.
pub(super) fn safety_doc(summary: impl Display, contract: impl Display) -> TokenStream {
    let (summary, contract) = (doc(summary), doc(contract));
    quote! {
        #summary
        ///
        /// # Safety
        #contract
    }
}

pub(super) const FILL_CONTRACT: &str = "`table` is null, or as long as `version` makes it.";
