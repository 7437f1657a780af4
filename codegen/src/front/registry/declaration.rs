//! The few forms of C declaration that the registry has.

use crate::syntax::{CType, Ident, is_name_character};

/// `const char* name`, or `char name[LENGTH]`.
pub(super) struct Declaration<'a> {
    pub ty: CType,
    /// `None` in a prototype that names no parameter.
    pub name: Option<Ident>,
    pub length: Option<&'a str>,
}

impl<'a> Declaration<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim();
        let (text, length) = match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((text, length)) => (text.trim_end(), Some(length.trim())),
            None => (text, None),
        };
        let (ty, name) = text.split_at(text.trim_end_matches(is_name_character).len());
        if name.is_empty() || ty.is_empty() {
            return Ok(Self { ty: text.parse()?, name: None, length });
        }
        Ok(Self { ty: ty.parse()?, name: Some(name.parse()?), length })
    }

    /// As in C, a parameter that is written as an array is a pointer.
    pub fn parameter(text: &'a str) -> Result<Self, String> {
        let mut declaration = Self::parse(text)?;
        declaration.ty.pointers += usize::from(declaration.length.take().is_some());
        Ok(declaration)
    }
}

/// `void (CL_CALLBACK* name)(int a, void* b)`
pub(super) struct FunctionPointer<'a> {
    pub returns: CType,
    pub name: Ident,
    pub params: Vec<Declaration<'a>>,
}

impl<'a> FunctionPointer<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let parts = || {
            let (returns, rest) = text.split_once('(')?;
            let (name, rest) = rest.split_once('*')?.1.split_once(')')?;
            Some((returns, name, rest.trim().strip_prefix('(')?.strip_suffix(')')?))
        };
        let (returns, name, params) = parts().ok_or("expected a pointer to a function")?;
        let params = params.split(',').filter(|param| !["", "void"].contains(&param.trim()));
        Ok(Self {
            returns: returns.parse()?,
            name: name.trim().parse()?,
            params: params.map(Declaration::parameter).collect::<Result<_, _>>()?,
        })
    }
}
